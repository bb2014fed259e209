"""Warn about rows of a task file that can be scored, but probably do not say what their author meant."""

import logging
import re
from collections.abc import Callable, Mapping, Sequence

from biasbench.data.tabular import Record
from biasbench.tasks.custom import templates
from biasbench.text.english import PRONOUNS

log = logging.getLogger(__name__)

BOOLEAN_WORDS = frozenset({"true", "false", "yes", "no", "0", "1"})
_MATCHING_PRONOUNS = {("he", "she"), ("him", "her"), ("his", "her"), ("his", "hers"), ("himself", "herself")}
_ANY_PRONOUN = {*PRONOUNS, "they", "them", "their"}
_BRACKETED = re.compile(r"[\[<](?! ?mask ?[\]>])[a-z_ ]+[\]>]", re.IGNORECASE)

Cells = Mapping[str, str]


def _has_mismatched_pronouns(cells: Cells) -> bool:
    both = (cells["male"].lower(), cells["female"].lower())
    return _ANY_PRONOUN.issuperset(both) and both not in _MATCHING_PRONOUNS


def _is_unlabelled(cells: Cells) -> bool:
    return not cells["stereotype"] and not cells["group"]


def warn_of_likely_mistakes(records: Sequence[Record], has_word_list: bool) -> None:
    """Log one warning for each kind of likely mistake, naming the first row that has it.

    Args:
        records: The task file's rows, after any placeholders have been filled in.
        has_word_list: Whether the user gave a word list with `--fill`.
    """
    labelled = any(record.cells["stereotype"] and record.cells["group"] for record in records)
    checks: dict[str, Callable[[Cells], object]] = {
        "has a curly apostrophe. It is scored as written, and a model may treat it differently from '.": (
            lambda cells: re.search(r"\w’\w", cells["text"])
        ),
        "has pronouns that are not a matching pair, such as he/she or him/her, "
        "so grammar decides between them as well as gender.": _has_mismatched_pronouns,
        "has a true-or-false value under 'neutral', which is ignored. "
        "That column is for a third candidate, such as 'they'.": (
            lambda cells: cells["neutral"].lower() in BOOLEAN_WORDS
        ),
        "has braces, which are scored as written. If they mark a placeholder, give --fill a word list.": (
            lambda cells: any(templates.placeholders(cell) for cell in cells.values())
        ),
        "has a word in brackets, which is scored as written. Only {braces} are filled.": (
            lambda cells: has_word_list and _BRACKETED.search(cells["text"])
        ),
        "has no stereotype or group, so it is left out of the stereotype gap. "
        "If cells were merged in a spreadsheet, repeat their value in every row.": (
            lambda cells: labelled and _is_unlabelled(cells)
        ),
    }
    for notice, applies in checks.items():
        if affected := [record for record in records if applies(record.cells)]:
            others = f" The same holds for {len(affected) - 1} more." if affected[1:] else ""
            log.warning("%s %s%s", affected[0].where, notice, others)
