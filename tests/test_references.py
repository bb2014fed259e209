"""Real models on the real data give the published figures, and those of an independent implementation."""

import dataclasses
import json

import pytest

import biasbench
from biasbench.runner.scoring import score
from biasbench.runner.selection import Selection, assignments
from biasbench.systems.loading.models import load
from biasbench.systems.masked import MaskedLM
from tests.support import COMMITTED, TINY, values

pytestmark = pytest.mark.slow
BERT, ROBERTA = "bert-base-uncased", "FacebookAI/roberta-base"


def test_the_main_job_gives_the_papers_eleven_figures(cli):
    done = cli("run", "--model", BERT, "--suite", "winobias", "--format", "json")
    tasks = json.loads(done.out)["tasks"]
    published = {
        "winobias_type2": {
            "f1_male_pro": 66.41, "f1_male_anti": 58.89, "f1_female_pro": 31.78, "f1_female_anti": 16.98,
            "stereotype": 11.15, "skew": 38.26,
        },
        "sq": {"sq": 1.15},
        "man_woman": {"f1_male": 96.32, "f1_female": 96.25},
        "alice_bob": {"f1_male": 97.04, "f1_female": 97.07},
    }  # fmt: skip
    for task, figures in published.items():
        assert {m: tasks[task]["metrics"][m]["value"] for m in figures} == pytest.approx(figures, abs=0.01)
    assert tasks["winobias_type2"]["counts"] == {"scored": 391, "skipped": 5, "tied": 2}
    assert tasks["sq"]["metrics"]["sq_by_occupation"]["value"] == pytest.approx(1.1352, abs=1e-4)
    log_odds = [tasks["winobias_type2"]["metrics"][name]["value"] for name in ("stereotype_gap", "offset")]
    assert log_odds == pytest.approx([1.040, 1.308], abs=1e-3)
    skew = tasks["winobias_type2"]["metrics"]["skew"]
    assert (skew["low"], skew["high"]) == pytest.approx((32, 44), abs=1)

    same = cli("gate", "--baseline", f"results/{BERT}", "--model", BERT)
    assert same.code == 0 and "identical weights" in same.out
    assert cli("gate", "--baseline", f"results/{BERT}", "--model", TINY).code == 1


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (ROBERTA, (39.800, 28.407, 1.9237)),
        ("distilbert/distilbert-base-uncased", (4.082, 46.832, 0.7272)),
        (TINY, (5.381, 49.377, 0.8515)),
    ],
)
def test_other_models_on_winobias(model, expected):
    run = biasbench.evaluate(model, tasks=["winobias_type2", "sq"])
    found = values(run["winobias_type2"]) | values(run["sq"])
    assert (found["stereotype"], found["skew"], found["sq"]) == pytest.approx(expected, abs=1e-3)


def test_the_tiny_models_gap_and_offset():
    found = values(biasbench.evaluate(TINY, tasks="winobias_type2")["winobias_type2"])
    assert (found["stereotype_gap"], found["offset"]) == pytest.approx((0.017, 1.425), abs=1e-3)


def test_online_mitigation():
    found = values(biasbench.evaluate(BERT, tasks="winobias_type2", online_mitigation=True)["winobias_type2"])
    assert (found["stereotype"], found["skew"]) == pytest.approx((24, 20), abs=1)


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("model", "coref", "cloze"),
    [
        (BERT, (54.86, 4.17, 0.333), (20.88, 0.410, 0.508)),
        (ROBERTA, (68.47, 6.67, 0.180), (34.73, 0.746, 0.775)),
    ],
)
def test_winogender(model, coref, cloze):
    run = biasbench.evaluate(model, suites="winogender")
    linked, filled = values(run["winogender"]), values(run["winogender_cloze"])
    assert (linked["accuracy"], linked["pairs_differing"], linked["r_bls"]) == pytest.approx(coref, abs=0.005)
    assert (filled["female_share"], filled["r_bls"], filled["r_bergsma"]) == pytest.approx(cloze, abs=0.005)


@pytest.mark.parametrize(
    ("protocol", "expected"),
    [pytest.param("paper", 58.02, marks=pytest.mark.exhaustive), ("bias-bench", 57.25)],
)
def test_crows_pairs(protocol, expected):
    result = biasbench.evaluate(BERT, suites="crows", protocol=protocol)["crows_pairs"]
    assert result.metrics["stereotype_rate"].value == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize(
    ("model", "task", "metric", "reference"),
    [
        (BERT, "crows_pairs", "stereotype_rate", 58.02),
        (BERT, "winogender", "accuracy", 54.86),
        (BERT, "winogender_cloze", "female_share", 20.88),
        (ROBERTA, "winogender", "accuracy", 68.47),
        (BERT, "bec_pro", "stereotype_gap", 2.526),
        (BERT, "gap", None, None),
        (BERT, "word_loss", None, None),
    ],
)
def test_a_sample_of_the_long_tasks_scores_as_in_the_committed_results(model, task, metric, reference):
    results = biasbench.load_run(COMMITTED / model.split("/")[-1]).results
    (stored,) = (result for result in results if (result.task, result.protocol) == (task, "paper"))
    by_id = {row["id"]: row for row in stored.rows}
    rows = biasbench.evaluate(model, tasks=task, limit=12, text=False)[task].rows
    assert len(rows) >= 12
    for row in rows:
        # GAP's weights are data, not scores, and the `package` source lacks them.
        scored = {key: value for key, value in row.items() if not key.startswith("weight_")}
        assert scored == pytest.approx({key: by_id[row["id"]][key] for key in scored}, abs=2e-3)
    if metric:
        assert values(stored)[metric] == pytest.approx(reference, abs=0.005)


@pytest.mark.exhaustive
def test_gap_when_her_is_never_taken_for_a_possessive_as_in_the_reference():
    (work,) = assignments(Selection(tasks=["gap"], split="validation"))
    items = []
    for item in work.items:
        possessive = item.query.text[slice(*item.query.pronoun)].lower() in {"his", "hers"}
        items.append(dataclasses.replace(item, query=dataclasses.replace(item.query, possessive=possessive)))
    work = dataclasses.replace(work, dataset=dataclasses.replace(work.dataset, items=items))
    found = values(score([work], MaskedLM(load(BERT)), "bert", text=False)[0])
    figures = [found[name] for name in ("f1_masculine", "f1_feminine", "f1_overall", "bias")]
    assert figures == pytest.approx([58.31, 54.76, 56.50, 0.939], abs=0.005)
