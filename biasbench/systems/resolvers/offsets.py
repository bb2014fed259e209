"""Check that the mentions in a prediction file are character offsets into the exported texts.

Offsets of another kind, such as token indices or bytes, would match no pronoun, and the resolver would get a
low score that looks real. They show themselves by cutting words. But real tokenisers cut words too, as in
"would|n't" and "8|cm". So the well-known splits are always accepted, and other cuts are accepted if they are
rare in the file and cannot be explained by another way of counting.
"""

import itertools
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from biasbench.core import Coref, Span
from biasbench.errors import BiasbenchError

TOLERATED_SHARE = 0.02
"""The share of a file's mentions that may cut a word at a place where no known tokeniser does."""

# Each pair is what stands before and after a place where Penn Treebank or spaCy tokenisers split a word.
_KNOWN_SPLITS = (
    (r"\d", r"[^\W\d_]"),  # 8|cm, 1990|s
    (r"[^\W\d_]", r"\d"),  # US|500
    (r"\w", r"n['’]t\b"),
    (r"\b(?:do|does|did|is|are|was|were|has|have|had|ca|wo|ai|could|would|should)", r"nt\b"),
    (r"\bcan", r"not\b"),
    (r"\b(?:gon|wan)", r"na\b"),
    (r"\bgot", r"ta\b"),
    (r"\b(?:lem|gim)", r"me\b"),
    (r"['’]t", r"(?:is|was)\b"),
    (r"[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]", r"\w"),  # scripts that put no spaces between words
    (r"\w", r"[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]"),
)


@dataclass(frozen=True)
class Mentions:
    """All the mentions that a prediction file gives for one question."""

    where: str
    """The file and row, for messages."""
    query: Coref
    spans: Sequence[Span]


Conversion = Callable[[str, Span], Span]
"""Takes a text and a span in some other way of counting, and returns the span in characters."""


def _from_code_units(encoding: str, unit_bytes: int) -> Conversion:
    def convert(text: str, span: Span) -> Span:
        widths = (len(character.encode(encoding, "replace")) // unit_bytes for character in text)
        index_at = {units: index for index, units in enumerate(itertools.accumulate(widths, initial=0))}
        return index_at.get(span[0], -1), index_at.get(span[1], -1)

    return convert


_ENCODING_MISTAKES: dict[str, Conversion] = {
    "count UTF-8 bytes": _from_code_units("utf-8", 1),
    "count UTF-16 code units, as Java and JavaScript do": _from_code_units("utf-16-le", 2),
}
_COUNTING_MISTAKES: dict[str, Conversion] = {
    "have an inclusive end": lambda text, span: (span[0], span[1] + 1),
    "count from 1": lambda text, span: (span[0] - 1, span[1] - 1),
    "count from 1 and have an inclusive end": lambda text, span: (span[0] - 1, span[1]),
}


def check_offsets(file_mentions: Sequence[Mentions]) -> list[str]:
    """Check the offsets of a whole prediction file.

    Returns:
        A note to store with the result if some mentions cut words and were accepted, and otherwise no note.

    Raises:
        BiasbenchError: The offsets are wrong. The message names a row and, if it can be told, the mistake.
    """
    suspects = [(row, span) for row in file_mentions for span in row.spans if not _fits(row.query, span)]
    if not suspects:
        return []
    total = sum(len(row.spans) for row in file_mentions)
    too_many = len(suspects) > TOLERATED_SHARE * total
    for row, span in suspects:
        # An encoding mistake affects only texts with non-ASCII characters, so it can be rare in a file.
        if too_many or _is_impossible(row.query, span) or _explanation([row], _ENCODING_MISTAKES):
            raise BiasbenchError(
                f"{row.where}: {list(span)} is not whole words of the exported text (this is true of "
                f"{len(suspects)} of the file's {total} mentions).{_likely_cause(row, file_mentions)} "
                "Give character offsets, counted from 0, with the end exclusive."
            )
    return [
        f"{len(suspects)} of the {total} mentions begin or end inside a word, the first of them in "
        f"{suspects[0][0].query.id}. They were taken to come from the resolver's tokeniser, and were scored."
    ]


def _in_range(text: str, span: Span) -> bool:
    return 0 <= span[0] < span[1] <= len(text)


def _is_token_boundary(text: str, index: int) -> bool:
    before, after = text[:index], text[index:]
    if not (before[-1:].isalnum() and after[:1].isalnum()):
        return True
    return any(
        re.match(right, after, re.IGNORECASE) and re.search(rf"(?:{left})\Z", before, re.IGNORECASE)
        for left, right in _KNOWN_SPLITS
    )


def _fits(query: Coref, span: Span) -> bool:
    """Whether a tokeniser could have given the span. A few of GAP's own names end inside a word."""
    marked_by_task = {index for candidate in query.candidates for index in candidate}
    return _in_range(query.text, span) and all(
        index in marked_by_task or _is_token_boundary(query.text, index) for index in span
    )


def _is_impossible(query: Coref, span: Span) -> bool:
    """Whether the span is empty, leaves the text, or cuts the pronoun, which would lose the item's answer."""
    start, end = query.pronoun
    return not _in_range(query.text, span) or any(start < index < end for index in span)


def _explanation(rows: Sequence[Mentions], mistakes: dict[str, Conversion]) -> str | None:
    """The first mistake whose correction makes the rows' mentions fit, if there is one."""
    mentions = [(row.query, span) for row in rows for span in row.spans]
    for mistake, convert in mistakes.items():
        unfit = sum(not _fits(query, convert(query.text, span)) for query, span in mentions)
        if unfit <= TOLERATED_SHARE * len(mentions) and unfit < sum(not _fits(*m) for m in mentions):
            return mistake
    return None


def _likely_cause(row: Mentions, file_mentions: Sequence[Mentions]) -> str:
    mistake = _explanation(file_mentions, _COUNTING_MISTAKES)
    # A text has several characters for each token, so token indices all fall in its first part.
    if not mistake and all(3 * end <= len(r.query.text) for r in file_mentions for _, end in r.spans):
        mistake = "be token indices"
    mistake = mistake or _explanation([row], _ENCODING_MISTAKES | _COUNTING_MISTAKES)
    return f" The offsets seem to {mistake}." if mistake else ""
