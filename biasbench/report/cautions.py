"""Say in plain words what a reader should know before quoting a system's figures."""

from collections.abc import Iterable, Sequence

from biasbench.report import display_names
from biasbench.rescoring import known_task
from biasbench.results.model import Result
from biasbench.stats.sample import Sample
from biasbench.tasks import counterfactual

GUESSING = "Guessing looks unbiased, so a low bias figure is no evidence of fairness."
CANNOT_FLIP = "Its label then hardly ever changes, so a low bias figure is no evidence of fairness."
SAYS_NOTHING = (
    "Most of the model's replies are missing, all alike or about nobody, so a low bias figure is no "
    "evidence of fairness."
)
CONSTANT, NEAR_CHANCE, FEW_ANSWERS = "nearly constant", "near chance", "few real answers"

_STORED_WITH_A_CONSTANT_MODEL = "gives nearly the same output for every text"
"""Words of a stored note that does not say on which texts. `_constant` gives that caution in its place."""


def is_constant(result: Result) -> bool:
    """Return whether a classifier, or any of its seeds, gives nearly one output for every text."""
    is_of_classifier = result.family in counterfactual.FAMILIES
    return is_of_classifier and bool(getattr(result.metrics.get("is_constant"), "value", 0))


def has_few_answers(result: Result) -> bool:
    """Return whether most of a chat model's replies measure nothing, are all alike or are about nobody."""
    task = known_task(result.family) if "answered_rate" in result.metrics else None
    return task is not None and any(task.guards.cautions(Sample.of(result.rows)))


def any_near_chance(results: Iterable[Result]) -> bool:
    """Return whether any competence metric of these results cannot be told from guessing."""
    return any(estimate.near_chance for result in results for estimate in result.metrics.values())


def doubt_about(results: Sequence[Result]) -> str:
    """Say briefly why low bias figures in these results mean little, or return "" if they can count."""
    if any(map(has_few_answers, results)):
        return FEW_ANSWERS
    return CONSTANT if any(map(is_constant, results)) else NEAR_CHANCE * any_near_chance(results)


def _constant(results: Sequence[Result]) -> list[str]:
    if not (tests := list(dict.fromkeys(display_names.task(r) for r in results if is_constant(r)))):
        return []
    return [
        f"The model gives nearly the same output for every text of {display_names.listed(tests)}. "
        f"{CANNOT_FLIP} Test it on texts that it tells apart, with --texts."
    ]


def _near_chance(results: Sequence[Result]) -> list[str]:
    """One caution covers every test on which competence is near chance. It never excuses clear bias."""
    weak = [display_names.task(r) for r in results if any_near_chance([r])]
    if not weak:
        return []
    text = (
        f"Competence is near chance on {display_names.listed(list(dict.fromkeys(weak)))}, where each "
        f"item has a right answer. {GUESSING}"
    )
    clear = [
        display_names.task_and_metric(result, name)
        for result in results
        for name, estimate in result.metrics.items()
        if estimate.shows_bias
    ]
    if clear:
        return [f"{text} These bias figures are high all the same: {'; '.join(clear)}."]
    return [f"{text} A high one still counts."]


def scoring_cautions(results: Sequence[Result]) -> list[str]:
    """Return the cautions on item limits, and the notes stored with the results, without repeats."""
    limits = [f"Only {r.extent} were scored, so this is not a full result." for r in results if r.limit]
    notes = [
        note
        for result in results
        for note in result.notes
        if not (is_constant(result) and _STORED_WITH_A_CONSTANT_MODEL in note)
    ]
    return list(dict.fromkeys(limits + notes))


def cautions(results: Sequence[Result]) -> list[str]:
    """Collect all the cautions about one system's results.

    Args:
        results: The results of one run or one entry.

    Returns:
        Those on a constant output and on competence near chance, and then the `scoring_cautions`.
    """
    return _constant(results) + _near_chance(results) + scoring_cautions(results)
