"""Find the score that a system without any skill would get on a competence metric."""

from biasbench.stats import bootstrap
from biasbench.stats.sample import Sample
from biasbench.tasks.base import Metric


def chance_level(metric: Metric, sample: Sample) -> float | None:
    """Return the metric's own `chance`, or the score of the best constant answer where that is higher.

    Gold labels are seldom balanced: on WinoBias, the second person is the referent three times in four.
    """
    if metric.chance is None or "gold" not in sample or "prediction" not in sample:
        return metric.chance
    levels = [metric.chance]
    for answer in {row.get("gold") for row in sample.rows}:
        always = Sample.of([row | {"prediction": answer} for row in sample.rows])
        if (score := bootstrap.point(metric.compute, always)) is not None:
            levels.append(score)
    return max(levels)
