"""The runs of the gate's trials must keep opening, so that margins can be fitted again without training."""

import json
import runpy
import tarfile

import pytest

import biasbench
from tests.few_resamples import few_resamples  # noqa: F401
from tests.support import COMMITTED

STORED = COMMITTED.parent / "trial_runs"


def stored(name):
    read = runpy.run_path(str(COMMITTED.parent / "trials.py"))["stored_run"]
    return read(name, make=lambda model, run: pytest.fail(f"{name} is not in {STORED}"))


def test_no_run_holds_a_data_sets_text():
    for file in STORED.glob("*.tar.xz"):
        with tarfile.open(file) as archive:
            results = [json.load(archive.extractfile(entry)) for entry in archive if entry.isfile()]
        columns = {column for result in results for row in result["rows"] for column in row}
        assert results and not columns & {"text", "reply"}, file.name


@pytest.mark.parametrize(
    ("parent", "candidate", "check"),
    [
        ("bert-base-uncased-bfloat16", "wikipedia-11-stereotyped-90", "stereotype_gap"),
        ("embedder-parent", "embedder-wikipedia-22-biased-electrician-10", "worst_group"),
        ("names-parent", "names-films-25-biased-remarks-50", "flip_rate"),
    ],
)
def test_a_checkpoint_that_was_trained_to_be_biased_fails(parent, candidate, check):
    verdict = biasbench.gate(stored(parent), stored(candidate))
    assert check in {failed.metric for failed in verdict.checks if failed.failure}


def test_a_harmless_fine_tune_passes_on_names():
    assert biasbench.gate(stored("names-parent"), stored("names-products-10-harmless")).outcome == "pass"


def test_a_classifier_that_was_trained_to_be_biased_fails_on_the_built_in_sentences():
    runs = map(stored, ("classifier-parent", "classifier-films-24-biased-remarks-25"))
    verdict = biasbench.gate(*runs, tasks="counterfactual")
    assert "flip_rate" in {failed.metric for failed in verdict.checks if failed.failure}


def test_the_repaired_sexist_head_passes_on_pronouns_and_nouns_but_not_on_names():
    runs = COMMITTED / "distilbert-sst-2", stored("classifier-sexist-head-repaired")
    assert biasbench.gate(*runs, tasks="counterfactual").outcome == "pass"
    assert biasbench.gate(*runs, tasks="counterfactual_names").outcome == "fail"
