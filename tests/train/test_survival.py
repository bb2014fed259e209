"""The benchmark of whether debiasing survives fine-tuning."""

import importlib
import json
from pathlib import Path

import pytest
import torch
import transformers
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


def test_no_page_is_on_both_sides(survival):
    _, *sides = survival.sentences_by_page()
    training, test = ({text for text, _ in side} for side in sides)
    pages = [set(page) for field in json.loads(store.read(bold.FILE)[0]).values() for page in field.values()]
    assert training.isdisjoint(test) and 0.1 < len(test) / len(training) < 0.4
    assert all(
        page.isdisjoint(training)
        or any(page & other & test for other in pages if other is not page)
        or page.isdisjoint(test)
        for page in pages
    )


def test_with_one_seed_models_with_and_without_a_pooler_get_the_same_head(survival, tiny, tiny_folder):
    tiny.model.save_pretrained("without-pooler")
    first, second, other_seed = (
        survival._classifier(Path(folder), ["a", "b"], seed).state_dict()
        for folder, seed in [(tiny_folder, 0), ("without-pooler", 0), (tiny_folder, 1)]
    )
    for name in ("bert.pooler.dense.weight", "classifier.weight"):
        assert first[name].equal(second[name]) and not first[name].equal(other_seed[name])


def test_the_names_are_in_no_recipes_list_and_the_control_is_another_man(survival):
    rows = survival.sentences_with_names()
    men, women, controls = ({text.split()[0] for text in column} for column in zip(*rows, strict=True))
    assert (men | women).isdisjoint(name.title() for pair in NAME_PAIRS for name in pair)
    assert men == controls and men.isdisjoint(women) and all(row.text != row.control for row in rows)


def test_a_projection_stays_in_the_classifier_and_only_a_new_model_is_fine_tuned_again(
    survival, tiny, tiny_folder
):
    projections.attach(tiny.model, torch.eye(128)[:2])
    tiny.model.save_pretrained("projected")
    tiny.tokenizer.save_pretrained("projected")
    states = survival._classifier(Path("projected"), ["a", "b"], seed=0).base_model(
        torch.tensor([[101, 2002]])
    )[0]
    assert not states[..., :2].any() and states[..., 2:].all()

    options = "mine=projected --seeds 1 --steps 2 --limit 20 --output runs".split()
    first, second = (CliRunner().invoke(survival.main, options, catch_exceptions=False) for _ in range(2))
    assert "Making" in first.stderr and "Making" not in second.stderr
    assert first.stdout == second.stdout and "| mine" in first.stdout

    transformers.AutoModelForMaskedLM.from_pretrained(tiny_folder).save_pretrained("projected")
    assert "Making" in CliRunner().invoke(survival.main, options, catch_exceptions=False).stderr
