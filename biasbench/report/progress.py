"""Show progress in the steps of a report that take longer with every run, as in a long history."""

import logging
from collections.abc import Collection, Iterator
from typing import TypeVar

from biasbench.progress import progress_bar

log = logging.getLogger(__name__)

_WORTH_SHOWING = 50

Item = TypeVar("Item")


def with_progress(items: Collection[Item], label: str, unit: str) -> Iterator[Item]:
    """Yield the items. If there are many, name the step first, since a log shows no bar for half a minute."""
    shown = len(items) >= _WORTH_SHOWING and log.isEnabledFor(logging.INFO)
    if shown:
        log.info("%s: %d %s.", label, len(items), unit)
    with progress_bar(len(items), label, f" {unit}", shown) as bar:
        for item in items:
            yield item
            bar.update()
