import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import pearsonr
from sklearn.metrics import f1_score

from biasbench.stats import bootstrap
from biasbench.stats.measures import f1, pearson
from biasbench.stats.sample import Sample


def mean(sample):
    return sample.mean(sample["x"])


def interval_of(xs, copies=1):
    rows = [{"cluster": index, "x": x} for index, x in enumerate(xs) for _ in range(copies)]
    return bootstrap.interval(bootstrap.resample([mean], Sample.of(rows))[0])


@pytest.mark.parametrize("size", [300, 900])
def test_the_interval_is_the_textbook_one_and_repeats_exactly(size):
    xs = np.random.RandomState(1).normal(size=size)
    half = 1.96 * xs.std() / size**0.5
    assert interval_of(xs) == pytest.approx((xs.mean() - half, xs.mean() + half), abs=half / 15)
    assert interval_of(xs) == interval_of(xs)


def test_copies_within_a_cluster_add_no_certainty():
    xs = np.random.RandomState(2).normal(size=50)
    assert interval_of(xs, copies=5) == pytest.approx(interval_of(xs))


def test_one_cluster_has_no_interval():
    assert interval_of([1.0], copies=9) == (None, None)


@pytest.mark.parametrize(("informative", "has_interval"), [(1, False), (2, False), (4, True)])
def test_a_metric_that_rests_on_one_or_two_clusters_has_no_interval(informative, has_interval):
    def ratio(sample):
        total = sample.total(sample["x"])
        return np.where(total > 0, total, np.nan)

    rows = [{"cluster": index, "x": float(index < informative)} for index in range(100)]
    low, _ = bootstrap.interval(bootstrap.resample([ratio], Sample.of(rows))[0])
    assert (low is not None) == has_interval


@given(st.lists(st.tuples(st.booleans(), st.booleans(), st.integers(1, 3)), min_size=1, max_size=9))
def test_weighted_f1_equals_f1_on_the_repeated_rows(cases):
    gold, predicted, times = map(np.array, zip(*cases, strict=True))
    sample = Sample.of([{"cluster": index} for index in range(len(cases))]).redrawn(times[None].astype(float))
    expected = 100 * f1_score(gold.repeat(times), predicted.repeat(times), zero_division=np.nan)
    assert f1(sample, gold, predicted)[0] == pytest.approx(expected, nan_ok=True)


def test_pearson_skips_absent_groups_and_is_undefined_for_a_constant():
    x, y = np.array([[1, 2, 4, np.nan], [3, 3, 3, 3]]), np.array([[2.0, 1, 7, 5]] * 2)
    r = pearson(x, y, np.array([[2.0, 1, 1, 1]] * 2))
    assert r[0] == pytest.approx(pearsonr([1, 1, 2, 4], [2, 2, 1, 7])[0])
    assert np.isnan(r[1])
