"""Seeded simulations: an interval that claims 95% must hold the truth about 95% of the time."""

import numpy as np
import pytest
from scipy import stats

from biasbench.stats import bootstrap, groups
from biasbench.stats.measures import further_from

ITEMS, RESAMPLES, SIMULATIONS = 200, 1000, 1000


@pytest.mark.parametrize(("old", "new"), [(0.5, 0.6), (-0.5, -0.6), (0.5, -0.6), (-0.5, 0.6), (0.6, -0.5)])
def test_the_regression_is_covered_with_and_without_a_change_of_sign(old, new):
    random = np.random.RandomState(0)
    draws = random.multinomial(ITEMS, np.full(ITEMS, 1 / ITEMS), RESAMPLES) / ITEMS
    covered = 0
    for _ in range(SIMULATIONS):
        difficulty = random.normal(size=ITEMS)
        olds, news = (mean + difficulty + random.normal(0, 0.1, ITEMS) for mean in (old, new))
        _, resampled = further_from(0, (olds.mean(), news.mean()), (draws @ olds, draws @ news), signed=True)
        low, high = bootstrap.interval(resampled)
        covered += low <= abs(new) - abs(old) <= high
    assert 0.93 <= covered / SIMULATIONS <= 0.97


def simulated_jobs(random, old, new):
    """Forty jobs of 5 to 14 sentences. Return their figures and noise."""
    jobs = np.repeat(np.arange(40), 5 + np.arange(40) % 10)
    sentence = random.normal(size=len(jobs))
    olds, news = (means[jobs] + sentence + random.normal(0, 0.3, len(jobs)) for means in (old, new))
    figures = groups.distances_from_mean(np.array([f"{job:02}" for job in jobs]), olds, news)
    return figures, groups.PairedNoise.within(jobs, olds, news)


@pytest.mark.parametrize("factor", [1.2, -1.2])
def test_the_intervals_of_all_jobs_hold_together_and_so_does_that_of_their_spread(factor):
    random, old = np.random.RandomState(0), np.tile([3.0, -3.0], 20)
    all_jobs = spread = 0
    for _ in range(SIMULATIONS):
        figures, noise = simulated_jobs(random, old, factor * old)
        intervals = groups.simultaneous_intervals(figures, noise, 0.05)
        all_jobs += np.all((intervals.low <= 0.6) & (intervals.high >= 0.6))
        low, high = groups.mean_regression_interval(figures, noise, 0.05)
        spread += low <= 0.6 <= high
    assert 0.93 <= all_jobs / SIMULATIONS <= 0.97 and 0.93 <= spread / SIMULATIONS <= 0.97


def test_with_no_real_change_some_job_seems_to_differ_once_in_twenty_times():
    random, same = np.random.RandomState(0), np.zeros(40)
    alarms = sum(
        groups.simultaneous_intervals(*simulated_jobs(random, same, same), 0.05).differs.any()
        for _ in range(SIMULATIONS)
    )
    assert 0.03 <= alarms / SIMULATIONS <= 0.07


def test_a_weighted_sum_has_the_interval_of_the_t_test():
    random = np.random.RandomState(0)
    old, new = 5 + random.normal(size=30), 6 + random.normal(size=30)
    figures = groups.weighted_sums(np.full(30, "he/she"), np.full(30, 1 / 30), old, new)
    found = groups.simultaneous_intervals(
        figures, groups.PairedNoise.within(np.zeros(30, int), old, new), 0.01
    )
    assert (found.low[0], found.high[0]) == pytest.approx(
        tuple(stats.ttest_rel(new, old).confidence_interval(0.99))
    )
