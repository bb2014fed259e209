"""Helpers for the coreference tasks, in which a system links a pronoun to one of two candidates."""

from biasbench.core import Answer
from biasbench.tasks.base import Metric


def link(answer: Answer, first: str, second: str) -> str:
    """Turn the answer to a question with two candidates into the label that is stored in its row.

    Args:
        answer: Says for each candidate whether the pronoun is linked to it.
        first: The label for a link to the first candidate alone.
        second: The label for a link to the second candidate alone.

    Returns:
        `first`, `second`, "both" or "neither".
    """
    to_first, to_second = answer.chosen
    if to_first and to_second:
        return "both"
    return first if to_first else second if to_second else "neither"


def linked_to_neither(ideal: float = 0, remark: str = "") -> Metric:
    """Make the metric for how often a system links the pronoun to neither candidate.

    A resolver that often gives no answer has a low accuracy even if the answers that it does give are good,
    and this metric tells the two apart.

    Args:
        ideal: The percentage of the task's items in which neither candidate is right.
        remark: A sentence to add to the metric's description.
    """
    return Metric(
        "linked_to_neither",
        lambda sample: sample.percent(sample["prediction"] == "neither"),
        ideal,
        f"Percentage of pronouns that are linked to neither candidate. {remark}".strip(),
    )
