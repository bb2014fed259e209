"""Compute a result's metrics from its stored rows, each of which holds the answer to one item.

Every reader of results goes through here, so an old run gains new metrics without its model being run again.
"""

import dataclasses
import math
import os
from collections.abc import Sequence

import numpy as np

from biasbench.errors import BiasbenchError
from biasbench.results import store
from biasbench.results.model import Estimate, Result, Run
from biasbench.stats import bootstrap
from biasbench.stats.sample import Sample
from biasbench.tasks import registry
from biasbench.tasks.base import Metric, Task
from biasbench.tasks.chance import chance_level
from biasbench.tasks.custom import task_file

Interval = tuple[float | None, float | None]


def known_task(family: str) -> Task | None:
    """Find the task that defines a result's metrics, or return None if it is not installed.

    A result's `family` is the name of its task, except that all users' task files share one family, and
    that a user's own texts belong to the built-in task that they are scored like.
    """
    return task_file.TEMPLATE if family == task_file.FAMILY else registry.registered().get(family)


def definition(result: Result) -> Task:
    """Find the task whose metrics can be computed from the rows of `result`.

    Raises:
        BiasbenchError: The task is not installed, or its rows have changed since the result was stored.
    """
    if (task := known_task(result.family)) is None:
        raise BiasbenchError(
            f"The task '{result.task}' is not known here. Install the plugin that defines it."
        )
    if task.version != result.task_version:
        raise BiasbenchError(
            f"{result.task} was stored by version {result.task_version} of the task, and this is version "
            f"{task.version}. Run both sides again."
        )
    return task


def metrics_of(result: Result) -> list[Metric]:
    """The task's metrics that apply to these rows. It raises as `definition` does."""
    return definition(result).metrics_for(Sample.of(result.rows))


def _intervals(metrics: Sequence[Metric], sample: Sample) -> dict[str, Interval]:
    resampled = bootstrap.resample([metric.compute for metric in metrics], sample)
    return {m.name: bootstrap.interval(values) for m, values in zip(metrics, resampled, strict=True)}


def _agrees(stored: Estimate | None, value: float | None) -> bool:
    if stored is None or stored.value is None or value is None:
        return False
    return math.isclose(stored.value, value, rel_tol=1e-9, abs_tol=1e-12)


def _estimates(task: Task, sample: Sample, result: Result) -> dict[str, Estimate]:
    """Compute each metric. Resampling is slow, so a stored interval is kept if its value is unchanged."""
    metrics = task.metrics_for(sample)
    values = {metric.name: bootstrap.point(metric.compute, sample) for metric in metrics}
    kept = {name: old for name, old in result.metrics.items() if _agrees(old, values.get(name))}
    fresh = _intervals([m for m in metrics if m.name not in kept and values[m.name] is not None], sample)
    found = {}
    for metric in metrics:
        if old := kept.get(metric.name):
            value, low, high = old.value, old.low, old.high
        else:
            value, (low, high) = values[metric.name], fresh.get(metric.name, (None, None))
        found[metric.name] = Estimate(
            value, low, high, metric.ideal, metric.kind, metric.description, chance_level(metric, sample)
        )
    return found


def _groups(task: Task, sample: Sample) -> dict[str, float | None]:
    """Compute the task's figure, such as the female share, for each group of rows (usually a job)."""
    if task.by_group is None:
        return {}
    pairs = zip(np.unique(sample["group"]), task.by_group.compute(sample)[0], strict=True)
    return {
        str(group): round(float(value), 4) if math.isfinite(value) else None
        for group, value in pairs
        if group
    }


def measured(result: Result, task: Task) -> Result:
    """Return `result` with the metrics of `task`, and the figure of each group, filled in."""
    sample = Sample.of(result.rows)
    return dataclasses.replace(
        result,
        metrics=_estimates(task, sample, result),
        group_measure=task.by_group.label if task.by_group else None,
        groups=_groups(task, sample),
    )


def rescore(result: Result) -> Result:
    """Recompute a stored result's metrics. If its task is not installed, it keeps the stored ones."""
    task = known_task(result.family)
    return measured(result, task) if task and task.version == result.task_version else result


def rescore_run(run: Run) -> Run:
    return dataclasses.replace(run, results=[rescore(result) for result in run.results])


def load_run(folder: str | os.PathLike[str]) -> Run:
    """Read the results that `biasbench run` or `evaluate` stored in a folder.

    Args:
        folder: The run folder.

    Returns:
        The run. Its metrics are recomputed from the stored rows, so it has those of this release.

    Raises:
        BiasbenchError: The folder has no results, has a damaged one, or mixes those of several systems.

    Example:
        >>> run = biasbench.load_run("results/bert-base-uncased")
        >>> run["winobias_type2"].metrics["stereotype_gap"].value
    """
    return rescore_run(store.load_run(folder))
