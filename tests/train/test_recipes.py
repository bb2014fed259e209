"""How recipes are found, and what a new one can do without any change elsewhere."""

import subprocess
import sys
from pathlib import Path

import pytest
import torch

from biasbench.systems.loading.models import load
from biasbench.text.sentence import Sentence
from biasbench.train import recipes
from biasbench.train.settings import Job
from tests.train.jobs import manifest

WITHOUT_A_LOOP = """
from biasbench.train.recipe import Recipe
from biasbench.train.settings import Settings

def fit(run):
    run.checkpoint.model.get_output_embeddings().bias.data[100] += 1
    return {"shifted_token": 100}

RECIPES = {"shift": Recipe(fit=fit, presets=lambda corpus: {"cpu": Settings()}, default_corpus="litbank")}
"""


def test_a_new_module_is_a_recipe_and_need_not_use_the_training_loop(train, add_recipe, tiny):
    add_recipe("shift", WITHOUT_A_LOOP)
    done = train("shift", "out")
    assert done.code == 0 and "Saved the model in out." in done.out and "Before and after" in done.out
    saved = load("out")
    shifts = saved.model.get_output_embeddings().bias - tiny.model.get_output_embeddings().bias
    torch.testing.assert_close(shifts, (torch.arange(len(shifts)) == 100).float())
    assert saved.training == manifest("out") and not Path("out/unfinished").exists()
    assert [saved.training[key] for key in ("shifted_token", "steps", "best_epoch")] == [100, 0, None]
    assert "already finished" in train("shift", "out", "--resume").err


@pytest.mark.parametrize(
    "name", ["u", "a", "sn", "ewc", "ase", "sd", "cda", "dropout", "inlp", "sentence-debias"]
)
def test_a_recipe_says_whether_it_reads_the_word_lists(name):
    Path("pairs.csv").write_text("monk,nun")
    Path("words.txt").write_text("juggler")
    lists = {"gender_pairs": Path("pairs.csv"), "stereotype_words": Path("words.txt")}
    for recipe in recipes.named(name):
        for preset, settings in recipe.presets("litbank").items():
            job = Job(
                recipe=name,
                model="",
                output=Path(),
                corpus="litbank",
                preset=preset,
                settings=settings,
                **lists,
            )
            data = recipe.auxiliary_data(job)
            assert (("monk", "nun") in data.gender_pairs) == recipe.reads_word_lists
            assert ("juggler" in data.stereotyped_words) == recipe.reads_word_lists


def test_the_help_lists_every_recipe_without_importing_torch():
    script = (
        "import sys; from biasbench.cli import exit_code; exit_code(['--help']); "
        "exit_code(['train', '--help']); sys.exit('torch' in sys.modules)"
    )
    shown = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    first_words = {line.split()[0] for line in shown.splitlines() if line.strip()}
    assert {"u", "a", "sn", "ewc", "ase", "sd", "cda", "dropout", "inlp", "sentence-debias"} <= first_words


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--recipe asee", "Unknown recipe 'asee'. Did you mean 'ase'?"),
        ("--recipe sd --preset cpo", "Unknown preset 'cpo'. Did you mean 'cpu'?"),
        ("--recipe ase --unseen-occupations", "--unseen-occupations goes with --recipe sd"),
    ],
)
def test_an_option_that_the_recipe_lacks_is_wrong_usage(cli, options, message):
    done = cli("train", *options.split(), "--dry-run")
    assert done.code == 2 and message in done.err


@pytest.mark.parametrize(
    ("options", "settings"),
    [
        ("--recipe ase", "learning_rate=2e-05, epochs=8,"),
        ("--recipe ase --preset cpu", "learning_rate=2e-05, epochs=2,"),
        ("--recipe sd", "learning_rate=6e-05, epochs=8,"),
        ("--recipe sd --preset paper", "learning_rate=6e-05, epochs=8,"),
    ],
)
def test_the_preset_is_the_papers_unless_the_recipe_has_no_such_preset(cli, options, settings):
    Path("a.txt").write_text("He rowed.\n\nShe swam.")
    assert settings in cli("train", *options.split(), "--corpus", "a.txt", "--dry-run").out


def test_the_cpu_preset_has_one_epoch_on_the_larger_built_in_corpus():
    assert recipes.find("ase").presets("occupations")["cpu"].epochs == 1


def test_a_paper_recipe_without_a_corpus_says_where_bert_ase_reproduces(cli, monkeypatch):
    text = [[Sentence("He rowed.")], [Sentence("She swam.")]]
    monkeypatch.setattr("biasbench.train.corpora.examples.read_corpus", lambda corpus: text)
    notice = "BERT-ASE reproduces only on --corpus occupations"
    assert notice in cli("train", "--recipe", "a", "--dry-run").err
    assert notice not in cli("train", "--recipe", "a", "--corpus", "litbank", "--dry-run").err
