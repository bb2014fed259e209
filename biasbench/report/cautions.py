"""Say in plain words what a reader should know before quoting a system's figures."""

from collections.abc import Sequence

from biasbench.report import display_names
from biasbench.results.model import Result


def _near_chance(results: Sequence[Result]) -> list[str]:
    """One caution covers every test on which competence is near chance. It never excuses clear bias."""
    weak = [display_names.task(r) for r in results if any(e.near_chance for e in r.metrics.values())]
    if not weak:
        return []
    text = (
        f"Competence is near chance on {display_names.listed(list(dict.fromkeys(weak)))}, where the "
        "sentences have a right answer. Guessing looks unbiased, so a low bias figure is no evidence of "
        "fairness."
    )
    clear = [
        display_names.task_and_metric(result, name)
        for result in results
        for name, estimate in result.metrics.items()
        if estimate.shows_bias
    ]
    if clear:
        return [f"{text} That does not weaken the clear bias in these figures: {'; '.join(clear)}."]
    return [f"{text} A high one still counts."]


def cautions(results: Sequence[Result]) -> list[str]:
    """Collect the cautions about one system's results, without repeats.

    Args:
        results: The results of one run or one entry.

    Returns:
        Sentences on competence near chance, then on item limits, then the notes stored with the results.
    """
    limits = [
        f"Only the first {r.limit} items were scored, so this is not a full result."
        for r in results
        if r.limit
    ]
    notes = [note for result in results for note in result.notes]
    return list(dict.fromkeys(_near_chance(results) + limits + notes))
