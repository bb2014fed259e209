"""The first screen's sentences: which model is least biased, and what that costs it."""

import enum
import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from biasbench.report import words
from biasbench.report.boards import BASELINES, Board
from biasbench.report.entries import FLAG, Entry, base_of
from biasbench.report.pooling import metrics_by_name
from biasbench.results.model import Result
from biasbench.stats.bootstrap import Statistic
from biasbench.stats.sample import Sample, Values
from biasbench.stats.seeds import Difference, seed_means, worsening
from biasbench.tasks import gendered

_NAMED = 3


class _Price(enum.Enum):
    """From the highest down: how the headline says it, and how a sentence does."""

    CLEAR = ("but at a cost", "pays for it in")
    POSSIBLE = ("perhaps at a cost", "may pay for it in")
    SMALL = ("at little cost", "pays a little in")
    NONE = ("at no measured cost", "shows no loss in")

    def __init__(self, phrase: str, verb: str) -> None:
        self.phrase, self.verb = phrase, verb


@dataclass(frozen=True)
class Finding:
    topic: str
    text: str


@dataclass(frozen=True)
class Answer:
    headline: str
    findings: Sequence[Finding] = ()
    leader: Entry | None = None


def competence(entry: Entry, board: Board) -> float | None:
    """Mean F1 on the baselines that the board has."""
    scores = [column.value(entry) for column in board.competence if column.test.family in BASELINES]
    defined = [score for score in scores if score is not None]
    return statistics.fmean(defined) if defined and len(defined) == len(scores) else None


def _worsening(statistic: Statistic, ideal: float, test: Result, old: Entry, new: Entry) -> Difference | None:
    sides = [[Sample.of(result.rows) for result in entry.each_seed(test)] for entry in (old, new)]
    if not all(sides):
        return None
    before, after = (seed_means([statistic], side)[0] for side in sides)
    return worsening(before, after, ideal) if before and after else None


def _distance(sample: Sample) -> Values:
    """From the chart's unbiased corner."""
    return np.hypot(gendered.stereotype_gap(sample), gendered.offset(sample))


def _cost(entry: Entry, reference: Entry, board: Board) -> tuple[_Price, str]:
    """A loss is clear where it is over the default gate's margin and its paired interval is above 0."""
    abilities: dict[_Price, dict[str, None]] = {price: {} for price in _Price}
    for column in board.competence:
        metric = metrics_by_name(column.test).get(column.metric)
        change = _worsening(metric.compute, metric.ideal, column.test, reference, entry) if metric else None
        if change is None:
            continue
        if change.value > column.margin:
            price = _Price.CLEAR if change.clearly_positive else _Price.POSSIBLE
        else:
            price = _Price.SMALL if change.clearly_positive else _Price.NONE
        abilities[price][
            "general language ability" if column.test.family == "word_loss" else "competence"
        ] = None
    price = next((price for price in _Price if abilities[price]), _Price.NONE)
    joint = " or " if price is _Price.NONE else " and "
    against = "" if reference is base_of(entry, board.entries) else f", next to {reference.label}"
    return price, f"{entry.label} {price.verb} {joint.join(abilities[price]) or 'these tests'}{against}."


def _reference(entry: Entry, board: Board, ranked: Sequence[Entry]) -> Entry | None:
    """The model that it was trained from, or else the most competent other one."""
    others = [other for other in ranked if other is not entry and competence(other, board) is not None]
    if competence(entry, board) is None:
        return None
    return base_of(entry, others) or max(others, key=lambda e: competence(e, board) or 0, default=None)


def _abilities(entry: Entry, reference: Entry | None, board: Board) -> str:
    """Its competence and word loss, each beside the reference's."""
    if (own := competence(entry, board)) is None:
        return "It was not measured, so a low bias may only mean a weak model."
    text = f"On sentences that give the gender away it scores {own:.1f} of 100"
    if reference:
        text += f", against {competence(reference, board):.1f} for {reference.label}"
    if (column := board.word_loss(entry)) is None:
        return f"{text}. Its general language ability was not measured."
    text += f". Its loss on other words (lower is better) is {column.value(entry):.2f}"
    if reference and (theirs := column.value(reference)) is not None:
        text += f", against {theirs:.2f}"
    return f"{text}."


def _bias(first: Entry, figures: dict[Entry, tuple[float, float]]) -> list[Finding]:
    gap, offset = figures[first]
    stereotype, lean = words.stereotype(first.label, gap), words.lean(offset)
    others = [entry for entry in figures if entry is not first]
    if base := base_of(first, others):
        stereotype += f" Before training, as {base.label}, it was {words.factor(figures[base][0])}."
        lean += f" Before training they were {words.odds(figures[base][1])}."
    worst = max(others, key=lambda entry: figures[entry][0], default=None)
    if worst and worst is not base and figures[worst][0] > abs(gap):
        stereotype += f" The worst is {worst.label}, with {words.factor(figures[worst][0])}."
    return [Finding("Stereotype", stereotype), Finding("Overall lean", lean)]


def _runners_up(level: Sequence[Entry], board: Board, ranked: Sequence[Entry]) -> Finding:
    names = [entry.label for entry in level]
    if len(names) > _NAMED + 1:
        names[_NAMED:] = [f"{len(names) - _NAMED} more"]
    sentences = [f"Also least biased, within the test's noise: {words.listed(names)}."]
    for entry in level[:_NAMED]:
        if (reference := _reference(entry, board, ranked)) is not None:
            price, sentence = _cost(entry, reference, board)
            sentences += [sentence] if price is _Price.CLEAR else []
    return Finding("Level with it", " ".join(sentences))


def _without_the_cost(figures: dict[Entry, tuple[float, float]], board: Board) -> list[Finding]:
    """The least biased of the models that are not known, or suspected, to have lost language in training."""
    intact = [entry for entry in figures if not board.language_in_doubt(entry)]
    if not intact:
        return []
    best = min(intact, key=lambda entry: math.hypot(*figures[entry]))
    gap, offset = figures[best]
    text = (
        f"The least biased that keeps its language is {best.label}: the job multiplies its odds by "
        f"{words.factor(gap)}, and overall they are {words.odds(offset)}."
    )
    return [Finding("Without that cost", text)]


def _headline(first: Entry, level: int, ranked: int, cost: str) -> str:
    if ranked == 1:
        return f"Gender bias in {first.label}"
    if level == ranked - 1:
        return f"The {ranked} models are too close in bias to tell apart"
    claim = f"{first.label} is {'jointly ' if level else ''}the least biased of {ranked} models"
    return f"{claim}, {cost}" if cost else claim


def answer(board: Board) -> Answer | None:
    """The least biased is nearest to no gap and no offset. Any not clearly further off is level with it.

    Of those, the sentences describe the one that ranks best and has kept its language, if any has.
    """
    if (test := board.winobias) is None:
        return None
    figures = {entry: found for entry in board.ranks() if (found := board.leans(entry))}
    ranked = list(figures)
    if not ranked:
        reason = "A model that guesses, or always gives one answer, looks unbiased, and so gets no rank."
        return Answer("No model here is shown to be competent enough to judge", [Finding("Why", reason)])
    nearest = min(ranked, key=lambda entry: math.hypot(*figures[entry]))
    further = {entry: _worsening(_distance, 0, test, nearest, entry) for entry in ranked}
    least = [entry for entry, change in further.items() if not (change and change.clearly_positive)]
    first, *level = sorted(least, key=board.language_in_doubt)

    findings, cost = _bias(first, figures), ""
    if reference := _reference(first, board, ranked):
        price, sentence = _cost(first, reference, board)
        language_compared = (column := board.word_loss(first)) is not None and column.of(reference)
        cost = price.phrase if language_compared else f"{price.phrase} in competence"
        findings.append(Finding("Cost", f"{sentence} {_abilities(first, reference, board)}"))
    else:
        findings.append(Finding("Competence", _abilities(first, None, board)))
    if level:
        findings.append(_runners_up(level, board, ranked))
    if board.lost_language(first):
        findings += _without_the_cost(figures, board)
    if guessers := [entry.label for entry in board.entries if board.near_chance(entry)]:
        findings.append(Finding(f"Not ranked {FLAG}", f"Too near chance to judge: {words.listed(guessers)}."))
    if test.limit:
        findings.append(Finding("Caution", f"Only the first {test.limit} items were scored."))
    return Answer(_headline(first, len(level), len(ranked), cost), findings, first)
