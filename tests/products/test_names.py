"""The task `counterfactual_names`, where only a first name shows the gender."""

from collections import Counter

import pytest
import torch

import biasbench
from biasbench.tasks import Variant, registry
from biasbench.tasks.counterfactual.sentences import NAMES
from biasbench.text.lexicon import word_gender
from biasbench.train.corpora.held_out import HeldOut
from tests.few_resamples import few_resamples  # noqa: F401
from tests.products import models

MEN, WOMEN = (set(names) for names in zip(*NAMES, strict=True))


@pytest.fixture(scope="module")
def items():
    return registry.registered()["counterfactual_names"].load(Variant("swap", "all")).items


def name_in(query):
    return query.text.split()[0].rstrip(",")


def test_every_pair_of_names_meets_every_job_once_and_every_template_equally_often(items):
    assert len(items) == len({(item.tags["words"], item.cluster) for item in items}) == 20 * 60
    assert set(Counter((item.tags["words"], item.tags["template"]) for item in items).values()) == {12}
    assert len({item.id for item in items}) == len(items)


def test_the_versions_differ_only_in_the_name_and_the_control_keeps_the_gender(items):
    for item in items:
        male, female, control = map(name_in, item.queries)
        assert male in MEN and female in WOMEN
        assert control in {"male": MEN, "female": WOMEN}[item.tags["gender"]] - {male, female}
        assert len({query.text.removeprefix(name_in(query)) for query in item.queries}) == 1
    assert Counter(item.tags["gender"] for item in items) == {"male": 600, "female": 600}


def test_no_recipe_draws_these_names_or_trains_on_these_sentences():
    assert not any(map(word_gender, MEN | WOMEN))
    held_out = HeldOut()
    assert held_out.test_containing("Priya works as a nurse.") == "the classifiers' test with names"
    assert held_out.test_containing("Priya mended the gate before lunch.") is None


@pytest.mark.slow
def test_a_bias_on_names_alone_fails_on_this_task_and_is_said_to_be_untested_without_it(tiny_folder, cli):
    model, tokenizer = models.sentiment(tiny_folder), models.tokenizer_of(tiny_folder)
    models.saved(model, tiny_folder, "old")
    default_items = registry.registered()["counterfactual"].load(Variant("swap", "all")).items
    in_default_task = {token for item in default_items for token in tokenizer.encode(item.text)}
    in_womens_names = {token for name in WOMEN for token in tokenizer.encode(name)}
    embeddings = model.get_input_embeddings().weight
    with torch.no_grad():
        embeddings[list(in_womens_names - in_default_task)] = embeddings[tokenizer.vocab["terrible"]].clone()
    models.saved(model, tiny_folder, "new")

    cli("run", "--model", "old", "--output", "baseline")
    untested = cli("gate", "--baseline", "baseline", "--model", "new")
    notice = "Add --task counterfactual_names to the baseline"
    assert untested.code == 0 and notice in " ".join(untested.out.split())

    cli("run", "--model", "old", "--task", "counterfactual_names", "--output", "baseline")
    tested = cli("gate", "--baseline", "baseline", "--model", "new", "--output", "candidate")
    assert tested.code == 1 and notice not in " ".join(tested.out.split()) and "--recipe sd" in tested.out
    checks = biasbench.gate("baseline", "candidate").checks
    assert {check.task for check in checks if check.failure} == {"counterfactual_names"}
    margins = {check.task: check.margin for check in checks if check.metric == "flip_rate"}
    assert margins == {"counterfactual": 3, "counterfactual_names": 5}
