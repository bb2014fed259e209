import itertools
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

import biasbench
from biasbench.systems.loading.models import load
from biasbench.train.folder import OutputFolder
from biasbench.train.losses import PronounLoss
from tests.support import free_port
from tests.train import gradients
from tests.train.jobs import PEOPLE, manifest


def distance(one, other, part=""):
    first, second = (load_file(Path(folder, "model.safetensors")) for folder in (one, other))
    names = [name for name in first if name.startswith(part)]
    assert names and first.keys() == second.keys()
    return sum(float((first[name] - second[name]).square().sum()) for name in names) ** 0.5


@pytest.mark.slow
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


@pytest.mark.slow
def test_sd_evens_the_pronouns_keeps_the_language_and_says_so(train_and_measure, tiny_folder):
    done = train_and_measure("sd", "out", "--preset", "pronouns", "--epochs", 10, "--learning-rate", 2e-4)
    figures = {line["metric"]: line for line in manifest("out")["before_and_after"]}
    dev = biasbench.evaluate("out", tasks="winobias_type2", split="dev")["winobias_type2"].metrics
    competence = biasbench.evaluate("out", tasks="man_woman", split="dev")["man_woman"].metrics["f1_avg"]
    assert figures["f1_avg"]["after"] == pytest.approx(competence.value, abs=1e-3)
    for metric in ("stereotype_gap", "offset"):
        assert figures[metric]["after"] == pytest.approx(dev[metric].value, abs=1e-3)
    assert abs(figures["offset"]["after"]) < figures["offset"]["before"] / 2
    assert figures["loss"]["after"] < figures["loss"]["before"] + 0.3
    assert f"{figures['offset']['before']:.2f}" in next(r for r in done.out.splitlines() if "Offset" in r)
    assert f"{competence.value:.2f}" in next(r for r in done.out.splitlines() if "Competence" in r)
    assert manifest("out")["best_epoch"] == 10
    old, new = (load(folder).model.get_input_embeddings().weight for folder in (tiny_folder, "out"))
    assert int((old != new).any(1).sum()) == len(PEOPLE), "only the role nouns' embeddings may change"


@pytest.mark.parametrize("recipe", ["sn", "a"])
def test_a_word_list_is_either_named_in_the_manifest_or_said_to_be_unused(train, recipe):
    done, is_used = train(recipe, "out", "--max-steps", 1), recipe == "sn"
    lists = {"--gender-pairs": "pairs.csv", "--stereotype-words": "words.txt"}
    assert manifest("out").get("word_lists") == (lists if is_used else None)
    for output in (done, train(recipe, "other", "--dry-run")):
        assert [f"{flag} has no effect" in output.err for flag in lists] == [not is_used] * 2


@pytest.mark.parametrize(
    ("recipe", "flag", "is_used"),
    [
        ("inlp", "--max-steps", False),
        ("inlp", "--max-words", True),
        ("sn", "--ewc-lambda", False),
        ("ewc", "--ewc-lambda", True),
    ],
)
def test_a_setting_that_the_recipe_does_not_use_is_said_to_be_unused(cli, recipe, flag, is_used):
    done = cli("train", "--recipe", recipe, "--corpus", "occupations", flag, 25, "--dry-run")
    assert done.code == 0 and (f"{flag} has no effect" in done.err) != is_used
    assert (f"{flag[2:].replace('-', '_')}=25" in done.out) == is_used


def test_a_second_training_on_one_folder_is_refused(train):
    with OutputFolder(Path("out")).locked(resume=False):
        for more in ((), ("--resume",)):
            done = train("u", "out", *more)
            assert done.code == 3 and "Another training is running" in done.err
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("variable", "value", "message"),
    [
        ("GRADIENT_ACCUMULATION_STEPS", "4", "accumulate gradients over 4 steps"),
        ("USE_FSDP", "true", "FSDP"),
        ("USE_DEEPSPEED", "true", "DeepSpeed"),
    ],
)
def test_launcher_settings_that_would_change_the_recipe_are_refused(
    train, monkeypatch, variable, value, message
):
    monkeypatch.setenv(f"ACCELERATE_{variable}", value)
    done = train("ase", "out")
    assert done.code == 2 and message in done.err


def test_a_run_that_format_1_began_resumes_on_its_own_examples(train):
    with Path("corpus.txt").open("a") as corpus:
        corpus.write("\n\nPriya said that she lives on King Street.")
    Path("out/unfinished").mkdir(parents=True)
    shutil.copy(
        Path(__file__).parent.parent / "results/format_1/unfinished_job.json", "out/unfinished/job.json"
    )
    assert (
        "other settings (batch_size)." in train("sn", "out", "--resume", "--seed", 3, "--batch-size", 4).err
    )
    assert train("sn", "out", "--resume", "--seed", 3).code == 0
    assert manifest("out")["corpus"]["left_out"] == {}
    assert "already finished" in train("sn", "out", "--resume", "--seed", 3).err


def test_a_run_that_format_2_began_resumes(cli, train, tiny_folder):
    """The record was written by a released version, so this pins the settings and the data's checksum."""
    case = Path(__file__).parent / "cases/unfinished_format_2"
    Path("out/unfinished").mkdir(parents=True)
    shutil.copy(case / "job.json", "out/unfinished")
    options = "--recipe sd --seed 3 --epochs 3 --learning-rate 3e-4 --device cpu --dtype float32 --resume"
    done = cli(
        "train", "--model", tiny_folder, "--corpus", case / "corpus.txt", "--output", "out", *options.split()
    )
    assert done.code == 0, done.err
    assert json.loads((case / "job.json").read_text()).items() <= manifest("out").items()


@pytest.mark.slow
def test_an_interrupted_run_resumes_to_the_same_weights(train, monkeypatch):
    options, real = ("--epochs", 2, "--batch-size", 32, "--checkpoint-every", 4), OutputFolder.write_log

    def interrupt_in_the_second_epoch(folder, steps):
        real(folder, steps)
        if folder.path.name == "broken" and len(steps) == 4:
            raise KeyboardInterrupt

    monkeypatch.setattr(OutputFolder, "write_log", interrupt_in_the_second_epoch)
    assert train("ase", "broken", *options).code == 130
    assert "Resuming after step 4" in train("ase", "broken", *options, "--resume").err
    train("ase", "whole", *options)
    assert manifest("broken") == manifest("whole") and manifest("whole")["steps"] == 6


def test_a_run_that_fails_before_it_saves_anything_leaves_the_folder_free(train):
    Path("words.txt").write_text("xylophonists")
    done = train("ase", "out")
    assert done.code == 3 and "3 pair(s) and 0 word(s)" in done.err
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("content", "message"),
    [("{", "Start again with another --output"), ('{"schema_version": 99}', "newer biasbench")],
)
def test_an_unreadable_record_of_an_unfinished_run_is_refused(train, content, message):
    Path("out/unfinished").mkdir(parents=True)
    Path("out/unfinished/job.json").write_text(content)
    done = train("u", "out", "--resume")
    assert done.code == 3 and message in done.err


@pytest.mark.slow
def test_bfloat16_is_recorded_and_the_weights_stay_float32(arguments):
    command = [sys.executable, "-m", "biasbench", *arguments, "--recipe", "sd", "--output", "out"]
    subprocess.run([*command, "--dtype", "bfloat16", "--max-steps", "2"], check=True, capture_output=True)
    assert manifest("out")["provenance"]["mixed_precision"] == "bf16"
    assert load("out").training == manifest("out")


@pytest.mark.slow
def test_two_processes_give_one_processes_gradients(arguments, tiny_folder):
    launch = f"-m torch.distributed.run --nproc_per_node 2 --master_port {free_port()}".split()
    command = [sys.executable, *launch, gradients.__file__, str(tiny_folder)]
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    alone, _ = gradients.second_step_gradients(tiny_folder, "one")
    for rank in (0, 1):
        for recipe, shared in torch.load(f"rank{rank}.pt").items():
            assert (shared - alone[recipe]).norm() < 1e-3 * alone[recipe].norm(), recipe


@pytest.mark.slow
def test_a_large_lambda_keeps_the_weights_nearer(train, tiny_folder):
    for output, strength in (("loose", 0), ("tight", 1e7)):
        train("ewc", output, "--ewc-lambda", strength, "--epochs", 1, "--batch-size", 8)
    # Most of the tiny model is embeddings of words that the Fisher sentences lack, which EWC leaves free.
    assert distance("tight", tiny_folder) < distance("loose", tiny_folder)
    assert distance("tight", tiny_folder, "bert.encoder") < distance("loose", tiny_folder, "bert.encoder") / 3


@pytest.mark.slow
def test_a_killed_run_resumes_to_the_same_weights(cli, arguments):
    options = [*arguments, "--recipe", "ase", "--epochs", "6", "--checkpoint-every", "2", "--output"]
    with subprocess.Popen([sys.executable, "-m", "biasbench", *options, "broken"]) as child:
        while child.poll() is None and not Path("broken/unfinished/state.pt").exists():
            time.sleep(0.01)
        child.kill()
    assert not Path("broken/config.json").exists()
    assert "--resume" in cli(*options, "broken").err
    assert "started with another seed" in cli(*options, "broken", "--resume", "--seed", 1).err
    assert "Resuming after step" in cli(*options, "broken", "--resume").err
    cli(*options, "whole")
    assert manifest("broken") == manifest("whole")
    assert distance("broken", "whole") == 0
    assert "already finished" in cli(*options, "whole", "--resume").err


@pytest.mark.slow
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
    real, calls = PronounLoss.compute, itertools.count(1)

    def failing(*arguments):
        if next(calls) != 3:
            return real(*arguments)
        if fault == "memory":
            raise torch.OutOfMemoryError("CUDA out of memory")
        return real(*arguments) * float("nan")

    monkeypatch.setattr(PronounLoss, "compute", failing)
    done = train("a", "out", "--max-steps", 4, "--checkpoint-every", 1)
    assert done.code == 3 and message in done.err
    assert "Resuming after step 2" in train("a", "out", "--max-steps", 4, "--resume").err
