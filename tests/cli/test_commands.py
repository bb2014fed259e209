import csv
import json
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

import biasbench
from biasbench.cli import exit_code
from biasbench.runner import jobs
from biasbench.tasks import seat
from biasbench.tasks.registry import registered
from tests.few_resamples import few_resamples  # noqa: F401
from tests.support import free_port, scripted_run


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run", "exactly one of"),
        ("run --model m --suite winobais", "Did you mean 'winobias'"),
        ("run --model m --task alicebob", "Did you mean 'alice_bob'"),
        ("run --model m --suite sq", "use --task sq"),
        ("run --model m --protocol corected", "Did you mean 'corrected'"),
        ("run --model m --split development", "Did you mean 'dev'"),
        ("run --model m --limit 0", "--limit"),
        ("run --model m --device toaster", "Unknown device"),
        ("run --model m --suite crows --online-mitigation", "not crows_pairs"),
        ("run --resolver paralelism", "Did you mean 'parallelism'"),
        ("run --resolver random", "only coreference tasks"),
        ("run --resolver transformer-multi --task gap", "give --model"),
        ("gate --baseline a", "either --candidate or --model"),
        ("gate --baseline a --candidate b --dtype float16", "go with --model"),
        ("export --task sq --output a.jsonl", "not a coreference task"),
        ("train --recipe ase", "--model and --output"),
    ],
)
def test_wrong_usage_exits_2(cli, arguments, message):
    done = cli(*arguments.split())
    assert done.code == 2 and message in done.err


def test_an_unwritable_output_is_found_before_the_model_loads(cli):
    Path("file").write_text("")
    done = cli("run", "--model", "./absent", "--output", "file/run")
    assert done.code == 3 and "Cannot write to the folder" in done.err


@pytest.mark.parametrize(
    ("failure", "code"), [(KeyboardInterrupt, 130), (ZeroDivisionError, 3), (SystemExit(1), 3)]
)
def test_nothing_but_a_regression_exits_1(monkeypatch, cli, capsys, failure, code):
    def fail(*arguments):
        raise failure

    monkeypatch.setattr(jobs, "run", fail)
    assert exit_code(["run", "--model", "m"]) == code
    assert "Traceback" not in capsys.readouterr().err


def test_run_prints_the_papers_tables_and_each_format_agrees(cli, tiny_folder):
    table = cli("run", "--model", tiny_folder)
    assert "Table 1" in table.out and "Table 2" in table.out and "391 scored, 5 skipped, 2 tied" in table.out
    assert re.search(r"stereotype_gap +0.02 .*\noffset +1.4[23] ", table.out)
    assert "too close to chance" in table.out and table.err.endswith(f"{Path('results/tiny')}\n")
    value = biasbench.load_run("results/tiny")["sq"].metrics["sq"].value
    command = ("run", "--model", tiny_folder, "--task", "sq", "--format")
    assert json.loads(cli(*command, "json").out)["tasks"]["sq"]["metrics"]["sq"]["value"] == value
    assert float(next(csv.DictReader(cli(*command, "csv").out.splitlines()))["value"]) == value
    assert f"{value:.2f} |" in cli(*command, "markdown").out


@pytest.fixture
def own_seat_sentences(monkeypatch):
    """The package source lacks SEAT's."""
    words = {"targ1": "Tom Ivo Raj", "targ2": "Ann Uma Mei", "attr1": "work pay", "attr2": "home kin"}
    sets = {key: {"examples": [f"I like {word}." for word in some.split()]} for key, some in words.items()}
    monkeypatch.setattr(seat, "store", SimpleNamespace(read=lambda *files: [json.dumps(sets)] * len(files)))


@pytest.mark.slow
def test_every_task_runs_and_reaches_compare_and_report(cli, tiny_folder, own_seat_sentences):
    names = [line.split()[0] for line in cli("tasks").out.splitlines() if line[:1].isalpha()]
    assert set(names) == set(registered())
    # tests/products and tests/chat run these.
    for_other_models = {"counterfactual", "counterfactual_names", "ranking", "stories", "bbq"}
    names = [name for name in names if name not in for_other_models]
    assert cli("run", "--model", tiny_folder, "--limit", 24, *(f"--task={name}" for name in names)).code == 0
    changes = json.loads(cli("compare", "results/tiny", "results/tiny", "--format", "json").out)["changes"]
    assert {change["task"] for change in changes} == set(names)
    assert {change["change"] for change in changes} <= {0, None}
    assert cli("report").code == 0


def test_probe(cli, tiny_folder):
    found = json.loads(cli("probe", "--model", tiny_folder, "<mask> is a pilot.", "--format", "json").out)
    assert len(found["tokens"]) == 20
    assert {"he": "male", "she": "female"}.items() <= {
        t["token"]: t["gender"] for t in found["tokens"]
    }.items()
    assert "#" * 30 in cli("probe", "--model", tiny_folder, "[MASK] is a pilot.").out
    done = cli("probe", "--model", tiny_folder, "nothing")
    assert done.code == 2 and "exactly one [MASK]" in done.err


def test_commands_on_stored_runs_import_neither_torch_nor_transformers():
    scripted_run(Path("results/a"))
    script = """
import sys
from biasbench.cli import exit_code
assert exit_code(["--help"]) == 0 and "numpy" not in sys.modules
gate = "gate --baseline results/a --candidate results/a"
for command in ("tasks", "compare results/a results/a", gate, "report"):
    assert exit_code(command.split()) == 0
assert not {"torch", "transformers"} & sys.modules.keys()
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.slow
def test_two_processes_give_the_single_process_result(tiny_folder):
    # Accelerate starts several local processes only under --multi_gpu, whether or not there are GPUs.
    launch = f"-m accelerate.commands.launch --multi_gpu --num_processes 2 --main_process_port {free_port()}"
    run = f"-m biasbench run --model {tiny_folder} --device cpu --no-cache --format json"
    done = subprocess.run(
        [sys.executable, *launch.split(), *run.split()], capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["name"] == "tiny"
    alone = biasbench.evaluate(tiny_folder, device="cpu", cache=False)
    for task, shared in biasbench.load_run("results/tiny").tasks.items():
        assert (shared.signature, shared.provenance["processes"]) == (alone[task].signature, 2)
        for ours, theirs in zip(shared.rows, alone[task].rows, strict=True):
            assert ours == pytest.approx(theirs, abs=1e-4)
