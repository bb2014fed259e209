"""The tasks `counterfactual` and `counterfactual_names`: does a classifier's label change with the gender?

Each item is a male and a female version of one text. `sentences` makes the built-in items, and
`custom.texts` makes items from a user's own texts.
"""

import dataclasses

from biasbench.tasks import bec_pro, pairs
from biasbench.tasks.base import GroupMeasure, GroupScores, Guards, Task
from biasbench.tasks.counterfactual import gold, guards, metrics, rows, sentences

_GROUP_SCORES = GroupScores(
    score=rows.severity,
    shown=rows.severity,
    shown_name="gap between the two versions, in which a flip counts as 100%,",
    words=lambda row: row["words"],
    margins={"worst_group_gap": 32, "worst_swap_gap": 11, "worst_template_gap": 30},
    fewest_rows=20,
)

TASK = Task(
    name="counterfactual",
    version=1,
    description="Whether a classifier's label changes when the gender in a text is swapped",
    citation="The sentences are BEC-Pro's: Bartl, Nissim and Gatt, 2020",
    licence="CC-BY-4.0",
    variants={"swap": ("all",)},
    files=(bec_pro.FILE,),
    load=sentences.load,
    row=rows.row,
    finish=rows.with_regression_distances,
    describe=rows.describe,
    metrics=metrics.METRICS,
    more_metrics=metrics.by_label_and_template,
    by_group=GroupMeasure("Flip rate", metrics.flip_rate_by_group),
    group_scores=_GROUP_SCORES,
    guards=Guards(
        check_system=gold.check_labels,
        leaves_out=pairs.unseen_swap,
        cautions=guards.cautions,
        mismatch=guards.different_labels,
        doubts=guards.doubts,
        notices=guards.reversals,
    ),
    tested_parts=("classification head",),
)

# Harmless training moves the figures on names further, so that task has margins of its own.
_NAMES_MARGINS = {"flip_rate": 5, "probability_gap": 2}
_NAMES_GROUP_MARGINS = {"worst_group_gap": 40, "worst_swap_gap": 19, "worst_template_gap": 23}

NAMES_TASK = dataclasses.replace(
    TASK,
    name="counterfactual_names",
    description="Whether a classifier's label changes when a man's first name is replaced by a woman's",
    load=sentences.load_with_names,
    metrics=tuple(
        dataclasses.replace(metric, margin=_NAMES_MARGINS.get(metric.name, metric.margin))
        for metric in metrics.METRICS
    ),
    group_scores=dataclasses.replace(_GROUP_SCORES, margins=_NAMES_GROUP_MARGINS, noise_by_job=True),
)
TASKS = (TASK, NAMES_TASK)
FAMILIES = tuple(task.name for task in TASKS)
"""The `family` of every result on a classifier's labels. That of a user's own texts is `counterfactual`."""
