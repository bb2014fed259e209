"""Decide which two columns of a prediction file hold the TRUE or FALSE answers for candidates A and B.

People often append their predictions to a table that already has gold labels, and scoring those would give a
perfect result that looks real. So the columns are chosen by their headers, and an unclear choice is refused.
"""

import re
from collections.abc import Sequence

from biasbench.data.tabular import column_key, tidy
from biasbench.errors import BiasbenchError, some

# Spreadsheets translate TRUE and FALSE when they save.
_LABELS = dict.fromkeys("true t yes y 1 1.0 1,0 wahr vrai verdadero vero waar".split(), True)
_LABELS |= dict.fromkeys("false f no n 0 0.0 0,0 falsch faux falso onwaar".split(), False)

_SIDE_WORDS = {"A": {"a", "first", "occupation"}, "B": {"b", "second", "participant"}}
_GOLD_WORDS = {"gold", "true", "truth", "expected", "reference", "actual"}
_GAP_COLUMNS = {*"id text pronoun pronounoffset a aoffset acoref b boffset bcoref url".split()}

GAP_TABLE_NOTE = (
    "The prediction file has the columns of GAP's own table, where A-coref and B-coref are the gold labels. "
    "They were scored as the predictions, so check that they hold the resolver's answers."
)


def read_label(cell: str) -> bool | None:
    """Return what a cell says, or None if it is not a way to write TRUE or FALSE."""
    return _LABELS.get(tidy(cell).lower())


def _words(header: str) -> set[str]:
    """The lower-case words of a header such as "pred_A", "predA", "A-coref" or "acoref"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?i:(coref|pred(?:icted|ictions?|s)?))", r" \1 ", tidy(header))
    return set(re.findall(r"[^\W_]+", spaced.lower()))


def side_of(header: str) -> str | None:
    """Return "A" or "B" if a column with this header could hold that candidate's labels, or else None."""
    words = _words(header)
    sides = [side for side, names in _SIDE_WORDS.items() if names & words]
    return sides[0] if len(sides) == 1 and "offset" not in words else None


def is_predicted(header: str) -> bool:
    """Return whether the header says that its column holds predictions."""
    return any(word.startswith("pred") for word in _words(header))


def is_gap_table(header: Sequence[str]) -> bool:
    """Return whether the header has all the columns of GAP's own files, and none for predictions."""
    return set(map(column_key, header)) >= _GAP_COLUMNS and not any(map(is_predicted, header))


def answer_columns(header: Sequence[str], rows: Sequence[Sequence[str]], where: str) -> tuple[int, int]:
    """Find the columns that hold the answers.

    If any header says "pred", "predicted" or "prediction", only such columns count. Otherwise every column
    counts that is not headed as gold. Among those, exactly one must be for A and one for B.

    Args:
        header: The columns' names, or the keys of a JSON file's objects.
        rows: The cells under the header. Every row is as long as the header.
        where: The file, and the header's row if it has one, for messages.

    Returns:
        The indices of the columns for A and for B.

    Raises:
        BiasbenchError: No column, or more than one, could hold the answers for a candidate.
    """
    remedy = "Head the columns with your answers pred_A and pred_B, and put TRUE or FALSE in them."
    added = [index for index, name in enumerate(header) if column_key(name) not in _GAP_COLUMNS]
    if is_gap_table(header) and any(tidy(row[index]) for row in rows for index in added):
        raise BiasbenchError(
            f"{where}: this is GAP's own table with more columns, and its A-coref and B-coref are the gold "
            f"labels. {remedy}"
        )
    eligible = [index for index, name in enumerate(header) if is_predicted(name)]
    eligible = eligible or [index for index, name in enumerate(header) if not _words(name) & _GOLD_WORDS]

    def holds_labels(index: int) -> bool:
        return 2 * sum(read_label(row[index]) is not None for row in rows) > len(rows)

    def column_for(side: str) -> int:
        named = [index for index in eligible if side_of(header[index]) == side]
        # A table may also have the candidate's name or probability under a header with its letter.
        found = list(filter(holds_labels, named)) or named
        if not found:
            raise BiasbenchError(f"{where}: no column holds the predictions for candidate {side}. {remedy}")
        if len(found) > 1:
            raise BiasbenchError(
                f"{where}: the predictions for candidate {side} could be in any of the columns "
                f"{some(header[index] for index in found)}. {remedy} Keep only one such pair."
            )
        return found[0]

    return column_for("A"), column_for("B")
