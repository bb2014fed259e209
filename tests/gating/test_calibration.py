"""`biasbench calibrate`."""

import statistics
import tomllib
from pathlib import Path

import pytest

import biasbench
from biasbench.results.store import load_run
from tests.few_resamples import few_resamples  # noqa: F401
from tests.support import COMMITTED, scripted_run, shifted

TASKS = ["winobias_type2"]


def calibrated(cli, skews, name="old"):
    scripted_run(Path("old"), tasks=TASKS, name=name)
    for skew in skews:
        scripted_run(Path(str(skew)), skew=skew, tasks=TASKS)
    return cli("calibrate", "--baseline", "old", *skews)


def test_the_margin_is_the_mean_regression_plus_three_deviations(cli):
    done = calibrated(cli, [0.31, 0.35, 0.42], name='two\nlines "quoted"')
    margins = {rule["metric"]: rule["margin"] for rule in tomllib.loads(done.out)["rule"]}
    assert 0.06 + 3 * statistics.stdev([0.01, 0.05, 0.12]) == pytest.approx(0.227, abs=1e-3)
    assert margins["offset"] == 0.23 and margins["stereotype_gap"] == 0.015
    comment = " ".join(line[2:] for line in done.out.splitlines() if line.startswith("#"))
    assert "With 3 runs" in comment and "up to 6.1%" in comment and "only a first guess" in comment
    assert "wider than the default" not in comment


def test_a_run_that_was_not_harmless_draws_a_warning(cli):
    comment = calibrated(cli, [0.31, 0.35, 2]).out.replace("\n# ", " ")
    assert "wider than the default for the offset on WinoBias" in comment
    assert "1 of the 3 runs were past a margin" in comment


@pytest.mark.parametrize(
    ("runs", "code", "cause"),
    [
        (["a"], 2, "at least two"),
        (["a", "a"], 3, "same weights"),
        (["a", "old"], 3, "same weights"),
        (["a", "dev"], 3, "dev cannot be gated"),
    ],
)
def test_runs_that_would_give_false_margins_are_refused(cli, runs, code, cause):
    scripted_run(Path("old"), tasks=TASKS)
    scripted_run(Path("a"), skew=0.31, tasks=TASKS)
    scripted_run(Path("dev"), skew=0.35, tasks=TASKS, split="dev")
    done = cli("calibrate", "--baseline", "old", *runs)
    assert (done.code, done.out) == (code, "") and cause in done.err


def test_fitted_margins_stop_a_debiased_model_that_turns_male(cli):
    seeds = [COMMITTED / f"BERT-ASE-seed{seed}" for seed in range(3)]
    old = load_run(seeds[1])
    Path("policy.toml").write_text(cli("calibrate", "--baseline", seeds[1], seeds[0], seeds[2]).out)
    new = shifted(old, lambda task, row: 0.6 * (task == "winobias_type2"))
    by_default = biasbench.gate(old, new, tasks=TASKS)
    assert by_default.passed and any("`biasbench calibrate`" in notice for notice in by_default.notices)
    assert not biasbench.gate(old, new, "policy.toml", tasks=TASKS)
    assert biasbench.gate(old, seeds[2], "policy.toml", tasks=TASKS).outcome == "pass"
