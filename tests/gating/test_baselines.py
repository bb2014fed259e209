"""Gating against several baselines at once."""

import csv
import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

import biasbench
from tests.few_resamples import few_resamples  # noqa: F401
from tests.support import scripted_run

BOTH = ("gate", "--baseline", "last", "--baseline", "reference")


@pytest.mark.parametrize("order", [("last", "reference"), ("reference", "last")])
def test_every_output_has_both_verdicts_and_the_worse_one_decides(cli, order):
    scripted_run(Path("reference"), stereotype=0.3)
    scripted_run(Path("last"), stereotype=0.36)
    scripted_run(Path("new"), stereotype=0.42)
    baselines = [word for folder in order for word in ("--baseline", folder)]
    files = ("--json", "g.json", "--junit", "g.xml", "--summary", "g.md")
    done = cli("gate", *baselines, "--candidate", "new", *files, "--format", "csv")
    assert done.code == 1
    assert {row["against"] for row in csv.DictReader(done.out.splitlines()) if row["failure"]} == {
        "reference"
    }
    found = json.loads(Path("g.json").read_text())
    assert (found["passed"], found["baseline"]) == (False, "reference")
    assert [(other["passed"], other["baseline"]) for other in found["others"]] == [(True, "last")]
    failed = [
        case.get("name") for case in ElementTree.parse("g.xml").iter("testcase") if case.findall("failure")
    ]
    assert failed == ["stereotype_gap against reference"]
    assert "## FAIL: new against reference" in Path("g.md").read_text()
    assert "## PASS: new shows no regression from last" in Path("g.md").read_text()


def test_baselines_with_one_label_are_told_apart_and_none_is_an_error():
    runs = [scripted_run(Path(folder), name="mine") for folder in ("a", "b")]
    verdict = biasbench.gate(runs, runs[0])
    assert [verdict.baseline, verdict.others[0].baseline] == ["mine (a)", "mine (b)"]
    with pytest.raises(biasbench.BiasbenchError, match="at least one baseline"):
        biasbench.gate([], runs[0])


def test_a_baseline_that_cannot_be_judged_stops_the_gate(cli):
    scripted_run(Path("last"))
    scripted_run(Path("reference"), split="dev")
    assert cli(*BOTH, "--candidate", "last").code == 3


def test_a_model_is_scored_once_on_the_tasks_of_both(cli, tiny_folder):
    Path("mine.csv").write_text("text,male,female\n[MASK] ran.,he,she\n[MASK] sat.,he,she\n")
    Path("policy.toml").write_text(
        'version = 2\n[[rule]]\ntask = "mine"\nmetric = "female_share"\nmargin = 5'
    )
    run = ("run", "--model", tiny_folder, "--limit", 20, "--task", "winobias_type2", "--output")
    cli(*run, "reference")
    cli(*run, "last", "--task-file", "mine.csv")
    command = (
        *BOTH,
        "--model",
        tiny_folder,
        "--task-file",
        "mine.csv",
        "--policy",
        "policy.toml",
        "--output",
    )
    assert cli(*command, "new").code == 0
    assert set(biasbench.load_run("new").tasks) == {"winobias_type2", "mine"}
    for baseline in ("last", "reference"):
        assert cli(*command, baseline, "--overwrite").code == 2 and not biasbench.load_run(baseline).stale
