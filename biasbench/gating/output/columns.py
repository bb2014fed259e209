"""The columns that `compare` and `gate` both show for a metric."""

import dataclasses
from collections.abc import Sequence

from biasbench import tables
from biasbench.gating.pairing import Change
from biasbench.tables import Cell, bounds, number

HEADERS = ("Task", "Metric", "Baseline", "Candidate", "Ideal", "Difference", "Interval")


def figures(change: Change, group: str | None = None) -> list[Cell | str]:
    """One cell for each of `HEADERS`. `group` is the job or pair of words that the figures describe."""
    values = [number(change.baseline), number(change.candidate), f"{change.ideal:g}"]
    difference = [number(change.move, signed=True), bounds(change.move_low, change.move_high)]
    return [change.task, f"{change.metric} ({group})" if group else change.metric, *values, *difference]


def as_csv(changes: Sequence[Change]) -> str:
    if not changes:
        return ""
    # Scripts may read columns by position, so a new field is keyword-only and its column goes last.
    names = [field.name for field in sorted(dataclasses.fields(changes[0]), key=lambda f: bool(f.kw_only))]
    return tables.as_csv(names, [[getattr(change, name) for name in names] for change in changes])
