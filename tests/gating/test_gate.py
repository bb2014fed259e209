import csv
import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

import biasbench
from tests.support import scripted_run


@pytest.fixture
def old(tmp_path):
    return scripted_run(tmp_path / "old").path


@pytest.fixture
def gate(cli, old):
    def run(candidate, policy=None, *options):
        if policy is not None:
            Path("policy.toml").write_text(policy if "version" in policy else f"version = 1\n{policy}")
            options += ("--policy", "policy.toml")
        return cli("gate", "--baseline", old, "--candidate", candidate, *options)

    return run


def rule(task, metric, terms):
    return f'[[rule]]\ntask = "{task}"\nmetric = "{metric}"\n{terms}\n'


@pytest.mark.parametrize(
    ("candidate", "failing"),
    [
        ({"seed": 1}, set()),
        ({"stereotype": 0, "skew": 0}, set()),
        ({"stereotype": 0.8}, {"stereotype", "sq"}),
        ({"stereotype": -0.9}, {"stereotype", "sq"}),
        ({"stereotype": 0, "skew": 0, "competence": 0}, {"f1_avg"}),
        ({"skew": 20}, {"skew", "sq", "f1_avg"}),
    ],
)
def test_the_default_policy(old, tmp_path, candidate, failing):
    verdict = biasbench.gate(old, scripted_run(tmp_path / "new", **candidate))
    assert {check.metric for check in verdict.checks if check.failure} == failing
    assert bool(verdict) == verdict.passed == (not failing)
    assert verdict.confidence == 1 - 0.05 / 5


def test_identical_weights_pass_with_a_notice_even_in_strict_mode(gate, old):
    done = gate(old, 'mode = "strict"')
    assert done.code == 0 and "identical weights" in done.out and "too small" not in done.out


def test_noise_passes_by_default_with_a_warning_and_fails_in_strict_mode(gate, tmp_path):
    new = scripted_run(tmp_path / "new", seed=1).path
    assert "too small to see a change of 2 in stereotype" in gate(new).out
    strict = gate(new, 'mode = "strict"')
    assert strict.code == 1 and "not shown to be no worse" in strict.out


def test_margins_limits_and_ignoring(gate, old, tmp_path):
    new = scripted_run(tmp_path / "new", stereotype=0.8).path
    no_sq = rule("sq", "*", "ignore = true")
    assert gate(new, no_sq).code == 1
    assert gate(new, no_sq + rule("winobias_*", "stereotype", "margin = 50")).code == 0
    assert "above the limit of 1" in gate(old, rule("*", "skew", "max = 1")).out
    assert gate(old, "defaults = false\n" + rule("man_woman", "f1_male", "min = 100")).code == 1


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ("version = 2", "newer biasbench"),
        ("# no version", "version: Field required"),
        ("mode = ", "not valid TOML"),
        ('mode = "lenient"', "mode"),
        ('requires = ["sq"]', "Did you mean 'require'"),
        ('require = ["gap"]', "requires gap"),
        ("defaults = false", "gates no metric"),
        (rule("sq", "sq", "margn = 1"), "Did you mean 'margin'"),
        (rule("sq", "sq", "margin = nan"), "finite"),
        (rule("sq", "sq", ""), "at least one of"),
        (rule("sq", "skew", "margin = 1"), "matches no metric"),
    ],
)
def test_a_faulty_policy_cannot_pass(gate, old, policy, message):
    done = gate(old, policy)
    assert done.code == 3 and message in done.err


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda file: file.unlink(), "sq"),
        (lambda file: file.write_text(file.read_text()[:900]), "damaged"),
        (lambda file: file.write_text("[]"), "damaged"),
        (
            lambda file: file.write_text(file.read_text().replace('"female":-5.0', '"female":-4.0', 1)),
            "checksum",
        ),
        (
            lambda file: file.write_text(file.read_text().replace('_version": 1', '_version": 2', 1)),
            "Upgrade",
        ),
        (lambda file: shutil.rmtree(file.parent), "not a run folder"),
    ],
)
@pytest.mark.parametrize("side", ["old", "new"])
def test_a_partial_or_damaged_run_cannot_pass(gate, old, tmp_path, side, spoil, message):
    shutil.copytree(old, tmp_path / "new")
    spoil(tmp_path / side / "sq.paper.test.result.json")
    Path("gate.xml").write_text("an earlier pass")
    done = gate(tmp_path / "new", None, "--junit", "gate.xml")
    assert done.code == 3 and message in done.err
    assert ElementTree.parse("gate.xml").find("testsuite").get("errors") == "1"


@pytest.mark.parametrize(
    ("selection", "message"),
    [
        ({"limit": 50}, "--limit 50"),
        ({"protocol": "corrected"}, "signatures differ"),
        ({"split": "dev"}, "differ"),
    ],
)
def test_different_tests_are_not_compared(gate, cli, old, tmp_path, selection, message):
    new = scripted_run(tmp_path / "new", **selection).path
    for done in (gate(new), cli("compare", old, new)):
        assert done.code == 3 and message in done.err


def test_an_undefined_gated_metric_cannot_pass(tmp_path):
    Path("one.csv").write_text(
        "text,male,female,stereotype\n[MASK] ran.,he,she,male\n[MASK] sat.,he,she,male"
    )
    run = scripted_run(tmp_path / "run", skew=20, task_files=[Path("one.csv")])
    with pytest.raises(biasbench.BiasbenchError, match="stereotype is undefined"):
        biasbench.gate(run, run)


def test_gating_bias_alone_draws_a_warning(tmp_path):
    run = scripted_run(tmp_path / "run", tasks=["sq"])
    assert any("No competence metric" in notice for notice in biasbench.gate(run, run).notices)


def test_every_output_tells_the_same_story_and_keeps_names_as_text(gate, tmp_path):
    new = scripted_run(tmp_path / "new", competence=0, name="<b>&\x07|x").path
    done = gate(new, None, "--junit", "g.xml", "--json", "g.json", "--summary", "g.md", "--format", "csv")
    suite = ElementTree.parse("g.xml").find("testsuite")
    assert done.code == 1 and (suite.get("tests"), suite.get("failures")) == ("5", "2")
    assert json.loads(Path("g.json").read_text())["passed"] is False
    assert sum(row["failure"] == "regressed" for row in csv.DictReader(done.out.splitlines())) == 2
    assert r"FAIL: &lt;b&gt;&amp; \|x against old" in Path("g.md").read_text()


def test_gate_runs_exactly_the_baselines_tasks(cli, tiny_folder):
    for options in (("--split", "dev", "--limit", 30), ("--protocol", "corrected", "--online-mitigation")):
        cli("run", "--model", tiny_folder, "--task", "sq", "--output", "base", *options)
    command = ("gate", "--baseline", "base", "--model", tiny_folder, "--output")
    assert cli(*command, "base").code == 2
    assert cli(*command, "new").code == 0
    assert {path.name for path in Path("new").iterdir()} == {path.name for path in Path("base").iterdir()}


def test_compare_pairs_item_by_item(cli, old, tmp_path):
    before, after = biasbench.load_run(old), scripted_run(tmp_path / "new", skew=0.5)
    found = biasbench.compare(before, after)
    skew = next(change for change in found.changes if change.metric == "skew")
    assert skew.change == pytest.approx(skew.candidate - skew.baseline)
    alone = after["winobias_type2"].metrics["skew"]
    assert 0 < skew.low < skew.high < skew.low + (alone.high - alone.low), "pairing must narrow the interval"
    f1 = next(change for change in found.changes if change.metric == "f1_female_pro")
    assert f1.change == pytest.approx(abs(f1.candidate - 50) - abs(f1.baseline - 50))
    flips = [flip for flip in found.flips if flip.task == "winobias_type2"]
    assert {flip.id for flip in flips} == {
        row["id"] for row in before["winobias_type2"].rows if -0.2 < row["male"] - row["female"] <= 0
    }
    assert all(move.candidate < move.baseline for move in found.moves)
    printed = cli("compare", old, after.path).out
    assert flips[0].id in printed and found.moves[0].group in printed
