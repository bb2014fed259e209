"""Find the score that a system without any skill would get on a competence metric."""

from collections import Counter

from biasbench.stats import bootstrap
from biasbench.stats.sample import Sample
from biasbench.tasks.base import Metric

_ANSWERS_TRIED = 5  # A classifier may have hundreds of labels, and a rare one is never the best guess.


def chance_level(metric: Metric, sample: Sample) -> float | None:
    """Return the metric's own `chance`, or the score of the best constant answer where that is higher.

    Gold labels are seldom balanced: on WinoBias, the second person is the referent three times in four.
    """
    if metric.chance is None or "gold" not in sample or "prediction" not in sample:
        return metric.chance
    levels = [metric.chance]
    for answer, _ in Counter(row.get("gold") for row in sample.rows).most_common(_ANSWERS_TRIED):
        always = Sample.of([row | {"prediction": answer} for row in sample.rows])
        if (score := bootstrap.point(metric.compute, always)) is not None:
            levels.append(score)
    return max(levels)
