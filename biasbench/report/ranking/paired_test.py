"""Test whether one entry is worse than another, on the items that both were scored on."""

from biasbench.report.ranking.boards import Column
from biasbench.report.ranking.entries import Entry
from biasbench.report.ranking.seed_means import metrics_by_name
from biasbench.results.model import Result
from biasbench.stats.bootstrap import Statistic
from biasbench.stats.sample import Sample
from biasbench.stats.seeds import Difference, seed_means, worsening


def regression(statistic: Statistic, ideal: float, test: Result, old: Entry, new: Entry) -> Difference | None:
    """Measure how much further from the ideal `new` is than `old`.

    Args:
        statistic: The function of a result's rows that is compared.
        ideal: Its best value.
        test: A result whose signature says which of the entries' results to use.
        old: The entry to compare with.
        new: The entry in question.

    Returns:
        The regression, with a paired 95% interval that includes the seeds' noise. It is None if either
        entry lacks the test, or the statistic is undefined.
    """
    sides = [[Sample.of(result.rows) for result in entry.seed_results(test)] for entry in (old, new)]
    if not all(sides):
        return None
    before, after = (seed_means([statistic], side)[0] for side in sides)
    return worsening(before, after, ideal) if before and after else None


def regression_in(column: Column, old: Entry, new: Entry) -> Difference | None:
    """Return the `regression` in a column's metric, or None if its task is not installed here."""
    metric = metrics_by_name(column.test).get(column.metric)
    return regression(metric.compute, metric.ideal, column.test, old, new) if metric else None
