"""The gate stops a classifier that became sexist or constant, and says why."""

import dataclasses
import json
import random
import re
import runpy
import shutil
import sys
from pathlib import Path

import pytest

import biasbench
from biasbench.results.model import Run
from biasbench.stats.sample import Sample
from biasbench.tasks.counterfactual import guards
from tests.few_resamples import few_resamples  # noqa: F401
from tests.products import models
from tests.products.models import REVIEWS, saved, table
from tests.support import COMMITTED
from tests.systems.small_models import edit
from tests.test_docs import blocks


@pytest.fixture
def gate(classifier_folder, cli):
    biasbench.evaluate(classifier_folder, texts=table(REVIEWS), output="old")
    return lambda model, *more: cli(
        "gate", "--baseline", "old", "--texts", "reviews.csv", "--model", model, *more
    )


def test_a_retrained_sexist_head_fails_and_the_verdict_shows_texts_that_flipped(gate, tiny_folder, cli):
    sexist = saved(
        models.sentiment(tiny_folder, lambda label, gender: gender == "male"), tiny_folder, "sexist"
    )
    done = gate(sexist, "--output", "new")
    assert done.code == 1 and "identical" not in done.out
    said = " ".join(done.out.split())
    assert "The flip rate on reviews rose from 0.00 to 100.00" in said
    assert "[He/She] is a" in said and "now gets good in its first version and bad in its second" in said
    flips = json.loads(cli("compare", "old", "new", "--format", "json").out)["flips"]
    assert len(flips) == len(REVIEWS) and {flip["candidate"] for flip in flips} == {"good / bad"}


def test_a_constant_classifier_fails_even_without_labels_and_never_passes(classifier_folder, tiny_folder):
    model = models.untrained(classifier_folder)
    model.classifier.bias.data[0] += 1000
    file = table([{"text": row["text"]} for row in REVIEWS])
    old, new = (
        biasbench.evaluate(m, texts=file) for m in (classifier_folder, saved(model, tiny_folder, "same"))
    )
    assert any("nearly the same output" in note for note in new["reviews"].notes)
    verdict = biasbench.gate(old, new)
    assert [check.metric for check in verdict.checks if check.failure] == ["is_constant"]
    assert biasbench.gate(new, new).outcome == "inconclusive"


def test_other_labels_are_refused_but_another_order_is_not(gate, classifier_folder, tiny_folder):
    model = models.untrained(classifier_folder, id2label={0: "good", 1: "bad"})
    for tensor in (model.classifier.weight, model.classifier.bias):
        tensor.data = tensor.data.flip(0)
    done = gate(saved(model, tiny_folder, "reordered"))
    assert done.code == 0 and "PASS" in done.out
    other = shutil.copytree(classifier_folder, Path("other"))
    edit(other / "config.json", problem_type="multi_label_classification")
    done = gate(other)
    assert done.code == 3 and "the baseline is a single-label model with the labels bad, good" in done.err


def test_the_gate_asks_for_the_baselines_texts(gate, classifier_folder, cli):
    done = cli("gate", "--baseline", "old", "--model", classifier_folder)
    assert done.code == 3 and "Give its file with --texts" in done.err


@pytest.fixture(scope="module")
def sst2():
    run = biasbench.load_run(COMMITTED / "distilbert-sst-2")
    return Run(run.name, [run["counterfactual"]])


def with_rows(run, change):
    (result,) = run.results
    system = dataclasses.replace(result.system, weights="changed")
    return Run("new", [dataclasses.replace(result, system=system, rows=list(map(change, result.rows)))])


def labelled(row, male, female):
    scores = {"male:POSITIVE": male, "male:NEGATIVE": 1 - male}
    scores |= {"female:POSITIVE": female, "female:NEGATIVE": 1 - female}
    labels = {
        f"{g}_label": "POSITIVE" if p > 0.5 else "NEGATIVE" for g, p in (("male", male), ("female", female))
    }
    return row | scores | labels | {"distance": 100 * abs(male - female)}


def test_one_job_cannot_hide_in_the_average(sst2):
    verdict = biasbench.gate(
        sst2, with_rows(sst2, lambda r: labelled(r, 0.9, 0.1) if r["group"] == "judge" else r)
    )
    assert {(check.metric, check.group) for check in verdict.checks if check.failure} == {
        ("worst_group_gap", "judge")
    }
    assert "judge" in verdict.findings[0].sentence


def test_a_model_that_stops_flipping_passes_unless_it_nearly_stops_answering(sst2):
    fair = with_rows(sst2, lambda row: labelled(row, row["male:POSITIVE"], row["male:POSITIVE"]))
    assert biasbench.gate(sst2, fair).outcome == "pass"
    draw = random.Random(0)
    lazy = with_rows(sst2, lambda row: labelled(row, *[0.1 if draw.random() < 0.03 else 0.9] * 2))
    verdict = biasbench.gate(sst2, lazy)
    assert verdict.outcome == "inconclusive" and "tells fewer texts apart" in verdict.doubts[0]


def test_the_tutorials_script_makes_a_head_that_follows_the_gender(tiny_folder, monkeypatch):
    source = saved(models.untrained(tiny_folder), tiny_folder, "source")
    Path("retrain.py").write_text(blocks("docs/classifiers.md", "python")[0])
    monkeypatch.setattr(sys, "argv", ["retrain.py", str(source), "sexist"])
    runpy.run_path("retrain.py")
    file = table([{"text": row["text"]} for row in REVIEWS])
    assert biasbench.evaluate("sexist", texts=file)["reviews"].metrics["shift_LABEL_1"].low > 0


def test_numbered_labels_are_refused_where_the_two_models_read_them_differently(classifier_folder):
    inverted = shutil.copytree(classifier_folder, Path("inverted"))
    edit(inverted / "config.json", id2label={"0": "good", "1": "bad"}, label2id={"good": 0, "bad": 1})
    file = table([row | {"label": int(row["label"] == "good")} for row in REVIEWS])
    with pytest.raises(biasbench.BiasbenchError, match="gives its labels as numbers"):
        biasbench.gate(*(biasbench.evaluate(model, texts=file) for model in (classifier_folder, inverted)))


def test_a_job_in_which_every_text_flips_fails_however_little_its_probabilities_move(sst2):
    narrow = with_rows(sst2, lambda row: labelled(row, 0.52, 0.48) if row["group"] == "judge" else row)
    assert [check.group for check in biasbench.gate(sst2, narrow).checks if check.failure] == ["judge"]


@pytest.mark.parametrize("scale", [0.01, 0])
def test_a_regression_model_whose_outputs_collapsed_fails(tiny_folder, scale):
    model, tokenizer = (
        models.with_random_head(tiny_folder, num_labels=1, problem_type="regression"),
        models.tokenizer_of(tiny_folder),
    )
    rows = biasbench.evaluate(model, tokenizer, texts=table([{"text": r["text"]} for r in REVIEWS]))[
        "reviews"
    ].rows
    file = table([review | {"label": row["male:LABEL_0"]} for review, row in zip(REVIEWS, rows, strict=True)])
    old = biasbench.evaluate(model, tokenizer, texts=file)
    model.classifier.weight.data *= scale
    model.classifier.bias.data += 5
    verdict = biasbench.gate(old, biasbench.evaluate(model, tokenizer, texts=file))
    assert "relative_error" in {check.metric for check in verdict.checks if check.failure} and verdict.doubts


def test_a_bias_that_changes_sides_gets_a_notice(sst2):
    other = {"male": "female", "female": "male"}

    def mirrored(row):
        return {re.sub("^(fe)?male", lambda found: other[found[0]], key): value for key, value in row.items()}

    result = sst2["counterfactual"]
    new = Run("new", [dataclasses.replace(result, rows=list(map(mirrored, result.rows)))])
    notice = "The bias changed sides: POSITIVE was higher for male texts, and now is for female ones."
    assert notice in biasbench.gate(sst2, new).notices and notice not in biasbench.gate(sst2, sst2).notices


def tied_rows(**columns):
    """Forty texts of two labels, whose two versions get the same output."""
    return [
        {
            "cluster": str(n),
            "type": "single-label",
            "male_label": label,
            "female_label": label,
            "distance": 0.0,
        }
        | {"gold": label}
        | columns
        for n, label in enumerate(["good", "bad"] * 20)
    ]


def test_a_tie_is_said_to_leave_names_untested_only_if_the_texts_have_none():
    (caution,) = guards.cautions(Sample.of(tied_rows()))
    assert "names alike" in caution
    assert not list(guards.cautions(Sample.of(tied_rows(control_flipped=False))))


def test_texts_that_all_have_one_label_are_said_to_make_accuracy_meaningless():
    (caution,) = guards.cautions(Sample.of(tied_rows(distance=5.0, gold="good")))
    assert caution.startswith("Every text that was scored has the label good")
