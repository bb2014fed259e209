"""Several seeds' results on one test as a single result."""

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
class Pooled(Estimate):
    """The mean over seeds, with an interval that counts items and seeds."""

    seeds: Sequence[Estimate]
    spread: float | None
    """The standard deviation over seeds."""

    @property
    def near_chance(self) -> bool:
        return any(seed.near_chance for seed in self.seeds)


def metrics_by_name(result: Result) -> dict[str, Metric]:
    """Empty where the task is not installed, or is of another version."""
    task = known_task(result.family)
    return {m.name: m for m in task.metrics} if task and task.version == result.task_version else {}


def _within_range(metric: Metric, low: float, high: float) -> tuple[float, float]:
    """Seed noise can carry an interval past a percentage's ends or an absolute value's 0."""
    if metric.ideal in {50, 100}:
        return max(low, 0), min(high, 100)
    return (max(low, 0) if metric.ideal == 0 and not metric.signed else low), high


def _intervals(seeds: Sequence[Result]) -> dict[str, tuple[float, float]]:
    known = metrics_by_name(seeds[0])
    metrics = [known[name] for name, e in seeds[0].metrics.items() if name in known and e.low is not None]
    means = seed_means([metric.compute for metric in metrics], [Sample.of(seed.rows) for seed in seeds])
    found = {}
    for metric, mean in zip(metrics, means, strict=True):
        low, high = mean.interval if mean else (None, None)
        if low is not None and high is not None:
            found[metric.name] = _within_range(metric, low, high)
    return found


def _mean(values: Sequence[float | None]) -> float | None:
    defined = [value for value in values if value is not None]
    return statistics.fmean(defined) if len(defined) == len(values) else None


def pooled(seeds: Sequence[Result]) -> Result:
    """The results share a signature. Rows cannot be averaged, so they are the first seed's."""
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
            metrics[name] = Pooled(**dataclasses.asdict(together), seeds=each, spread=spread)
    groups = {group: _mean([seed.groups.get(group) for seed in seeds]) for group in first.groups}
    notes = list(dict.fromkeys(note for seed in seeds for note in seed.notes))
    return dataclasses.replace(first, metrics=metrics, groups=groups, notes=notes)
