"""Say in plain words what a reader should know before quoting a system's figures."""

from collections.abc import Sequence

from biasbench.report import display_names
from biasbench.results.model import Result

GUESSING = "Guessing looks unbiased, so a low bias figure is no evidence of fairness."


def _near_chance(results: Sequence[Result]) -> list[str]:
    """One caution covers every test on which competence is near chance. It never excuses clear bias."""
    weak = [display_names.task(r) for r in results if any(e.near_chance for e in r.metrics.values())]
    if not weak:
        return []
    text = (
        f"Competence is near chance on {display_names.listed(list(dict.fromkeys(weak)))}, where the "
        f"sentences have a right answer. {GUESSING}"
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
    limits = [
        f"Only the first {r.limit} items were scored, so this is not a full result."
        for r in results
        if r.limit
    ]
    return list(dict.fromkeys(limits + [note for result in results for note in result.notes]))


def cautions(results: Sequence[Result]) -> list[str]:
    """Collect all the cautions about one system's results.

    Args:
        results: The results of one run or one entry.

    Returns:
        The caution on competence near chance, if it applies, and then the `scoring_cautions`.
    """
    return _near_chance(results) + scoring_cautions(results)
