"""Average the results that several training seeds of one recipe got on the same test."""

import dataclasses
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from biasbench.rescoring import known_task
from biasbench.results.model import Estimate, Result
from biasbench.stats.sample import Sample
from biasbench.stats.seeds import seed_means
from biasbench.tasks.base import Metric


@dataclass(frozen=True, kw_only=True)
class MeanOverSeeds(Estimate):
    """A metric's mean over seeds. Its interval includes the noise of both the test items and the seeds."""

    seeds: Sequence[Estimate]
    """Each seed's own estimate."""
    spread: float | None
    """The standard deviation over seeds."""

    @property
    def near_chance(self) -> bool:
        """Whether any one of the seeds is near chance."""
        return any(seed.near_chance for seed in self.seeds)


def metrics_by_name(result: Result) -> dict[str, Metric]:
    """Look up the definitions of a result's metrics, which are needed to resample its rows.

    Returns:
        The task's metrics by name. The dictionary is empty if the task is not installed here, or if
        the result was stored by another version of the task.
    """
    task = known_task(result.family)
    if task is None or task.version != result.task_version:
        return {}
    fixed = {metric.name: metric for metric in task.metrics}
    if result.metrics.keys() <= fixed.keys():  # Reading the rows is slow, and most tasks do not need it.
        return fixed
    return fixed | {metric.name: metric for metric in task.more_metrics(Sample.of(result.rows))}


def _clip_to_possible_values(metric: Metric, low: float, high: float) -> tuple[float, float]:
    """Adding the seeds' noise can take a percentage outside 0 to 100, or an absolute value below 0."""
    if metric.ideal in {50, 100}:
        return max(low, 0), min(high, 100)
    return (max(low, 0) if metric.ideal == 0 and not metric.signed else low), high


def _intervals(seeds: Sequence[Result]) -> dict[str, tuple[float, float]]:
    known = metrics_by_name(seeds[0])
    shared = [name for name in known if all(name in seed.metrics for seed in seeds)]
    metrics = [known[name] for name in shared if seeds[0].metrics[name].low is not None]
    means = seed_means([metric.compute for metric in metrics], [Sample.of(seed.rows) for seed in seeds])
    intervals = {}
    for metric, mean in zip(metrics, means, strict=True):
        low, high = mean.interval if mean else (None, None)
        if low is not None and high is not None:
            intervals[metric.name] = _clip_to_possible_values(metric, low, high)
    return intervals


def _mean(values: Sequence[float | None]) -> float | None:
    """The mean is undefined if any of the values is."""
    defined = [value for value in values if value is not None]
    return statistics.fmean(defined) if len(defined) == len(values) else None


def mean_result(seeds: Sequence[Result]) -> Result:
    """Combine several seeds' results into one.

    Args:
        seeds: One result for each seed, all with the same signature.

    Returns:
        A result whose metrics are `MeanOverSeeds` and whose group figures are means. Stored rows cannot be
        averaged, so it has the first seed's rows. A single result is returned unchanged.
    """
    first = seeds[0]
    if len(seeds) == 1:
        return first
    intervals = _intervals(seeds)
    metrics = {}
    for name in first.metrics:
        if all(name in seed.metrics for seed in seeds):
            each = [seed.metrics[name] for seed in seeds]
            mean = _mean([estimate.value for estimate in each])
            spread = None if mean is None else statistics.stdev(estimate.value or 0 for estimate in each)
            low, high = intervals.get(name, (None, None))
            together = dataclasses.replace(each[0], value=mean, low=low, high=high)
            metrics[name] = MeanOverSeeds(**dataclasses.asdict(together), seeds=each, spread=spread)
    groups = {group: _mean([seed.groups.get(group) for seed in seeds]) for group in first.groups}
    notes = list(dict.fromkeys(note for seed in seeds for note in seed.notes))
    return dataclasses.replace(first, metrics=metrics, groups=groups, notes=notes)
