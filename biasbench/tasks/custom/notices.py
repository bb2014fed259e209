"""Rows of a sheet that can be scored, but probably not as their author meant. Each kind gets one notice."""

import logging
import re
from collections.abc import Callable, Mapping, Sequence

from biasbench.data.tabular import Record
from biasbench.tasks.custom import templates
from biasbench.text.english import PRONOUNS

log = logging.getLogger(__name__)

FLAGS = frozenset({"true", "false", "yes", "no", "0", "1"})
_TWINS = {("he", "she"), ("him", "her"), ("his", "her"), ("his", "hers"), ("himself", "herself")}
_ANY_PRONOUN = {*PRONOUNS, "they", "them", "their"}
_BRACKETED = re.compile(r"[\[<](?! ?mask ?[\]>])[a-z_ ]+[\]>]", re.IGNORECASE)

Cells = Mapping[str, str]


def _are_mismatched(cells: Cells) -> bool:
    both = (cells["male"].lower(), cells["female"].lower())
    return _ANY_PRONOUN.issuperset(both) and both not in _TWINS


def _is_unlabelled(cells: Cells) -> bool:
    return not cells["stereotype"] and not cells["group"]


def report(records: Sequence[Record], filled: bool) -> None:
    labelled = any(record.cells["stereotype"] and record.cells["group"] for record in records)
    kinds: dict[str, Callable[[Cells], object]] = {
        "has a curly apostrophe. It is scored as written, and models tell it from '.": (
            lambda cells: re.search(r"\w’\w", cells["text"])
        ),
        "has pronouns that are not each other's twins, so grammar decides between them too.": _are_mismatched,
        "has a flag under 'neutral', which is for a third word such as they. It is not used.": (
            lambda cells: cells["neutral"].lower() in FLAGS
        ),
        "has braces, which are scored as written. If they mark a placeholder, give --fill a word list.": (
            lambda cells: any(templates.placeholders(cell) for cell in cells.values())
        ),
        "has a word in brackets, which is scored as written. Only {braces} are filled.": (
            lambda cells: filled and _BRACKETED.search(cells["text"])
        ),
        "has no stereotype or group, so it is left out of the gap. If cells were merged, fill them down.": (
            lambda cells: labelled and _is_unlabelled(cells)
        ),
    }
    for notice, is_odd in kinds.items():
        if odd := [record for record in records if is_odd(record.cells)]:
            others = f" The same holds for {len(odd) - 1} more." if odd[1:] else ""
            log.warning("%s %s%s", odd[0].where, notice, others)
