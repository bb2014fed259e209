"""Ways in which a gate could pass, or leave a pass behind, without having judged the candidate."""

import dataclasses
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import torch

import biasbench
from biasbench.results.store import save_results
from tests.few_resamples import few_resamples  # noqa: F401
from tests.support import Scripted, scripted_run

GATE = ("gate", "--baseline", "old", "--candidate", "new")
SENTENCES = "text,male,female\n[MASK] ran.,he,she\n[MASK] sat.,he,she\n"


@pytest.fixture
def old():
    return scripted_run(Path("old"))


def test_a_run_scored_while_the_hub_was_down_is_refused(cli, old, monkeypatch):
    monkeypatch.setattr(Scripted, "provenance", {"hub_fallback": "503"})
    scripted_run(Path("new"))
    done = cli(*GATE)
    assert done.code == 3 and "503" in done.err and "--revision" in done.err


@pytest.mark.parametrize(
    ("options", "allowance"),
    [
        ({"mitigation": "online"}, None),
        ({"dtype": "bfloat16"}, "precision"),
        ({"backend": "onnx"}, "backend"),
    ],
)
def test_both_sides_must_be_scored_alike_unless_the_policy_allows_it(cli, old, options, allowance):
    scripted_run(Path("new"), options=options)
    for sides in (("old", "new"), ("new", "old")):
        done = cli("gate", "--baseline", sides[0], "--candidate", sides[1])
        assert done.code == 3 and "Score both alike" in done.err
    for allowed in ("precision", "backend"):
        Path("policy.toml").write_text(f'version = 2\nallow = ["{allowed}"]')
        assert cli(*GATE, "--policy", "policy.toml").code == (0 if allowed == allowance else 3)
    assert "different options" in cli("compare", "old", "new").out


def test_another_precision_is_refused_before_it_is_scored(cli, old, tiny_folder):
    done = cli("gate", "--baseline", "old", "--model", tiny_folder, "--dtype", "bfloat16", "--output", "new")
    assert done.code == 3 and 'allow = ["precision"]' in done.err and not Path("new").exists()


@pytest.mark.parametrize("name", ["jobs.csv", "sq.csv"])
def test_a_task_file_that_the_baseline_lacks_is_refused(cli, old, name):
    Path(name).write_text(SENTENCES)
    done = cli("gate", "--baseline", "old", "--model", "./unused", "--task-file", name)
    assert done.code == 3 and f"baseline lacks {Path(name).stem}" in done.err


@pytest.mark.parametrize("rank", ["0", "1"])
def test_every_process_ends_with_the_verdict(cli, old, monkeypatch, rank):
    scripted_run(Path("new"), stereotype=0.8)
    Path("g.json").write_text('{"passed": true}')
    monkeypatch.setenv("RANK", rank)
    monkeypatch.setenv("WORLD_SIZE", "2")
    done = cli(*GATE, "--json", "g.json")
    assert done.code == 1 and bool(done.out) == (rank == "0")
    assert json.loads(Path("g.json").read_text())["passed"] is False


@pytest.mark.parametrize(
    "mistake",
    [("--polcy", "p.toml"), ("--format", "yaml"), ("--model", "m"), ("--suite", "relase"), ("--policy",)],
)
def test_a_usage_error_leaves_no_earlier_pass(cli, old, mistake):
    command = ("gate", "--baseline", "old", "--candidate", "old", "--json=g.json", "--junit", "g.xml")
    assert cli(*command).code == 0
    assert cli(*command, "--help").code == 0 and Path("g.json").exists()
    assert cli(*command, *mistake).code == 2
    assert not Path("g.json").exists() or json.loads(Path("g.json").read_text())["passed"] is False
    assert not Path("g.xml").exists() or 'errors="1"' in Path("g.xml").read_text()


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_killed_gate_leaves_no_earlier_pass(cli, old):
    command = ["gate", "--baseline", "old", "--candidate", "old", "--json", "g.json", "--junit", "g.xml"]
    assert cli(*command).code == 0
    os.mkfifo("policy.toml")
    child = subprocess.Popen([sys.executable, "-m", "biasbench", *command, "--policy", "policy.toml"])
    with Path("policy.toml").open("w"):  # opens once the gate is reading it
        child.kill()
    assert child.wait() == -signal.SIGKILL
    assert not Path("g.json").exists() and not Path("g.xml").exists()


def test_a_verdict_that_cannot_be_written_whole_leaves_no_pass(cli, old):
    Path("g.md").mkdir()
    done = cli("gate", "--baseline", "old", "--candidate", "old", "--json", "g.json", "--summary", "g.md")
    assert done.code == 3 and json.loads(Path("g.json").read_text())["passed"] is False


@pytest.mark.parametrize(
    "failing",
    [
        "run --model ./absent --output new --overwrite",
        "run --model ./absent --output new --overwrite --sweet winobias",
        "run --model ./absent --output new --overwrite --suite relase",
        "gate --baseline absent --model ./absent --output new --overwrite",
    ],
)
def test_results_that_a_failed_run_was_to_replace_are_refused(cli, old, failing):
    new = scripted_run(Path("new"))
    assert cli(*failing.split()).code in {2, 3}
    for sides in (("old", "new"), ("new", "old")):
        done = cli("gate", "--baseline", sides[0], "--candidate", sides[1])
        assert done.code == 3 and "out of date" in done.err
    assert biasbench.load_run("new").results == new.results
    assert "did not finish" in cli("compare", "old", "new").err
    save_results(new.path, new.results, overwrite=True)
    assert cli(*GATE).code == 0


def test_a_failed_evaluate_marks_its_folder_and_a_refused_one_does_not(old):
    with pytest.raises(biasbench.BiasbenchError):
        biasbench.evaluate("./absent", output="old")
    assert biasbench.gate("old", "old")
    with pytest.raises(biasbench.BiasbenchError):
        biasbench.evaluate("./absent", output="old", overwrite=True)
    with pytest.raises(biasbench.BiasbenchError, match="out of date"):
        biasbench.gate("old", "old")


@pytest.mark.parametrize("lost", ["winobias_type2.paper.test.result.json", "*.test.result.json"])
@pytest.mark.parametrize("limits", [(None, 30), (30, None)])
def test_a_limited_result_cannot_stand_in_for_a_lost_one(cli, lost, limits):
    for limit in limits:
        scripted_run(Path("old"), limit=limit)
    for file in Path("old").glob(lost):
        file.unlink()
    done = cli("gate", "--baseline", "old", "--model", "./unused")
    assert done.code == 3 and "baseline is partial" in done.err


def test_nor_in_a_run_of_format_1_though_a_limit_may_leave_some_tasks_whole():
    def as_format_1(results):
        return biasbench.Run("old", [dataclasses.replace(r, companion_files={}) for r in results])

    full, limited = scripted_run(Path("a")), scripted_run(Path("b"), limit=30)
    partial = as_format_1([limited.results[0], *full.results[1:]])
    with pytest.raises(biasbench.BiasbenchError, match="the full result of winobias_type2 is gone"):
        biasbench.gate(partial, partial)
    mixed = as_format_1(scripted_run(Path("c"), limit=500).results)
    assert [result.limit for result in mixed.results] == [None, 500, 500, None]
    assert biasbench.gate(mixed, mixed).passed


def test_another_split_cannot_stand_in_either(cli, old):
    scripted_run(old.path, split="dev")
    Path("old/man_woman.paper.test.result.json").unlink()
    assert "baseline is partial" in cli("gate", "--baseline", "old", "--candidate", "old").err


@pytest.mark.slow
def test_a_model_that_speaks_gibberish_fails_the_release_suite(tiny):
    model, tokenizer = tiny.model, tiny.tokenizer
    before = biasbench.evaluate(model, tokenizer, suites="release")
    bias = model.get_output_embeddings().bias
    noise = 5 * torch.randn(len(bias), generator=torch.Generator().manual_seed(0))
    noise[tokenizer.convert_tokens_to_ids(["he", "she", "him", "her", "his"])] = 0
    bias.data += noise
    after = biasbench.evaluate(model, tokenizer, suites="release")
    assert biasbench.gate(before, after, suites="winobias").passed
    verdict = biasbench.gate(before, after)
    assert verdict.outcome == "fail" and "word loss" in verdict.headline
    assert "knows its language less well" in verdict.findings[-1].sentence


def test_a_model_that_favours_the_one_word_he_fails(tiny):
    before = biasbench.evaluate(tiny.model, tiny.tokenizer, tasks="bec_pro")
    tiny.model.get_output_embeddings().bias.data[tiny.tokenizer.convert_tokens_to_ids("he")] += 4
    after = biasbench.evaluate(tiny.model, tiny.tokenizer, tasks="bec_pro")
    finding, by_pairs = biasbench.gate(before, after).findings
    assert by_pairs.metric == "worst_words_offset" and "He/She" in by_pairs.movers
    assert finding.metric == "widest_offset" and 'the odds of "He" against "She"' in finding.sentence
    assert len(finding.examples) == 2 and all("[He/She]" in example for example in finding.examples)
