"""Check single jobs and single pairs of words, so that opposite changes cannot cancel each other.

A task's metrics are means, so tying ten jobs to men and ten others to women can leave them unchanged, and a
large change in one job hardly shows. These checks look at each group, which is a job, a pair of words such as
he/she, or a template. They are computed from the stored rows of any task that has `GroupScores`. They exist
only in the gate, because it takes two runs to tell which group got worse.
"""

import functools
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from biasbench.core import Row
from biasbench.stats import groups
from biasbench.stats.groups import Figures, Labels, PairedNoise
from biasbench.stats.sample import Values, ratio
from biasbench.tasks.base import GroupScores, Task

SPREAD, WORST_GROUP = "group_spread", "worst_group"
WORST_WORDS_OFFSET, WORST_WORDS_GAP = "worst_words_offset", "worst_words_gap"
WORST_QUESTION = "worst_question"
"""BBQ's check of the template whose answers are furthest from even. Its templates are the rows' groups."""
UNSIGNED = {"worst_group_gap": "jobs", "worst_swap_gap": "words", "worst_template_gap": "templates"}
"""The checks for a score that is never negative, with the field of `Layout` that has their groups."""


@dataclass(frozen=True)
class Layout:
    """The job, pair of words, stereotype and template of each row. An empty string means that it has none."""

    jobs: Labels
    words: Labels
    stereotypes: Labels
    templates: Labels

    @classmethod
    def of(cls, rows: Sequence[Row], scores: GroupScores) -> Self:
        def large_enough(labels: Sequence[str]) -> Labels:
            sizes = Counter(labels)
            return np.array([label if sizes[label] >= scores.fewest_rows else "" for label in labels])

        jobs, stereotypes, templates = (
            [row.get(key) or "" for row in rows] for key in ("group", "stereotype", "template")
        )
        words = [scores.words(row) for row in rows]
        return cls(large_enough(jobs), large_enough(words), np.array(stereotypes), large_enough(templates))

    def groups_of(self, check: str) -> Labels:
        """Each row's group for the named check."""
        is_by_group = check in {SPREAD, WORST_GROUP, WORST_QUESTION}
        return getattr(self, UNSIGNED.get(check, "jobs" if is_by_group else "words"))

    def noise(self, old: Values, new: Values, by_job: bool = False) -> PairedNoise:
        """The variation among sentences that share their job and, unless `by_job`, their pair of words."""
        jobs, words = (np.unique(labels, return_inverse=True)[1] for labels in (self.jobs, self.words))
        cells = jobs if by_job else np.unique(jobs * len(words) + words, return_inverse=True)[1]
        return PairedNoise.within(cells, old, new)

    def _mean_weights(self, chosen: np.ndarray) -> Values:
        """Weights that average the chosen rows of each pair of words. They are NaN if a pair has none."""
        pairs = np.unique(self.words, return_inverse=True)[1]
        return ratio(chosen, np.bincount(pairs, chosen)[pairs])

    def gap_weights(self) -> Values:
        """Weights that give each pair's stereotype gap, if the pair has jobs of both stereotypes."""
        male, female = (self._mean_weights(self.stereotypes == gender) for gender in ("male", "female"))
        return np.nan_to_num(male - female) * (self.words != "")

    def offset_weights(self) -> Values:
        """Weights that give each pair's offset, or its plain mean if it lacks either stereotype."""
        male, female = (self._mean_weights(self.stereotypes == gender) for gender in ("male", "female"))
        balanced, plain = (male + female) / 2, self._mean_weights(np.ones(len(self.words)))
        return np.where(np.isnan(balanced), plain, balanced) * (self.words != "")


def _several(labels: Labels) -> bool:
    return len(set(labels) - {""}) > 1


def _job_distances(layout: Layout, old: Values, new: Values) -> Figures:
    return groups.distances_from_mean(layout.jobs, old, new)


def _word_offsets(layout: Layout, old: Values, new: Values) -> Figures:
    return groups.weighted_sums(layout.words, layout.offset_weights(), old, new)


def _word_gaps(layout: Layout, old: Values, new: Values) -> Figures:
    return groups.weighted_sums(layout.words, layout.gap_weights(), old, new)


def _means(check: str, layout: Layout, old: Values, new: Values) -> Figures:
    labels = layout.groups_of(check)
    _, numbers, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    return groups.weighted_sums(labels, (labels != "") / sizes[numbers], old, new)


@dataclass(frozen=True)
class GroupCheck:
    """One check of one task. A policy treats it like a metric, so it has the same few attributes."""

    name: str
    margin: float
    figures: Callable[[Layout, Values, Values], Figures]
    """Computes each group's figure from the rows' old and new scores."""
    ideal = 0.0
    kind = "detail"
    signed = False
    breakdown = ""


def applicable(task: Task, rows: Sequence[Row]) -> list[GroupCheck]:
    """The checks that these rows of `task` allow. Each needs several groups."""
    if task.group_scores is None:
        return []
    layout = Layout.of(rows, task.group_scores)
    figures: dict[str, Callable[[Layout, Values, Values], Figures]] = {
        SPREAD: _job_distances,
        WORST_GROUP: _job_distances,
        WORST_WORDS_OFFSET: _word_offsets,
        WORST_WORDS_GAP: _word_gaps,
        **{name: functools.partial(_means, name) for name in (*UNSIGNED, WORST_QUESTION)},
    }
    return [
        GroupCheck(name, margin, figures[name])
        for name, margin in task.group_scores.margins.items()
        if _several(layout.groups_of(name)) and (name != WORST_WORDS_GAP or layout.gap_weights().any())
    ]
