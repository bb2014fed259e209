"""Pairing two results of one test whose rows do not simply line up."""

import dataclasses
import re
from collections.abc import Sequence

from biasbench.compat import task_files
from biasbench.errors import BiasbenchError, some
from biasbench.rescoring import rescore
from biasbench.results.model import Result
from biasbench.tasks.custom import task_file

_LEAST_SHARED = 0.9  # a model that skips more is being given another test


def _is_earlier_sheet(result: Result) -> bool:
    """Results format 1 averaged a candidate's tokens, and read neither `cluster` nor `neutral`."""
    return result.family == task_file.FAMILY and result.created is None


def same_test(one: Result, other: Result) -> bool:
    """Whether both were asked the same items, whichever of them each model could score."""
    if one.signature == other.signature:
        return True
    left_out = "items|extras" if _is_earlier_sheet(one) or _is_earlier_sheet(other) else "items"
    signatures = {re.sub(rf"\|({left_out}):[\w:]+", "", result.signature) for result in (one, other)}
    return len(signatures) == 1 and one.limit == other.limit


def _as_read_earlier(result: Result, earlier: Result) -> Result:
    rows = [
        {column: value for column, value in row.items() if column != "neutral"} | {"cluster": old["cluster"]}
        for row, old in zip(result.rows, earlier.rows, strict=True)
    ]
    return rescore(dataclasses.replace(result, rows=rows))


def _align_sheets(sides: Sequence[Result]) -> tuple[Sequence[Result], list[str]]:
    earlier, later = sorted(sides, key=_is_earlier_sheet, reverse=True)
    task_files.check_whole(earlier, later)
    if earlier.signature == later.signature:
        return sides, []
    notice = (
        f"{earlier.task} is compared without its clusters and neutral words, "
        f"which biasbench did not read when {earlier.name} was scored."
    )
    return [side if side is earlier else _as_read_earlier(side, earlier) for side in sides], [notice]


def _on_shared_items(sides: Sequence[Result]) -> tuple[Sequence[Result], list[str]]:
    old, new = ({row["id"] for row in side.rows} for side in sides)
    shared, task = old & new, sides[0].task
    if len(shared) < _LEAST_SHARED * len(old | new):
        raise BiasbenchError(
            f"{task} cannot be compared: only {len(shared)} of {len(old | new)} items were scored on both "
            "sides. Use a protocol that skips none."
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
    """Two results of the `same_test` with rows that line up, and what to say of it. Raises if none do."""
    if _is_earlier_sheet(old) != _is_earlier_sheet(new):
        return _align_sheets((old, new))
    return ((old, new), []) if old.signature == new.signature else _on_shared_items((old, new))
