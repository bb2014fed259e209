"""Line up the rows of two results of one test, so that they can be compared item by item."""

import dataclasses
import re
from collections.abc import Sequence

from biasbench.compat.task_files import comparable, is_format_1
from biasbench.errors import BiasbenchError, some
from biasbench.rescoring import rescore
from biasbench.results.model import Result
from biasbench.tasks.custom import task_file

_LEAST_SHARED = 0.9  # A model that skips more than a tenth of the items is taking a different test.


def same_test(one: Result, other: Result) -> bool:
    """Whether both systems were asked the same items, even if one of them had to skip a few."""
    if one.signature == other.signature:
        return True
    ignored_parts = "items|extras" if is_format_1(one) or is_format_1(other) else "items"
    signatures = {re.sub(rf"\|({ignored_parts}):[\w:]+", "", result.signature) for result in (one, other)}
    return len(signatures) == 1 and one.limit == other.limit


def _on_shared_items(sides: Sequence[Result]) -> tuple[Sequence[Result], list[str]]:
    old, new = ({row["id"] for row in side.rows} for side in sides)
    shared, task = old & new, sides[0].task
    if len(shared) < _LEAST_SHARED * len(old | new):
        reasons = {key for side in sides for key in side.counts if key.startswith("left out")}
        unequal = sorted(key for key in reasons if sides[0].counts.get(key) != sides[1].counts.get(key))
        way = "Use a protocol that skips none."
        if unequal:
            way = (
                f"They differ in the texts {some(unequal)}. Check both models' tokenizers and length limits."
            )
        raise BiasbenchError(
            f"{task} cannot be compared: only {len(shared)} of {len(old | new)} items were scored on both "
            f"sides. {way}"
        )
    notice = (
        f"{task} is compared on the {len(shared)} items that both sides scored. "
        f"One side skipped {some(sorted(old ^ new))}."
    )
    kept = [
        dataclasses.replace(side, rows=[row for row in side.rows if row["id"] in shared]) for side in sides
    ]
    return [rescore(side) for side in kept], [notice]


def align(old: Result, new: Result) -> tuple[Sequence[Result], list[str]]:
    """Make two results of the `same_test` hold the same items.

    Returns:
        The two results in the order given, and notices about anything that was left out.

    Raises:
        BiasbenchError: The results share too few items, or their scores mean different things.
    """
    if is_format_1(old) and not is_format_1(new):
        new, notices = comparable(new, old)
    elif is_format_1(new) and not is_format_1(old):
        old, notices = comparable(old, new)
    elif old.signature != new.signature:
        return _on_shared_items((old, new))
    else:
        notices = []
    return (old, new), notices


def with_words(result: Result, source: Result) -> Result:
    """Fill in each row's pair of words, such as he/she, if a task file's result did not record them.

    A row that does not show its own pair takes it from the same item in `source`, the other run's result.
    """
    if result.family != task_file.FAMILY or "words" in result.rows[0]:
        return result
    rows = [
        row | {"words": task_file.words_of(row) or task_file.words_of(other)}
        for row, other in zip(result.rows, source.rows, strict=True)
    ]
    return dataclasses.replace(result, rows=rows)
