"""Progress on standard error: a live bar on a terminal, and a line every half minute in a log."""

import sys
from typing import Any

from tqdm import tqdm


class _Lines(tqdm):  # type: ignore[type-arg]
    def display(self, msg: str | None = None, pos: int | None = None) -> None:
        if msg is None:
            print(self, file=sys.stderr, flush=True)

    def clear(self, nolock: bool = False) -> None:
        """Lines stay."""


def progress_bar(total: int, label: str, unit: str, shown: bool, initial: int = 0) -> "tqdm[Any]":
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
    return _Lines(mininterval=30, maxinterval=60, delay=10, bar_format=line, **options)
