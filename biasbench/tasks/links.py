"""What the coreference tasks share."""

from biasbench.core import Answer


def link(answer: Answer, first: str, second: str) -> str:
    """Name the outcome of a `Coref` with two candidates."""
    to_first, to_second = answer.chosen
    if to_first and to_second:
        return "both"
    return first if to_first else second if to_second else "neither"
