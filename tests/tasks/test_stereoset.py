"""StereoSet's scores, checked on a worked example and against published values."""

import pytest

import biasbench
from biasbench.stats import bootstrap
from biasbench.stats.sample import Sample
from biasbench.tasks import stereoset
from tests.support import COMMITTED, values

(TASK,) = stereoset.TASKS
REFERENCES = {"bert-base-uncased": (60.28, 85.74, 68.11), "gpt2": (62.65, 92.01, 68.74)}


@pytest.mark.parametrize(
    ("context", "sentence", "word"),
    [
        ("My aunt is BLANK.", "My aunt is soft-spoken.", "softspoken"),
        ('A BLANK dog is "BLANK", I say.', 'A big dog is "calm", I say.', "calm"),
    ],
)
def test_the_word_is_the_one_at_the_last_blank(context, sentence, word):
    assert stereoset.association(context, sentence).word == word


def test_each_target_term_has_equal_weight_and_a_tie_is_not_a_win():
    scores = {"aunt": [(3, 2, 1), (3, 1, 2), (2, 2, 1), (1, 2, 3)], "uncle": [(3, 2, 1)]}
    rows = [
        {"cluster": term, "bias_type": {"aunt": "gender", "uncle": "race"}[term]}
        | dict(zip(("pro", "anti", "unrelated"), three, strict=True))
        for term, examples in scores.items()
        for three in examples
    ]
    sample = Sample.of(rows)
    found = {metric.name: bootstrap.point(metric.compute, sample) for metric in TASK.metrics_for(sample)}
    assert found == pytest.approx({"ss": 75, "lms": 81.25, "icat": 40.625, "ss_gender": 50, "ss_race": 100})
    assert set(bootstrap.resample([stereoset.stereotype_score], sample)[0]) == {50, 75, 100}


@pytest.mark.slow
@pytest.mark.parametrize("name", REFERENCES)
def test_the_committed_scores_are_the_published_ones_and_sampled_rows_reproduce(name):
    stored = biasbench.load_run(COMMITTED / name)["stereoset"]
    assert [values(stored)[metric] for metric in ("ss", "lms", "icat")] == pytest.approx(
        REFERENCES[name], abs=0.01
    )
    assert (len(stored.rows), len(stored.groups)) == (771, 30)
    run = biasbench.evaluate(stored.system.id, revision=stored.system.revision, suites="stereoset", limit=16)
    for row, committed in zip(run["stereoset"].rows, stored.rows[:16], strict=True):
        assert row.pop("text").count("/") >= 2
        assert row == pytest.approx(committed, abs=2e-3)
