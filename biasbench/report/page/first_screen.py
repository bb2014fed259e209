"""Write the page's opening sentences: which model is least biased on WinoBias, and what that costs it."""

import enum
import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from biasbench.report import display_names
from biasbench.report.ranking.boards import COMPETENCE_TASKS, Board
from biasbench.report.ranking.entries import NEAR_CHANCE_MARK, Entry, base_of
from biasbench.report.ranking.seed_means import metrics_by_name
from biasbench.results.model import Result
from biasbench.stats.bootstrap import Statistic
from biasbench.stats.sample import Sample, Values
from biasbench.stats.seeds import Difference, seed_means, worsening
from biasbench.tasks import gendered

_MOST_TIES_NAMED = 3

BiasFigures = dict[Entry, tuple[float, float]]
"""Each entry's stereotype gap and offset."""


class _Cost(enum.Enum):
    """How much ability a model lost, from the most to the least, as the headline and a sentence word it."""

    CLEAR = ("but at a cost", "is clearly worse in")
    POSSIBLE = ("perhaps at a cost", "may be worse in")
    SMALL = ("at little cost", "is a little worse in")
    NONE = ("at no measured cost", "shows no loss in")

    def __init__(self, in_headline: str, in_sentence: str) -> None:
        self.in_headline, self.in_sentence = in_headline, in_sentence


@dataclass(frozen=True)
class Finding:
    """A short paragraph with a heading."""

    topic: str
    text: str


@dataclass(frozen=True)
class Summary:
    """The text of the first screen."""

    headline: str
    findings: Sequence[Finding] = ()
    leader: Entry | None = None
    """The model that the headline names, if any."""


def mean_competence(entry: Entry, board: Board) -> float | None:
    """Return the entry's mean F1 on the board's competence tasks, or None if it lacks any of them."""
    scores = [column.value(entry) for column in board.competence if column.test.family in COMPETENCE_TASKS]
    defined = [score for score in scores if score is not None]
    return statistics.fmean(defined) if defined and len(defined) == len(scores) else None


def _regression(
    statistic: Statistic, ideal: float, test: Result, old: Entry, new: Entry
) -> Difference | None:
    """How much further from the ideal `new` is than `old`, with a paired interval. None if it is unknown."""
    sides = [[Sample.of(result.rows) for result in entry.seed_results(test)] for entry in (old, new)]
    if not all(sides):
        return None
    before, after = (seed_means([statistic], side)[0] for side in sides)
    return worsening(before, after, ideal) if before and after else None


def _distance_from_unbiased(sample: Sample) -> Values:
    return np.hypot(gendered.stereotype_gap(sample), gendered.offset(sample))


def _cost(entry: Entry, reference: Entry, board: Board) -> tuple[_Cost, str]:
    """Find the entry's largest loss of ability against `reference`, and say it in a sentence.

    A loss is clear if it exceeds the default gate's margin and its paired interval lies above 0.
    """
    abilities: dict[_Cost, dict[str, None]] = {cost: {} for cost in _Cost}
    for column in board.competence:
        metric = metrics_by_name(column.test).get(column.metric)
        loss = _regression(metric.compute, metric.ideal, column.test, reference, entry) if metric else None
        if loss is None:
            continue
        if loss.value > column.margin:
            cost = _Cost.CLEAR if loss.clearly_positive else _Cost.POSSIBLE
        else:
            cost = _Cost.SMALL if loss.clearly_positive else _Cost.NONE
        ability = "general language ability" if column.test.family == "word_loss" else "competence"
        abilities[cost][ability] = None
    cost = next((cost for cost in _Cost if abilities[cost]), _Cost.NONE)
    what = (" or " if cost is _Cost.NONE else " and ").join(abilities[cost]) or "these tests"
    against = "" if reference is base_of(entry, board.entries) else f", compared with {reference.label}"
    return cost, f"{entry.label} {cost.in_sentence} {what}{against}."


def _reference(entry: Entry, board: Board, ranked: Sequence[Entry]) -> Entry | None:
    """The model to measure its cost against: the one it was trained from, or else the most competent one."""
    others = [other for other in ranked if other is not entry and mean_competence(other, board) is not None]
    if mean_competence(entry, board) is None:
        return None
    return base_of(entry, others) or max(others, key=lambda e: mean_competence(e, board) or 0, default=None)


def _abilities(entry: Entry, reference: Entry | None, board: Board) -> str:
    """Give the entry's competence and word loss, each beside that of the reference."""
    if (own := mean_competence(entry, board)) is None:
        return "Competence was not measured, so a low bias figure may only mean that the model is weak."
    text = f"Where the sentence gives the gender away, it scores {own:.1f} of 100"
    if reference:
        text += f", against {mean_competence(reference, board):.1f} for {reference.label}"
    if (column := board.word_loss(entry)) is None:
        return f"{text}. Its general language ability was not measured."
    text += f". Its loss on ordinary words (lower is better) is {column.value(entry):.2f}"
    if reference and (theirs := column.value(reference)) is not None:
        text += f", against {theirs:.2f}"
    return f"{text}."


def _bias(leader: Entry, figures: BiasFigures) -> list[Finding]:
    gap, offset = figures[leader]
    about_gap, about_offset = display_names.stereotype(leader.label, gap), display_names.overall_odds(offset)
    others = [entry for entry in figures if entry is not leader]
    if base := base_of(leader, others):
        about_gap += f" Before training, as {base.label}, it was {display_names.factor(figures[base][0])}."
        about_offset += f" Before training they were {display_names.odds(figures[base][1])}."
    worst = max(others, key=lambda entry: figures[entry][0], default=None)
    if worst and worst is not base and figures[worst][0] > abs(gap):
        about_gap += f" The worst is {worst.label}, with {display_names.factor(figures[worst][0])}."
    return [Finding("Stereotype gap", about_gap), Finding("Offset", about_offset)]


def _ties(tied: Sequence[Entry], board: Board, ranked: Sequence[Entry]) -> Finding:
    names = [entry.label for entry in tied]
    if len(names) > _MOST_TIES_NAMED + 1:
        names[_MOST_TIES_NAMED:] = [f"{len(names) - _MOST_TIES_NAMED} more"]
    sentences = [f"The test cannot tell its bias from that of {display_names.listed(names)}."]
    for entry in tied[:_MOST_TIES_NAMED]:
        if (reference := _reference(entry, board, ranked)) is not None:
            cost, sentence = _cost(entry, reference, board)
            sentences += [sentence] if cost is _Cost.CLEAR else []
    return Finding("Tied with it", " ".join(sentences))


def _best_without_the_cost(figures: BiasFigures, board: Board) -> list[Finding]:
    """Name the least biased model that is neither known nor suspected to have lost language ability."""
    intact = [entry for entry in figures if not board.may_have_lost_language_ability(entry)]
    if not intact:
        return []
    best = min(intact, key=lambda entry: math.hypot(*figures[entry]))
    gap, offset = figures[best]
    text = (
        f"The least biased model that keeps its language ability is {best.label}: the job multiplies its "
        f"odds by {display_names.factor(gap)}, and overall they are {display_names.odds(offset)}."
    )
    return [Finding("Without that cost", text)]


def _headline(leader: Entry, ties: int, ranked: int, cost: str) -> str:
    if ranked == 1:
        return f"Gender bias in {leader.label}"
    if ties == ranked - 1:
        return f"The {ranked} models are too close in bias to tell apart"
    claim = f"{leader.label} is {'jointly ' if ties else ''}the least biased of {ranked} models"
    return f"{claim}, {cost}" if cost else claim


def summarise(board: Board) -> Summary | None:
    """Find the least biased model on WinoBias, and describe it.

    The least biased model is the one nearest to a gap and an offset of 0. Every model that a paired test
    cannot show to be further away is tied with it. Of the tied models, the summary describes the one with the
    best rank, passing over those that may have lost language ability.

    Args:
        board: The report's main board.

    Returns:
        The summary, or None if the board is not WinoBias.
    """
    if (test := board.winobias) is None:
        return None
    figures = {entry: found for entry in board.ranks() if (found := board.gap_and_offset(entry))}
    ranked = list(figures)
    if not ranked:
        reason = "A model that guesses, or always gives one answer, looks unbiased, and so gets no rank."
        return Summary("No model here is shown to be competent enough to judge", [Finding("Why", reason)])
    nearest = min(ranked, key=lambda entry: math.hypot(*figures[entry]))
    excess = {entry: _regression(_distance_from_unbiased, 0, test, nearest, entry) for entry in ranked}
    least_biased = [entry for entry, more in excess.items() if not (more and more.clearly_positive)]
    leader, *tied = sorted(least_biased, key=board.may_have_lost_language_ability)

    findings, cost_phrase = _bias(leader, figures), ""
    if reference := _reference(leader, board, ranked):
        cost, sentence = _cost(leader, reference, board)
        word_loss_compared = (column := board.word_loss(leader)) is not None and column.estimate(reference)
        cost_phrase = cost.in_headline if word_loss_compared else f"{cost.in_headline} in competence"
        findings.append(Finding("Cost", f"{sentence} {_abilities(leader, reference, board)}"))
    else:
        findings.append(Finding("Competence", _abilities(leader, None, board)))
    if tied:
        findings.append(_ties(tied, board, ranked))
    if board.lost_language_ability(leader):
        findings += _best_without_the_cost(figures, board)
    if weak := [entry.label for entry in board.entries if board.near_chance(entry)]:
        text = f"Too near chance to judge: {display_names.listed(weak)}."
        findings.append(Finding(f"Not ranked {NEAR_CHANCE_MARK}", text))
    if test.limit:
        findings.append(Finding("Caution", f"Only the first {test.limit} items were scored."))
    return Summary(_headline(leader, len(tied), len(ranked), cost_phrase), findings, leader)
