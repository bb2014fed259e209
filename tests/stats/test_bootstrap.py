import sys
import tracemalloc
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import pearsonr
from sklearn.metrics import f1_score

from biasbench.stats import bootstrap
from biasbench.stats.measures import f1, further_from, pearson
from biasbench.stats.sample import STRATUM, Sample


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


@pytest.mark.parametrize("size", [7, 1500])
def test_the_draws_are_the_seeds_stream_however_they_are_blocked(size):
    xs = np.random.RandomState(3).normal(size=size)
    sample = Sample.of([{"cluster": f"{index:04}", "x": x} for index, x in enumerate(xs)])
    picks = np.random.RandomState(0).randint(size, size=(450, size), dtype=np.int32)
    assert bootstrap.resample([mean], sample)[0, :450] == pytest.approx(xs[picks].mean(axis=1))


def test_a_statistic_that_resampling_pulls_aside_can_be_centred():
    def distinct(sample):
        return (sample.draws > 0).mean(axis=1)

    sample = Sample.of([{"cluster": index} for index in range(100)])
    plain, centred = bootstrap.resample([distinct, bootstrap.Centred(distinct, (0, 1))], sample)
    assert bootstrap.interval(plain) == pytest.approx((0.57, 0.69), abs=0.011)
    assert bootstrap.interval(centred) == pytest.approx((0.94, 1), abs=0.011)


def test_each_stratum_keeps_its_size():
    rows = [{"cluster": index, STRATUM: index % 3 == 0, "x": index} for index in range(30)]
    sizes, sums = bootstrap.resample(
        [lambda s: s.total(s[STRATUM]), lambda s: s.total(s["x"] * s[STRATUM])], Sample.of(rows)
    )
    assert set(sizes) == {10}
    assert sums.std() == pytest.approx(np.arange(0, 30, 3).std() * 10**0.5, rel=0.03)


@pytest.mark.parametrize("largest_table", [0, 100])
@given(st.lists(st.tuples(st.integers(0, 3), st.sampled_from("abc"), st.integers(-9, 9)), min_size=1))
def test_totals_by_group_weigh_each_row_by_its_cluster(largest_table, cases):
    sample = Sample.of([{"cluster": cluster, "group": group, "x": x} for cluster, group, x in cases])
    draws = np.random.RandomState(0).randint(4, size=(2, *sample.strata)).astype(float)
    groups = sorted(set(sample["group"]))
    expected = [draws[:, sample.clusters] @ (sample["x"] * (sample["group"] == group)) for group in groups]
    with mock.patch("biasbench.stats.sample._LARGEST_TABLE", largest_table):
        found = sample.redrawn(draws).totals_by("group", sample["x"])
    assert found.T.tolist() == np.array(expected).tolist()


def test_a_group_for_every_row_needs_little_memory():
    sample = Sample.of([{"cluster": index, "group": f"{index:05}", "x": index} for index in range(20_000)])
    tracemalloc.start()
    means = sample.means_by("group", sample["x"])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert means[0].tolist() == list(range(20_000)) and peak < 20e6


def test_many_rows_are_gone_over_no_more_often_and_show_progress(monkeypatch, capsys, caplog):
    monkeypatch.setattr(bootstrap, "RESAMPLES", 1000)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    passes = []
    for size in (2000, 8000):
        rows = [{"cluster": index, "x": 1} for index in range(size)]
        with caplog.at_level("INFO", "biasbench"):
            bootstrap.resample([lambda s: passes.append(len(s.rows)) or mean(s)], Sample.of(rows))
    assert passes.count(2000) == passes.count(8000)
    assert "Intervals" in capsys.readouterr().err


@pytest.mark.parametrize("side", [1, -1])
def test_lopsided_noise_points_away_from_the_ideal_on_either_side(side):
    olds, news = side * np.ones(3), side * np.array([2, 2, 5.0])
    regression, resampled = further_from(0, (side, 2 * side), (olds, news), signed=True)
    assert regression == 1 and resampled.tolist() == [1, 1, 4]


@pytest.mark.parametrize("alpha", [0.2, 0.05, 0.002])
def test_the_interval_leaves_out_alpha(alpha):
    assert bootstrap.interval(np.linspace(0, 1, 10_001), alpha) == pytest.approx((alpha / 2, 1 - alpha / 2))
