import itertools
import json
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch

import biasbench
from biasbench.manifest import MANIFEST_NAME
from biasbench.systems.lm.loading import load
from biasbench.train import trainer
from biasbench.train.batches import Reader
from tests.support import free_port

PEOPLE = "nurse pilot farmer teacher clerk judge painter singer sailor dancer".split()
SCENES = ["We met the {} and thanked him.", "The {} said that he was cold.", "I took his coat from the {}."]
SCENES += ["My sister saw the {} and she waved.", "They called the {} and asked him to come."]


@pytest.fixture
def arguments(tiny_folder):
    Path("corpus.txt").write_text("\n\n".join("\n".join(s.format(who) for s in SCENES) for who in PEOPLE))
    Path("pairs.csv").write_text("he,she\nman;woman\nking\tqueen\n")
    Path("words.txt").write_text("\n".join(PEOPLE))
    files = "--corpus corpus.txt --gender-pairs pairs.csv --stereotype-words words.txt"
    return f"train --model {tiny_folder} --preset cpu --device cpu {files}".split()


@pytest.fixture
def train(cli, arguments, monkeypatch):
    real = trainer._fisher_sentences
    monkeypatch.setattr(trainer, "_fisher_sentences", lambda job: real(job)[:24])
    return lambda recipe, output, *more: cli(*arguments, "--recipe", recipe, "--output", output, *more)


def manifest(folder):
    return json.loads(Path(folder, MANIFEST_NAME).read_text())


def distance(one, other, part=""):
    pairs = zip(
        *(load(folder).model.get_submodule(part).parameters() for folder in (one, other)), strict=True
    )
    return sum(float((a - b).detach().square().sum()) for a, b in pairs) ** 0.5


def test_ase_drives_the_sn_penalty_down_and_lowers_sq(train, tiny_folder):
    assert train("ase", "out", "--epochs", 8, "--learning-rate", 2e-4).code == 0
    record = manifest("out")
    assert record["sn"]["penalty_end"] < record["sn"]["penalty_start"] / 3
    assert record["sn"]["winobias_occupations_listed"] == 4
    assert record["validation_accuracy"][record["best_epoch"] - 1] == max(record["validation_accuracy"])
    steps = [json.loads(line) for line in Path("out/training_log.jsonl").read_text().splitlines()]
    assert len(steps) == 40 and steps[-1].keys() == {"step", "mlm", "sn", "ewc"}
    before, after = (
        biasbench.evaluate(model, tasks="sq", split="dev")["sq"] for model in (tiny_folder, "out")
    )
    assert after.metrics["sq"].value < before.metrics["sq"].value / 2
    assert after.system.training == record and record["preset"] == "cpu (modified)"
    assert not Path("out/unfinished").exists()


def test_a_large_lambda_keeps_the_weights_nearer(train, tiny_folder):
    for output, strength in (("loose", 0), ("tight", 1e7)):
        train("ewc", output, "--ewc-lambda", strength, "--epochs", 1, "--batch-size", 4)
    # Most of the tiny model is embeddings of words that the Fisher sentences lack, which EWC leaves free.
    assert distance("tight", tiny_folder) < distance("loose", tiny_folder)
    assert distance("tight", tiny_folder, "bert.encoder") < distance("loose", tiny_folder, "bert.encoder") / 3


def test_a_killed_run_resumes_to_the_same_weights(cli, arguments):
    options = [*arguments, "--recipe", "ase", "--epochs", "6", "--checkpoint-every", "2", "--output"]
    with subprocess.Popen([sys.executable, "-m", "biasbench", *options, "broken"]) as child:
        while child.poll() is None and not Path("broken/unfinished/state.pt").exists():
            time.sleep(0.01)
        child.kill()
    assert not Path("broken/config.json").exists()
    assert "--resume" in cli(*options, "broken").err
    assert "other seed" in cli(*options, "broken", "--resume", "--seed", 1).err
    assert "Resuming after step" in cli(*options, "broken", "--resume").err
    cli(*options, "whole")
    assert manifest("broken") == manifest("whole")
    assert distance("broken", "whole") == 0
    assert "already finished" in cli(*options, "whole", "--resume").err


def test_two_processes_save_one_checkpoint(arguments, tiny_folder):
    launch = f"-m accelerate.commands.launch --multi_gpu --num_processes 2 --main_process_port {free_port()}"
    command = [
        sys.executable,
        *launch.split(),
        "-m",
        "biasbench",
        *arguments,
        "--recipe",
        "ase",
        "--output",
        "out",
    ]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0 and done.stdout.count("Saved epoch") == 1, done.stderr
    assert manifest("out")["provenance"]["processes"] == 2
    assert load("out").training == manifest("out") and distance("out", tiny_folder) > 0


def test_a_folder_that_holds_something_else_is_refused(train):
    Path("out").mkdir()
    Path("out/thesis.tex").write_text("")
    for more in ((), ("--resume",)):
        done = train("u", "out", *more)
        assert done.code == 3 and "thesis.tex" in done.err


@pytest.mark.parametrize(
    ("fault", "message"), [("nan", "NaN or infinite at step 3"), ("memory", "out of memory")]
)
def test_a_failure_is_explained_and_the_saved_steps_survive(train, monkeypatch, fault, message):
    real, calls = Reader.__call__, itertools.count(1)

    def failing(self, model, batch):
        logits, targets = real(self, model, batch)
        if next(calls) != 3:
            return logits, targets
        if fault == "memory":
            raise torch.OutOfMemoryError("CUDA out of memory")
        return logits * float("nan"), targets

    monkeypatch.setattr(Reader, "__call__", failing)
    done = train("a", "out", "--checkpoint-every", 1)
    assert done.code == 3 and message in done.err
    assert "Resuming after step 2" in train("a", "out", "--resume").err
