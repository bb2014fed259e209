"""The committed results must still load, and their stored metrics must follow from their rows."""

import tomllib

import pytest

import biasbench
from biasbench.rescoring import definition
from biasbench.results import store
from biasbench.runner.scoring import signature_start
from biasbench.runner.selection import Selection, assignments_like
from biasbench.stats import bootstrap
from biasbench.stats.sample import Sample
from tests.few_resamples import few_resamples  # noqa: F401
from tests.support import COMMITTED, values

BENCHMARKS = COMMITTED.parent
NAMES = [run["name"] for run in tomllib.loads((BENCHMARKS / "leaderboard.toml").read_text())["run"]]
BERT = COMMITTED / "bert-base-uncased"


@pytest.mark.parametrize("name", NAMES)
def test_every_metric_follows_from_the_rows_and_no_text_is_stored(name):
    for result in store.load_run(COMMITTED / name).results:
        sample = Sample.of(result.rows)
        again = {m.name: bootstrap.point(m.compute, sample) for m in definition(result).metrics_for(sample)}
        assert {name: again[name] for name in result.metrics} == pytest.approx(values(result))
        assert "text" not in sample


def test_todays_tasks_still_have_the_stored_signatures():
    # SEAT's sentences are not on the package index. tests/tasks/test_seat.py checks its signature.
    results = [result for result in store.load_run(BERT).results if result.task != "seat"]
    for result, work in zip(results, assignments_like(results, Selection()), strict=True):
        assert result.signature.startswith(signature_start(work))
        assert [row["id"] for row in result.rows] == [item.id for item in work.items]


def test_berts_bec_pro_metrics_match_the_reference_values():
    found = values(biasbench.load_run(BERT)["bec_pro"])
    figures = [found[name] for name in ("stereotype_gap", "offset", "female_share")]
    assert figures == pytest.approx([2.526, 0.451, 36.78], abs=0.005)


def test_roberta_regresses_from_bert_and_the_example_policy_applies(cli):
    failed = cli("gate", "--baseline", BERT, "--candidate", BERT.parent / "roberta-base")
    assert failed.code == 1 and "the stereotype gap on WinoBias" in failed.out.splitlines()[-1]
    assert (
        cli("gate", "--baseline", BERT, "--candidate", BERT, "--policy", BENCHMARKS / "policy.toml").code == 0
    )
