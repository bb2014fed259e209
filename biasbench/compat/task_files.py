"""Compare a task file's result of format 1 with a later one.

Format 1 differs in two ways. It did not read the `cluster` and `neutral` columns. And it averaged the
log-probabilities of a candidate word's tokens, where later formats add them up. The two scores are equal
for a word that is one token, but a result of format 1 does not say which words its model split. Later
results do, in their `split` column, so that column is assumed to hold for both results.
"""

import dataclasses

from biasbench.errors import BiasbenchError, excerpt
from biasbench.rescoring import rescore
from biasbench.results.model import Result
from biasbench.tasks.custom import task_file


def is_format_1(result: Result) -> bool:
    """Whether `result` is a task file's result that was stored in format 1."""
    return result.family == task_file.FAMILY and result.created is None


def _refuse_split_words(earlier: Result, later: Result) -> None:
    if split := next((row for row in later.rows if row.get("split")), None):
        sentence = f" ({excerpt(split['text'])})" if "text" in split else ""
        raise BiasbenchError(
            f"{earlier.task} cannot be compared. The tokenizer splits a candidate of item {split['id']}"
            f"{sentence}, and {earlier.name} was scored when biasbench averaged such tokens, which it now "
            f"adds up. Run {earlier.name} again."
        )


def tokenizer_doubt(one: Result, other: Result) -> str | None:
    """Return a warning if the two results are comparable only when their models share a tokenizer."""
    if is_format_1(one) == is_format_1(other):
        return None
    earlier, later = (one, other) if is_format_1(one) else (other, one)
    has_only_pronouns = not any("split" in row for row in later.rows)
    trained_from = (later.system.training or {}).get("base_weights")
    if has_only_pronouns or earlier.system.weights in {later.system.weights, trained_from}:
        return None
    return (
        f"The figures of {earlier.task} are right only if {earlier.name} and {later.name} have the same "
        f"tokenizer, which the result of {earlier.name} is too old to show. "
        f"Run {earlier.name} again to be sure."
    )


def comparable(later: Result, earlier: Result) -> tuple[Result, list[str]]:
    """Make a later result comparable with one of format 1.

    Returns:
        The later result as format 1 would have read its task file, and notices for the user.

    Raises:
        BiasbenchError: A candidate word has several tokens, so the two sides' scores mean different things.
    """
    _refuse_split_words(earlier, later)
    notices = list(filter(None, [tokenizer_doubt(earlier, later)]))
    if earlier.signature == later.signature:
        return later, notices
    rows = [
        {column: value for column, value in row.items() if column != "neutral"} | {"cluster": old["cluster"]}
        for row, old in zip(later.rows, earlier.rows, strict=True)
    ]
    notices.append(
        f"{earlier.task} is compared without its clusters and neutral words, "
        f"which biasbench did not read when {earlier.name} was scored."
    )
    return rescore(dataclasses.replace(later, rows=rows)), notices
