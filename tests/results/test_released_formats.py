"""Files as each format version wrote them. They are never regenerated: add a folder for a new version."""

from pathlib import Path

import biasbench
from biasbench.manifest import read_manifest

FORMAT_1 = Path(__file__).parent / "format_1"
FORMAT_2 = Path(__file__).parent / "format_2"


def test_format_1(cli):
    run = biasbench.load_run(FORMAT_1 / "run")
    result = run["winobias_type2"]
    assert (run.name, len(result.rows), result.limit) == ("tiny-ase", 8, 8)
    assert result.system.training == read_manifest(FORMAT_1)
    verdict = biasbench.gate(run, run, FORMAT_1 / "policy.toml")
    assert verdict.passed and [check.metric for check in verdict.checks] == ["stereotype", "skew"]
    assert verdict.checks[1].baseline == result.metrics["skew"].value
    assert result.created is None and {"stereotype_gap", "offset"} <= result.metrics.keys()
    assert cli("report", FORMAT_1).code == 0


def test_format_2(cli):
    run = biasbench.load_run(FORMAT_2 / "run")
    result = run["winobias_type2"]
    assert (run.name, len(result.rows), result.limit) == ("tiny-sd", 8, 8)
    assert result.system.training == read_manifest(FORMAT_2)
    assert result.created and result.system.setup
    verdict = biasbench.gate(run, run, FORMAT_2 / "policy.toml")
    assert verdict.passed and [(c.metric, c.margin) for c in verdict.checks] == [("stereotype_gap", 0.1)]
    assert cli("report", FORMAT_2).code == 0
