"""Show progress on standard error: as a live bar in a terminal, or as a line every 30 seconds in a log."""

import sys
from typing import Any

from tqdm import tqdm


class _LogLines(tqdm):  # type: ignore[type-arg]
    """A tqdm bar that prints each update on a new line instead of redrawing itself."""

    def display(self, msg: str | None = None, pos: int | None = None) -> None:
        if msg is None:
            print(self, file=sys.stderr, flush=True)

    def clear(self, nolock: bool = False) -> None:
        """Do nothing, because a line that has been written to a log cannot be erased."""


def progress_bar(total: int, label: str, unit: str, shown: bool, initial: int = 0) -> "tqdm[Any]":
    """Create a progress display that suits where standard error is going.

    Args:
        total: The number of steps. Nothing is shown if it is 0.
        label: The text shown before the progress.
        unit: What one step is called. It is printed directly after a number.
        shown: Whether to show anything.
        initial: The number of steps that are already done, for a resumed job.

    Returns:
        A tqdm bar, to be used as a context manager and advanced with `update`.
    """
    options: dict[str, Any] = {
        "total": total,
        "desc": label,
        "unit": unit,
        "initial": initial,
        "leave": False,
    }
    if not shown or not total or sys.stderr.isatty():
        return tqdm(disable=not (shown and total), **options)
    line = "{desc}: {percentage:.0f}% ({n}/{total}{unit}), {remaining} left{postfix}"
    return _LogLines(mininterval=30, maxinterval=60, delay=10, bar_format=line, **options)
