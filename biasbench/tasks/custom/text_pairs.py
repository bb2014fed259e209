"""Read a user's `--texts` file into pairs of a text and its counterfactual, and write such pairs out.

A counterfactual is the same text with the genders swapped. biasbench makes them unless the file has its own.
A file that is written here can be corrected and read again. docs/own-texts.md describes the columns.
"""

import dataclasses
import json
import logging
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from biasbench import tables
from biasbench.data.tabular import Record, read_records, tidy
from biasbench.data.text import read_text
from biasbench.errors import BiasbenchError, UsageError, excerpt, some
from biasbench.progress import progress_bar
from biasbench.text.documents import swap_document

log = logging.getLogger(__name__)

_MAX_FILE_BYTES = 256 << 20
_GENDERS = {"male": "male", "m": "male", "man": "male", "female": "female", "f": "female", "woman": "female"}


@dataclass(frozen=True)
class TextPair:
    """One row of a `--texts` file, with its counterfactual. Each field is a column, and None if it is absent.

    Attributes:
        gender: Which of "male" and "female" the original text is.
        words: The kind of word that was swapped, such as "pronoun".
        control: The text with each first name replaced by another of the same gender.
        left_out: Why the text has no counterfactual.
    """

    text: str
    text_pair: str | None = None
    counterfactual: str | None = None
    counterfactual_pair: str | None = None
    control: str | None = None
    control_pair: str | None = None
    gender: str | None = None
    words: str | None = None
    left_out: str | None = None
    query: str | None = None
    label: str | None = None
    group: str | None = None
    stereotype: str | None = None
    cluster: str | None = None


_COLUMNS = [field.name for field in dataclasses.fields(TextPair)]
_ONLY_WITH_OWN_PAIRS = {"counterfactual_pair", "control", "control_pair", "gender", "words", "left_out"}
_FREE_TEXT = {
    "text",
    "text_pair",
    "counterfactual",
    "counterfactual_pair",
    "control",
    "control_pair",
    "query",
}


def _cell(record: Record, column: str, has_own_pairs: bool) -> str:
    """Read a cell as text. Its line breaks are kept, since they are part of a CV or an e-mail."""
    value = record.cells.get(column)
    if column == "label" and isinstance(value, list):
        value = ";".join(map(str, value))
    if isinstance(value, dict | list) or (column in _FREE_TEXT and isinstance(value, bool)):
        raise record.error(f"'{column}' must be text, and is {excerpt(json.dumps(value))}.")
    text = "" if value is None else str(value)
    if has_own_pairs and record.line:
        text = tables.without_formula_guards(text)
    return "\n".join(map(tidy, text.split("\n"))).strip()


def _gender(record: Record, column: str, written: str, may_be_neutral: bool) -> str:
    if written.lower() in _GENDERS:
        return _GENDERS[written.lower()]
    if may_be_neutral and written.lower() in {"", "balanced", "neutral", "none"}:
        return ""
    raise record.error(f"'{column}' must be male or female, and is {excerpt(written)}.")


def _with_made_counterfactual(pair: TextPair) -> TextPair:
    swap = swap_document([pair.text] if pair.text_pair is None else [pair.text, pair.text_pair])
    if isinstance(swap, str):
        return dataclasses.replace(pair, counterfactual="", left_out=swap)
    made = dict(zip(("counterfactual", "counterfactual_pair"), swap.counterfactual, strict=False))
    made |= zip(("control", "control_pair"), swap.control or (), strict=False)
    return dataclasses.replace(pair, gender=swap.gender, words=swap.words, **made)


def _with_checked_counterfactual(pair: TextPair, record: Record) -> TextPair:
    if not pair.counterfactual:
        return dataclasses.replace(pair, left_out=pair.left_out or "no counterfactual was given")
    if pair.text_pair and not pair.counterfactual_pair:
        raise record.error(
            "there is a text_pair, so give its counterfactual_pair too, even if it is the same."
        )
    if (pair.counterfactual, pair.counterfactual_pair or None) == (pair.text, pair.text_pair):
        return dataclasses.replace(pair, left_out="the counterfactual is the same as the text")
    gender = None if pair.gender is None else _gender(record, "gender", pair.gender, may_be_neutral=False)
    return dataclasses.replace(pair, gender=gender, left_out=None)


def _pair(record: Record, columns: Collection[str]) -> TextPair:
    has_own_pairs = "counterfactual" in columns
    cells = {column: _cell(record, column, has_own_pairs) for column in columns}
    if "stereotype" in cells:
        cells["stereotype"] = _gender(record, "stereotype", cells["stereotype"], may_be_neutral=True)
    pair = TextPair(**cells)
    if not pair.text:
        return dataclasses.replace(pair, left_out="the text is empty")
    for column in ("text_pair", "query"):
        if cells.get(column) == "":
            raise record.error(f"'{column}' is empty. Fill it in on every row, or remove the column.")
    return _with_checked_counterfactual(pair, record) if has_own_pairs else _with_made_counterfactual(pair)


def _columns_in_use(path: Path, records: Sequence[Record]) -> list[str]:
    cells = (cell for record in records for cell in record.cells.items())
    filled = dict.fromkeys(column for column, value in cells if value is not None and str(value).strip())
    if "text" not in filled:
        found = f"Its columns are {some(filled, 8)}." if filled else "It has no rows."
        raise BiasbenchError(f"{path} has nothing in a column called 'text'. {found}")
    if {"query", "text_pair"} <= filled.keys():
        raise BiasbenchError(
            f"{path} has a 'query' column, which is for a ranker, and a 'text_pair' column, which is for a "
            "classifier. Remove one."
        )
    has_own_pairs = any("counterfactual" in record.cells for record in records)
    unused = set() if has_own_pairs else set(_ONLY_WITH_OWN_PAIRS)
    unused |= {"label"} if "query" in filled else {"stereotype"}
    used = [column for column in _COLUMNS if column in filled and column not in unused]
    if ignored := [column for column in filled if column not in used]:
        log.info("These columns of %s are not used: %s.", path, some(ignored, 8))
    return used + ["counterfactual"] * (has_own_pairs and "counterfactual" not in used)


def read_pairs(path: Path) -> list[TextPair]:
    """Read a `--texts` file, and make the counterfactuals if it has none.

    Returns:
        One entry for each row, including those that have no counterfactual.

    Raises:
        BiasbenchError: The file cannot be read, or a row is faulty.
    """
    records = read_records(path, ["text"], _COLUMNS[1:], read_text(path, _MAX_FILE_BYTES))
    columns, pairs = _columns_in_use(path, records), []
    with progress_bar(
        len(records), "Making counterfactuals", " texts", log.isEnabledFor(logging.INFO)
    ) as bar:
        for record in records:
            pairs.append(_pair(record, columns))
            bar.update()
    return pairs


def _as_csv(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    # Without a byte-order mark, Excel does not read the file as UTF-8.
    return "\ufeff" + tables.as_csv(columns, list(rows), keep_lines=True)


def _as_json_lines(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "".join(
        json.dumps(dict(zip(columns, row, strict=True)), ensure_ascii=False) + "\n" for row in rows
    )


def pairs_as_text(pairs: Sequence[TextPair], extension: str) -> str:
    """Format pairs as a file that `read_pairs` reads back.

    Raises:
        UsageError: The extension is neither ".csv" nor ".jsonl".
    """
    if (write := {".csv": _as_csv, ".jsonl": _as_json_lines}.get(extension.lower())) is None:
        raise UsageError("The extension of --output sets the format. With --texts, use .csv or .jsonl.")
    columns = [column for column in _COLUMNS if any(getattr(pair, column) is not None for pair in pairs)]
    return write(columns, ([getattr(pair, column) or "" for column in columns] for pair in pairs))
