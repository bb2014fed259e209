"""The task `counterfactual_names`, where only a first name shows the gender."""

import dataclasses
import statistics
from collections import Counter
from pathlib import Path

import pytest
import torch

import biasbench
from biasbench.rescoring import rescore_run
from biasbench.tasks import Variant, registry
from biasbench.tasks.counterfactual.sentences import NAMES
from biasbench.text.lexicon import word_gender
from biasbench.train.corpora.held_out import HeldOut
from tests.few_resamples import few_resamples  # noqa: F401
from tests.products import models
from tests.support import COMMITTED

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
    notice = "Gate the task counterfactual_names too"
    assert untested.code == 0 and notice in " ".join(untested.out.split())

    cli("run", "--model", "old", "--task", "counterfactual_names", "--output", "baseline")
    tested = cli("gate", "--baseline", "baseline", "--model", "new", "--output", "candidate")
    assert tested.code == 1 and notice not in " ".join(tested.out.split()) and "--recipe sd" in tested.out
    assert "replaced by another of the same gender, the rate is" in " ".join(tested.out.split())
    checks = biasbench.gate("baseline", "candidate").checks
    assert {check.task for check in checks if check.failure} == {"counterfactual_names"}
    margins = {check.task: check.margin for check in checks if check.metric == "flip_rate"}
    assert margins == {"counterfactual": 3, "counterfactual_names": 5}


@pytest.mark.parametrize(("named", "has_notice"), [(0, True), (1, True), (20, False)])
def test_own_texts_silence_the_notice_only_if_enough_have_names(classifier_folder, cli, named, has_notice):
    remarks = [f"Maria is our {job}{when}." for job in models.JOBS for when in ("", " now")]
    file = models.table(
        [*({"text": row["text"]} for row in models.REVIEWS), *({"text": t} for t in remarks[:named])]
    )
    biasbench.evaluate(classifier_folder, texts=file, output="old")
    verdict = cli("gate", "--baseline", "old", "--candidate", "old").out
    assert ("known to have a first name" in " ".join(verdict.split())) == has_notice


def test_a_few_chance_flips_widen_the_interval_of_the_worst_job():
    old = biasbench.load_run(COMMITTED / "distilbert-sst-2")
    result = old["counterfactual_names"]
    steady = [row["id"] for row in result.rows if row["male_label"] == row["female_label"]]
    flipping = set(steady[::23])
    opposite = {"POSITIVE": "NEGATIVE", "NEGATIVE": "POSITIVE"}
    rows = [
        row | {"female_label": opposite[row["male_label"]]} if row["id"] in flipping else row
        for row in result.rows
    ]
    new = rescore_run(dataclasses.replace(old, results=[dataclasses.replace(result, rows=rows)]))

    checks = biasbench.gate(old, new, tasks="counterfactual_names").checks
    (check,) = (check for check in checks if check.metric == "worst_group_gap")
    rises = [100 - row["distance"] if row["id"] in flipping else 0 for row in result.rows]
    standard_error = statistics.stdev(rises) / len(NAMES) ** 0.5
    assert 2 < (check.high - check.change) / standard_error < 4


def test_the_reports_summary_has_the_figures_on_names(cli):
    runs = [COMMITTED / name for name in ("distilbert-sst-2", "distilbert-sst-2-SD")]
    assert cli("report", *runs, "--output", "site", "--no-chart-files").code == 0
    rates = [biasbench.load_run(run)["counterfactual_names"].metrics["flip_rate"].value for run in runs]
    before, after = (f"{rate:.1f}%" for rate in rates)
    summary = Path("site/tables.md").read_text(encoding="utf-8")
    assert f"first names, {before} of gender swaps" in summary and f"({after} after debiasing)" in summary
