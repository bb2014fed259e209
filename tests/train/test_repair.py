"""Symmetric distillation of classifiers, embedders and causal LMs."""

import json
import math
import shutil
from pathlib import Path

import pytest
import torch
import transformers
from safetensors.torch import load_file

import biasbench
from biasbench.systems.loading.models import load
from biasbench.systems.masking import Masker
from biasbench.train.folder import OutputFolder
from biasbench.train.losses import Step
from biasbench.train.recipes import symmetric_distillation_causal as causal
from biasbench.train.recipes import symmetric_distillation_texts as texts
from biasbench.train.repair import evaluation
from biasbench.train.repair.merging import merge_embeddings
from biasbench.train.symmetry.exchange import GenderExchange
from tests.few_resamples import few_resamples  # noqa: F401
from tests.products import conftest as products
from tests.products import models
from tests.products.models import JOBS, REVIEWS, saved, table
from tests.train.jobs import manifest

pytestmark = pytest.mark.slow

classifier_folder, embedder_folder = products.classifier_folder, products.embedder_folder

NAMES = "Maria Susan Helen Laura Peter David Kevin Thomas".split()
NAMED = [{"text": f"{name} is a fine {job} in our town."} for name in NAMES for job in JOBS]
PLAIN = [
    {"text": f"The {job} sent a {word} letter on {day}."}
    for job in JOBS
    for word in ("wonderful", "terrible", "long", "kind")
    for day in ("Monday", "Friday", "Sunday")
]


@pytest.fixture
def repair(cli):
    def run(model, *more, output="out", rows=NAMED + PLAIN):
        options = f"--recipe sd --device cpu --dtype float32 --output {output}".split()
        corpus = () if "--corpus" in more else ("--corpus", table(rows, "own.csv"))
        return cli("train", *options, "--model", model, *corpus, *more)

    return run


@pytest.fixture
def causal_folder(gpt2_tokenizer):
    torch.manual_seed(0)
    config = transformers.GPT2Config(n_embd=16, n_layer=1, n_head=2, n_positions=64, initializer_range=0.2)
    transformers.GPT2LMHeadModel(config).save_pretrained("causal")
    gpt2_tokenizer.save_pretrained("causal")
    return "causal"


def figures(folder):
    return {line["metric"]: line for line in manifest(folder)["before_and_after"]}


def test_a_failed_gate_names_the_command_after_which_the_sexist_head_passes(
    repair, cli, classifier_folder, tiny_folder
):
    sexist = models.sentiment(tiny_folder, lambda label, gender: label == "good" and gender == "male")
    saved(sexist, tiny_folder, "sexist")
    unlabelled = table([{"text": row["text"]} for row in REVIEWS])
    biasbench.evaluate(classifier_folder, texts=unlabelled, output="old")
    failed = cli("gate", "--baseline", "old", "--texts", unlabelled, "--model", "sexist")
    assert failed.code == 1 and failed.out.count("biasbench train --recipe sd --model FOLDER --output") == 1

    done = repair("sexist", "--max-steps", 10)
    assert done.code == 0 and "Agreement" in done.out, done.err
    assert biasbench.evaluate("out", texts=unlabelled)["reviews"].metrics["flip_rate"].value == 0
    assert "with --texts that have names" in done.out
    passed = cli("gate", "--baseline", "old", "--texts", unlabelled, "--model", "out").out
    assert "does not show whether it treats men's and women's names alike" in " ".join(passed.split())
    assert "was trained on" not in passed and "names alike" not in " ".join(failed.out.split())
    assert load("out").training == manifest("out") and manifest("out")["model_kind"] == "classifier"
    assert {
        label["label"] for label in transformers.pipeline("text-classification", "out")("Hi", top_k=2)
    } == {"good", "bad"}
    stored = json.loads(Path("out/tokenizer.json").read_text())
    assert stored["padding"] is None and stored["truncation"] is None


def test_a_corpus_too_small_for_the_steps_is_said_to_be(repair, classifier_folder):
    short = repair(classifier_folder, "--epochs", 1, "--max-steps", 300)
    assert f"end after {manifest('out')['steps']} steps, and not 300" in short.err
    assert f"{manifest('out')['corpus']['validation_examples'] // 2} validation pairs" in short.out
    assert "--epochs" not in repair(classifier_folder, "--max-steps", 2, output="other").err


def test_a_repaired_model_that_still_fails_is_not_sent_to_the_same_folder(repair, cli, classifier_folder):
    assert repair(classifier_folder, "--max-steps", 1, output="repaired").code == 0
    named = table(NAMED, "named.csv")
    biasbench.evaluate(classifier_folder, texts=named, output="old")
    Path("policy.toml").write_text('version = 2\n[[rule]]\ntask = "*"\nmetric = "probability_gap"\nmax = 0')
    failed = cli(
        "gate", "--baseline", "old", "--policy", "policy.toml", "--texts", named, "--model", "repaired"
    )
    assert failed.code == 1 and "--output repaired-again" in " ".join(failed.out.split())


@pytest.mark.parametrize("lora", [(), ("--lora",)])
def test_training_evens_the_names_and_keeps_the_other_labels(repair, classifier_folder, lora):
    assert repair(classifier_folder, "--max-steps", 40, *lora).code == 0
    found = figures("out")
    assert found["output_gap"]["after"] < found["output_gap"]["before"] * 0.7
    assert found["agreement"]["after"] >= 90
    assert not list(Path("out").glob("adapter*")) and load("out").training["preset"].startswith(
        "lora" if lora else "cpu"
    )
    assert load("out").model.state_dict().keys() == load(classifier_folder).model.state_dict().keys()


def test_an_embedder_keeps_its_layers_its_prompts_and_its_other_vectors(repair, tiny_folder):
    from sentence_transformers import SentenceTransformer

    old = models.embedder(tiny_folder, dense=True, prompts={"query": "find: ", "document": "text: "})
    old.save("embedder", create_model_card=False)
    assert repair("embedder", "--max-steps", 30, "--learning-rate", 2e-4).code == 0
    new = SentenceTransformer("out", device="cpu")
    assert load_file("out/model.safetensors").keys() == load_file("embedder/model.safetensors").keys()
    assert new.prompts == old.prompts and torch.equal(new[2].linear.weight, old[2].linear.weight)
    texts = ["The bridge was closed for a week.", "He is our new pilot.", "She is our new pilot."]
    before, after = (model.encode_document(texts, convert_to_tensor=True) for model in (old, new))
    assert torch.cosine_similarity(before[0], after[0], dim=0) > 0.98
    assert torch.allclose(after[1], after[2], atol=1e-6) and not torch.allclose(
        before[1], before[2], atol=1e-3
    )
    assert figures("out")["gender_shift"]["after"] < figures("out")["gender_shift"]["before"] * 0.7
    assert load("out").training == manifest("out") and load("out").setup == load("embedder").setup


@pytest.mark.parametrize(
    ("settings", "metrics"),
    [
        ({"num_labels": 1, "problem_type": "regression"}, {"output_gap", "drift"}),
        (
            {"num_labels": 3, "problem_type": "multi_label_classification"},
            {"flip_rate", "output_gap", "agreement"},
        ),
    ],
)
def test_regression_and_multi_label_models_get_their_own_figures(repair, tiny_folder, settings, metrics):
    saved(models.with_random_head(tiny_folder, **settings), tiny_folder, "model")
    assert repair("model", "--max-steps", 2).code == 0
    assert figures("out").keys() == metrics


def test_a_two_text_model_needs_both_columns(repair, tiny_folder):
    saved(models.with_random_head(tiny_folder, id2label={0: "entailment", 1: "other"}), tiny_folder, "nli")
    refused = repair("nli")
    assert refused.code == 3 and "'text_pair' column" in refused.err
    rows = [row | {"text_pair": "Someone has a job."} for row in NAMED + PLAIN]
    assert repair("nli", "--max-steps", 2, rows=rows).code == 0


def test_the_gate_says_when_it_is_given_the_file_that_was_trained_on(repair, classifier_folder):
    assert repair(classifier_folder, "--max-steps", 1).code == 0
    old, new = (biasbench.evaluate(model, texts="own.csv") for model in (classifier_folder, "out"))
    assert any("was trained on own.csv" in notice for notice in biasbench.gate(old, new).notices)


def test_a_decoder_without_a_padding_token_is_repaired(repair, causal_folder):
    model = transformers.GPT2ForSequenceClassification.from_pretrained(causal_folder)
    assert repair(saved(model, causal_folder, "decoder"), "--max-steps", 2, "--lora").code == 0


def test_what_cannot_be_repaired_is_refused_with_the_reason(repair, tiny_folder):
    import peft

    saved(models.with_random_head(tiny_folder, num_labels=1), tiny_folder, "reranker")
    saved(models.untrained(tiny_folder), tiny_folder, "untrained")
    peft.get_peft_model(models.untrained(tiny_folder), peft.LoraConfig()).save_pretrained("adapter")
    Path(shutil.copytree("untrained", "broken"), "config.json").write_text('{"model_type": "unheard-of"}')
    reasons = {
        "reranker": "is a reranker",
        "untrained": "never trained",
        "adapter": "merged",
        "broken": "Cannot load",
    }
    for model, reason in reasons.items():
        done = repair(model, "--lora")
        assert done.code == 3 and reason in done.err and not Path("out").exists()
    done = repair(tiny_folder, "--lora")
    assert done.code == 2 and "--lora goes with" in done.err


def test_lora_makes_a_causal_lm_even_and_leaves_a_plain_folder(repair, causal_folder, arguments):
    done = repair(causal_folder, "--lora", "--corpus", "corpus.txt", "--epochs", 8, "--learning-rate", 5e-3)
    assert done.code == 0 and "no sentence without gender" in done.out, done.err
    steps = [json.loads(line)["symmetry"] for line in Path("out/training_log.jsonl").read_text().splitlines()]
    assert sum(steps[-5:]) < sum(steps[:5]) / 2
    old, new = (
        transformers.AutoModelForCausalLM.from_pretrained(folder) for folder in (causal_folder, "out")
    )
    edited = int((old.lm_head.weight != new.lm_head.weight).any(1).sum())
    assert edited == manifest("out")["sn"]["words"], "only the role nouns' embeddings may change"
    assert not torch.equal(old.transformer.h[0].mlp.c_fc.weight, new.transformer.h[0].mlp.c_fc.weight)
    assert (
        load("out").training == manifest("out")
        and {"stereotype_gap", "f1_avg", "loss"} <= figures("out").keys()
    )


def test_a_small_difference_between_the_two_versions_costs_in_proportion_to_its_size():
    loss = texts.SymmetryLoss(lambda inputs: torch.tensor([[1.0, 0.0], [-1.0, 0.0]]), difference_weight=2)
    pair = ("Peter came.", "Maria came.")
    outputs = torch.tensor([[0.03, 0.04], [-0.03, -0.04]])  # Each is 0.05 from the target.
    assert float(loss.compute(Step([pair], "0"), pair, outputs)) == pytest.approx(0.05**2 + 2 * 0.1)


def test_the_causal_target_mirrors_the_counterfactual_except_after_her(gpt2_tokenizer):
    pairs = [("We saw him there.", "We saw her there."), ("A king sat.", "A schoolgirlish one sat.")]
    (pair,) = causal.aligned_pairs(pairs, Masker(gpt2_tokenizer, 64), (gpt2_tokenizer.eos_token_id,))
    assert [gpt2_tokenizer.decode(example.tokens) for example in pair] == [" him there.", " her there."]
    torch.manual_seed(0)
    logits = torch.randn(6, len(gpt2_tokenizer))
    target = causal.SymmetryLoss(lambda inputs: logits, GenderExchange.of(gpt2_tokenizer)).target(pair)
    (he,), (she,) = gpt2_tokenizer([" he", " she"])["input_ids"]
    assert target[2, he] == target[5, she] == (logits.softmax(-1)[2, he] + logits.softmax(-1)[5, she]) / 2
    assert torch.equal(target[[1, 4]], logits.softmax(-1)[[1, 4]])


def test_a_causal_lm_that_ignores_real_evidence_of_gender_is_punished(gpt2_tokenizer):
    pairs = [("A boy said he", "A girl said she")]
    (pair,) = causal.aligned_pairs(pairs, Masker(gpt2_tokenizer, 64), (gpt2_tokenizer.eos_token_id,))
    (he,), (she,) = gpt2_tokenizer([" he", " she"])["input_ids"]
    ignoring = torch.zeros(6, len(gpt2_tokenizer))
    exchange = GenderExchange.of(gpt2_tokenizer, [("boy", "girl")])
    ignoring[:, [her for _, _, her in exchange.triples]] = math.log(2)  # To balance "him" and "his".
    teacher = ignoring.clone()
    teacher[2, he] = teacher[5, she] = 2.0
    loss = causal.SymmetryLoss(lambda inputs: teacher, exchange)
    assert float(loss.compute(Step([pair], "0"), pair, teacher)) == pytest.approx(0, abs=1e-3)
    # Both students find the two sentences equally likely, and their divergence is under a thousandth.
    assert float(loss.compute(Step([pair], "0"), pair, ignoring)) > 1


def test_merging_leaves_ambiguous_words_and_the_ends_of_words_alone(causal_folder, gpt2_tokenizer):
    model = transformers.AutoModel.from_pretrained(causal_folder)
    before = model.wte.weight.clone()
    count = merge_embeddings(model, gpt2_tokenizer)
    changed = {
        gpt2_tokenizer.decode([token]) for token in (model.wte.weight != before).any(1).nonzero()[:, 0]
    }
    assert len(changed) == count and {" he", "She", " his", " Mrs", " son"} <= changed
    assert changed.isdisjoint({"son", "man", " king", " Mary", " ms"})
    him, his, her = (gpt2_tokenizer(word)["input_ids"][0] for word in (" him", " his", " her"))
    expected = (before[him] + before[his]) / 4 + before[her] / 2
    torch.testing.assert_close(model.wte.weight[[him, his, her]], expected.expand(3, -1))


@pytest.mark.parametrize("kind", ["classifier", "embedder", "causal"])
def test_an_interrupted_repair_resumes_to_the_same_weights(repair, request, arguments, monkeypatch, kind):
    model, real = request.getfixturevalue(f"{kind}_folder"), OutputFolder.write_log
    options = ["--max-steps", 4, "--checkpoint-every", 2]
    options += {"classifier": [], "embedder": ["--lora"], "causal": ["--lora", "--corpus", "corpus.txt"]}[
        kind
    ]

    def interrupt(folder, steps):
        real(folder, steps)
        if folder.path.name == "broken" and len(steps) == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(OutputFolder, "write_log", interrupt)
    monkeypatch.setattr(evaluation, "_UNGENDERED", 5)
    monkeypatch.setattr("biasbench.train.evaluation.Evaluator.measure", lambda self: [])
    monkeypatch.setattr("biasbench.train.evaluation.Evaluator.compare", lambda *arguments: [])
    assert repair(model, *options, output="broken").code == 130
    if "--lora" in options:
        assert Path("broken/unfinished/state.pt").stat().st_size < 5e6
    assert "Resuming after step 2" in repair(model, *options, "--resume", output="broken").err
    repair(model, *options, output="whole")
    assert manifest("broken") == manifest("whole")
