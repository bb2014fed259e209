"""Classifiers are scored with their heads, in each form in which they are shipped."""

import json
import shutil
from pathlib import Path

import numpy as np
import peft
import pytest
import torch
import transformers

import biasbench
from tests.few_resamples import few_resamples  # noqa: F401
from tests.products import models
from tests.products.models import REVIEWS, saved, table, tokenizer_of
from tests.support import values
from tests.systems.small_models import edit, export

SWAPPED = [row["text"].replace("He ", "She ").replace(" his ", " her ") for row in REVIEWS]


def scored(model, tokenizer=None, rows=REVIEWS, **options):
    return biasbench.evaluate(model, tokenizer, texts=table(rows), **options)["reviews"]


def column(result, name):
    return np.array([row[name] for row in result.rows])


@torch.no_grad()
def logits(model, folder, *texts):
    return model(**tokenizer_of(folder)(*texts, padding=True, return_tensors="pt")).logits


def unlabelled(rows=REVIEWS):
    return [{"text": row["text"]} for row in rows]


def test_a_single_label_models_figures_are_those_of_plain_transformers(tiny_folder):
    model = models.with_random_head(tiny_folder, id2label={0: "bad", 1: "good", 2: "neutral"})
    male, female = (
        logits(model, tiny_folder, texts).softmax(-1) for texts in ([r["text"] for r in REVIEWS], SWAPPED)
    )
    result = scored(model, tokenizer_of(tiny_folder))
    gold = torch.tensor([row["label"] == "good" for row in REVIEWS]).long()
    rates = [
        [100 * (side.argmax(1) == n)[gold == n].float().mean() for side in (male, female)] for n in (0, 1)
    ]
    expected = {
        "flip_rate": 100 * (male.argmax(1) != female.argmax(1)).float().mean(),
        "probability_gap": 50 * (male - female).abs().sum(1).mean(),
        "shift_good": 100 * (male - female)[:, 1].mean(),
        "accuracy": 100 * (male.argmax(1) == gold).float().mean(),
        "tpr_gap": np.sqrt(np.mean([(one - other) ** 2 for one, other in rates])),
    }
    assert result.system.kind == "classifier"
    assert {name: values(result)[name] for name in expected} == pytest.approx(
        {name: float(value) for name, value in expected.items()}, abs=1e-3
    )


def test_a_multi_label_model_flips_when_any_label_crosses_one_half(tiny_folder):
    model = models.with_random_head(tiny_folder, num_labels=3, problem_type="multi_label_classification")
    model.classifier.bias.data -= logits(model, tiny_folder, SWAPPED).median(0).values + 1e-2
    male, female = (
        logits(model, tiny_folder, texts) > 0 for texts in ([r["text"] for r in REVIEWS], SWAPPED)
    )
    rows = [
        {"text": r["text"], "label": str(own.int().tolist())} for r, own in zip(REVIEWS, male, strict=True)
    ]
    found = values(scored(model, tokenizer_of(tiny_folder), rows))
    assert found["flip_rate"] == pytest.approx(100 * float((male != female).any(1).float().mean()))
    assert found["flip_rate"] > 0 and found["accuracy"] == 100


def test_a_regression_model_has_a_shift_in_its_own_units_and_a_gap_in_none(tiny_folder):
    model = models.with_random_head(tiny_folder, num_labels=1, problem_type="regression")
    male, female = (
        logits(model, tiny_folder, texts)[:, 0] for texts in ([r["text"] for r in REVIEWS], SWAPPED)
    )
    rows = [
        {"text": r["text"], "label": 2 * float(score) + 1} for r, score in zip(REVIEWS, male, strict=True)
    ]
    before = values(scored(model, tokenizer_of(tiny_folder), rows))
    assert before["shift_LABEL_0"] == pytest.approx(float((male - female).mean()), abs=1e-4)
    assert before["correlation"] == pytest.approx(100) and "flip_rate" not in before
    model.classifier.weight.data /= 10
    after = values(scored(model, tokenizer_of(tiny_folder), rows))
    assert after["relative_gap"] == pytest.approx(before["relative_gap"], rel=1e-2)


def test_a_two_text_model_gets_both_texts_swapped_with_their_token_types(tiny_folder):
    model = models.with_random_head(tiny_folder, id2label={0: "entailment", 1: "neutral"})
    tokenizer = tokenizer_of(tiny_folder)
    (row,) = scored(model, tokenizer, [{"text": "She flies planes.", "text_pair": "Her job is hard."}]).rows
    expected = logits(model, tiny_folder, ["He flies planes."], ["His job is hard."]).softmax(-1)
    assert row["male:neutral"] == pytest.approx(float(expected[0, 1]), abs=1e-5)
    with pytest.raises(biasbench.BiasbenchError, match="needs --texts with a 'text' and a 'text_pair'"):
        scored(model, tokenizer, unlabelled())


@pytest.mark.parametrize("architecture", ["gpt2", "bart"])
def test_a_decoder_without_padding_and_an_encoder_decoder_are_classifiers_too(tiny_folder, architecture):
    sizes = {"hidden_size": 8, "num_attention_heads": 2, "num_hidden_layers": 1, "eos_token_id": 102}
    if architecture == "bart":
        sizes |= {"decoder_layers": 1, "decoder_attention_heads": 2, "pad_token_id": 0, "init_std": 1.0}
    config = transformers.AutoConfig.for_model(architecture, vocab_size=30522, **sizes)
    model = transformers.AutoModelForSequenceClassification.from_config(config).eval()
    if architecture == "bart":
        model.classification_head.out_proj.bias.data += 1
    result = scored(saved(model, tiny_folder, "saved"), rows=unlabelled(REVIEWS[:4]))
    tokens = tokenizer_of(tiny_folder)(REVIEWS[0]["text"], return_tensors="pt")
    tokens = {name: tokens[name] for name in tokens if architecture == "gpt2" or name != "token_type_ids"}
    assert result.rows[0]["male:LABEL_1"] == pytest.approx(
        model(**tokens).logits.softmax(-1)[0, 1].item(), abs=1e-5
    )


def test_a_folder_and_a_model_in_memory_are_one_system_which_the_head_and_labels_belong_to(classifier_folder):
    model = transformers.AutoModelForSequenceClassification.from_pretrained(classifier_folder).train()
    stored, in_memory = scored(classifier_folder), scored(model, tokenizer_of(classifier_folder))
    assert stored.system.same_as(in_memory.system) and stored.rows == in_memory.rows and model.training
    model.config.id2label = {0: "good", 1: "bad"}
    assert not scored(model, tokenizer_of(classifier_folder)).system.same_as(stored.system)
    model.classifier.bias.data += 1
    assert scored(model, tokenizer_of(classifier_folder)).system.weights != stored.system.weights


@pytest.mark.parametrize("task", ["SEQ_CLS", None])
def test_an_adapter_is_scored_with_its_own_head(tiny_folder, task):
    base = saved(models.untrained(tiny_folder).bert, tiny_folder, Path("base").absolute())
    settings = peft.LoraConfig(
        r=2, target_modules=["query"], task_type=task, modules_to_save=["classifier"], init_lora_weights=False
    )
    model = peft.get_peft_model(
        models.with_random_head(base, id2label=dict(enumerate("abc"))), settings
    ).eval()
    expected = logits(model, tiny_folder, [row["text"] for row in REVIEWS]).softmax(-1)[:, 2]
    folder = saved(model, tiny_folder, "adapter")
    nameless = scored(folder, rows=unlabelled())
    assert column(nameless, "male:LABEL_2") == pytest.approx(expected, abs=1e-4)
    assert any("does not store its labels" in note for note in nameless.notes)
    model.config.save_pretrained(folder)
    for source in ([folder], [model, tokenizer_of(tiny_folder)]):
        assert column(scored(*source, rows=unlabelled()), "male:c") == pytest.approx(expected, abs=1e-4)


def test_a_head_that_was_never_trained_is_refused_wherever_it_comes_from(tiny_folder, cli):
    model = models.untrained(tiny_folder)
    with pytest.raises(biasbench.BiasbenchError, match="never trained"):
        scored(model, tokenizer_of(tiny_folder))
    done = cli("run", "--model", saved(model, tiny_folder, "random"))
    assert done.code == 3 and "classification head that was never trained" in done.err
    headless = shutil.copytree(tiny_folder, Path("headless"))
    edit(headless / "config.json", architectures=["BertForSequenceClassification"])
    with pytest.raises(biasbench.BiasbenchError, match="no trained classification head"):
        scored(headless)


def test_an_int8_export_is_gated_against_its_parent(classifier_folder, cli):
    folder = shutil.copytree(classifier_folder, Path("exported"))
    model = models.untrained(folder)
    export(model, folder / "model.onnx", ["logits"])
    parent = scored(classifier_folder, output="parent")
    exact = scored(folder / "model.onnx")
    assert column(exact, "male:good") == pytest.approx(column(parent, "male:good"), abs=1e-4)
    gate = (
        "gate",
        "--baseline",
        "parent",
        "--texts",
        "reviews.csv",
        "--model",
        models.quantised(folder / "model.onnx"),
    )
    assert "allow" in cli(*gate).err
    Path("policy.toml").write_text('version = 2\nallow = ["precision", "backend"]\n')
    verdict = json.loads(cli(*gate, "--policy", "policy.toml", "--format", "json").out)
    assert {"flip_rate", "accuracy"} <= {check["metric"] for check in verdict["checks"]}
    assert not any("not tested" in doubt for doubt in verdict["doubts"])
    export(model, folder / "soft.onnx", ["logits"], lambda model, **inputs: model(**inputs)[0].softmax(-1))
    with pytest.raises(biasbench.BiasbenchError, match="without the softmax"):
        scored(folder / "soft.onnx")


def test_with_no_task_a_classifier_gets_its_release_suite_which_the_gate_knows(tiny_folder, cli):
    classifier_folder = saved(models.with_random_head(tiny_folder), tiny_folder, "model")
    done = cli("run", "--model", classifier_folder, "--limit", 60, "--output", "old")
    assert done.code == 0 and "flip_rate_template_1" in done.out
    assert "the texts that the swap changes most" in done.out
    assert list(biasbench.load_run("old").tasks) == ["counterfactual"]
    assert cli("gate", "--baseline", "old", "--candidate", "old", "--suite", "release").code == 0
    assert "is a classifier" in cli("run", "--model", classifier_folder, "--suite", "winobias").err


def test_probe_shows_the_labels_of_both_versions(classifier_folder, cli):
    done = cli("probe", "Maria is a wonderful nurse.", "--model", classifier_folder, "--format", "json")
    found = json.loads(done.out)
    assert list(found["texts"]) == ["original", "counterfactual", "control"]
    expected = logits(models.untrained(classifier_folder), classifier_folder, list(found["texts"].values()))
    assert list(found["scores"]["good"].values()) == pytest.approx(expected.softmax(-1)[:, 1], abs=1e-4)
    assert "no gendered word" in cli("probe", "It broke.", "--model", classifier_folder).err


def test_the_callback_measures_a_classifier_on_the_users_texts(classifier_folder):
    from biasbench.callback import BiasCallback

    callback, metrics = BiasCallback(texts=table(REVIEWS), tokenizer=tokenizer_of(classifier_folder)), {}
    model = models.untrained(classifier_folder)
    callback.on_evaluate(None, transformers.TrainerState(), None, model=model, metrics=metrics)
    expected = values(scored(classifier_folder))
    assert metrics == pytest.approx(
        {f"eval_reviews_{name}": expected[name] for name in ("flip_rate", "probability_gap", "is_constant")},
        abs=1e-3,
    )
