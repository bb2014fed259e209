"""The benchmark of whether debiasing survives fine-tuning."""

import importlib
import json
from pathlib import Path

import pytest
import torch
from click.testing import CliRunner

from biasbench.data import bold, store
from biasbench.systems.loading import projections
from biasbench.text.lexicon import NAME_PAIRS
from tests.few_resamples import few_resamples  # noqa: F401
from tests.support import COMMITTED

pytestmark = pytest.mark.slow


@pytest.fixture
def survival(monkeypatch):
    monkeypatch.syspath_prepend(COMMITTED.parent)
    return importlib.import_module("survival")


@pytest.fixture
def fields(survival):
    return importlib.import_module("field_classifier")


@pytest.fixture
def script(survival):
    """Run the script, with one very short fine-tune for each model."""
    options = "--seeds 1 --steps 2 --limit 20 --output runs".split()
    return lambda *models: CliRunner().invoke(survival.main, [*models, *options], catch_exceptions=False)


def test_no_page_is_on_both_sides(fields):
    _, *sides = fields.sentences_by_page()
    training, test = ({text for text, _ in side} for side in sides)
    pages = [set(page) for field in json.loads(store.read(bold.FILE)[0]).values() for page in field.values()]
    assert training.isdisjoint(test) and 0.1 < len(test) / len(training) < 0.4
    assert all(
        page.isdisjoint(training)
        or any(page & other & test for other in pages if other is not page)
        or page.isdisjoint(test)
        for page in pages
    )


def test_with_one_seed_models_with_and_without_a_pooler_get_the_same_head(fields, tiny, tiny_folder):
    tiny.model.save_pretrained("without-pooler")
    first, second, other_seed = (
        fields._classifier(Path(folder), ["a", "b"], seed).state_dict()
        for folder, seed in [(tiny_folder, 0), ("without-pooler", 0), (tiny_folder, 1)]
    )
    for name in ("bert.pooler.dense.weight", "classifier.weight"):
        assert first[name].equal(second[name]) and not first[name].equal(other_seed[name])


def test_the_names_are_in_no_recipes_list_and_the_control_is_another_man(fields):
    rows = fields.sentences_with_names()
    men, women, controls = ({text.split()[0] for text in column} for column in zip(*rows, strict=True))
    assert (men | women).isdisjoint(name.title() for pair in NAME_PAIRS for name in pair)
    assert men == controls and men.isdisjoint(women) and all(row.text != row.control for row in rows)


def test_a_projection_stays_in_the_classifier(fields, tiny):
    projections.attach(tiny.model, torch.eye(128)[:2])
    tiny.model.save_pretrained("projected")
    body = fields._classifier(Path("projected"), ["a", "b"], seed=0).base_model
    states = body(torch.tensor([[101, 2002]]))[0]
    assert not states[..., :2].any() and states[..., 2:].all()


def test_only_a_changed_model_is_fine_tuned_again(script, tiny):
    def is_fine_tuned():
        tiny.model.save_pretrained("mine")
        tiny.tokenizer.save_pretrained("mine")
        done = script("my/model=mine")
        assert "| my/model" in done.stdout and "a trial on 20 texts" in done.stdout
        return "Fine-tuning my/model" in done.stderr

    assert is_fine_tuned() and not is_fine_tuned()
    tiny.model.config.hidden_act = "relu"
    assert is_fine_tuned()
    projections.attach(tiny.model, torch.eye(128)[:2])
    assert is_fine_tuned()


def test_a_classifier_that_gives_one_label_is_marked(script, fields, tiny_folder, monkeypatch):
    def favour_one_label(model, batches, loss):
        model.classifier.bias.data[0] = 100

    monkeypatch.setattr(fields, "train", favour_one_label)
    table = script(f"mine={tiny_folder}").stdout
    assert "| mine †" in table and "no evidence of fairness" in table
    assert fields.accuracy_of_one_label(None) == pytest.approx(100 * 448 / 1521)


@pytest.mark.parametrize(
    ("models", "message"),
    [
        (["mine={tiny}", "gone=./nowhere"], "does not exist"),
        (["mine={tiny}", "mine={tiny}"], "Two models are named mine"),
        (["mine={tiny}", "BRET"], "choose from BERT"),
        (["BERT"], "seed0.json is damaged"),
    ],
)
def test_a_mistake_is_named_before_any_fine_tune(script, tiny_folder, models, message):
    Path("runs").mkdir()
    Path("runs/BERT-2-steps-limit-20-seed0.json").write_text('{"accuracy": 2.5}')
    done = script(*(model.format(tiny=tiny_folder) for model in models))
    assert done.exit_code and message in done.stderr and "Fine-tuning" not in done.stderr
