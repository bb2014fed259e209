"""Tables as people really save them: any common delimiter, title rows, blank rows, loose headers."""

import csv
import io
import json
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from biasbench.data.text import read_text
from biasbench.errors import BiasbenchError, excerpt

MAX_ROWS = 200_000
_DELIMITERS = "\t,;|"
_TITLE_LINES = 50


@dataclass(frozen=True)
class Record:
    where: str
    """The file and row, for messages."""
    cells: dict[str, Any]

    def error(self, message: str) -> BiasbenchError:
        return BiasbenchError(f"{self.where}: {message}")


def column_key(header: str) -> str:
    return re.sub(r"[\W_]", "", header.lower())


def tidy(cell: str) -> str:
    """Drop differences that nobody can see: Unicode form, kinds of space, zero-width characters."""
    return " ".join(
        re.sub("[\u00ad\u200b\u200e\u200f\u2060]", "", unicodedata.normalize("NFC", cell)).split()
    )


def _check_size(text: str, path: Path) -> None:
    if len(re.findall(r"\w.*", text)) > MAX_ROWS + _TITLE_LINES:
        raise BiasbenchError(f"{path} is over the limit of {MAX_ROWS:,} rows. Split it into smaller files.")


def looks_like_json(text: str) -> bool:
    return bool(re.match(r"\s*(?:(?:#|//).*\n\s*)*(?:\[\s*)?\{\s*\"", text))


def json_records(text: str, path: Path) -> Iterator[Record]:
    """Objects one after another, on a line each or not, bare or in an array."""
    _check_size(text, path)
    between = re.compile(r"(?:[\s,\[\]]|(?:#|//).*)*")
    decoder, position, line, counted = json.JSONDecoder(object_pairs_hook=_without_repeats), 0, 1, 0
    while (gap := between.match(text, position)) and (position := gap.end()) < len(text):
        line, counted = line + text.count("\n", counted, position), position
        try:
            value, position = decoder.raw_decode(text, position)
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", error)
            raise BiasbenchError(
                f"{path}, row {line}: not valid JSON ({cause}). Put one object on a line."
            ) from error
        if not isinstance(value, dict):
            raise BiasbenchError(f"{path}, row {line}: expected a JSON object, found {excerpt(str(value))}.")
        yield Record(f"{path}, row {line}", value)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    cells: dict[str, Any] = {}
    for name, value in pairs:
        key = column_key(name)
        if key in cells and cells[key] != value:
            raise ValueError(f"the key '{name}' stands twice")
        cells[key] = value
    return cells


def _cells(line: str, delimiter: str) -> list[str]:
    return [
        tidy(cell)
        for cell in next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True), [])
    ]


def _rows(
    text: str, first_line: int, delimiter: str, path: Path, **dialect: Any
) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, **dialect)
    number = first_line
    try:
        for cells in reader:
            yield number, cells
            number = first_line + reader.line_num
    except csv.Error as error:
        raise BiasbenchError(
            f"{path}, row {number}: cannot be split into cells ({error}). Quote whole cells, double any "
            "quotation mark inside one, and keep cells short."
        ) from error


def delimited_rows(
    text: str, path: Path, starts_table: Callable[[list[str]], bool]
) -> list[tuple[int, list[str]]] | None:
    """The numbered rows from the first that `starts_table`, under whichever delimiter makes it so."""
    _check_size(text, path)
    lines = text.split("\n")
    heads = [index for index, line in enumerate(lines) if line.strip(_DELIMITERS + " ")][:_TITLE_LINES]
    found = next(((i, d) for i in heads for d in _DELIMITERS if starts_table(_cells(lines[i], d))), None)
    if found is None:
        return None
    start, delimiter = found
    body = "\n".join(lines[start:])
    try:
        # Spaces around a quoted cell are not CSV, but typed files have them.
        edge = re.escape(delimiter)
        snug = re.sub(rf'(^|{edge}) *("(?:[^"]|"")*+") *(?={edge}|$)', r"\1\2", body, flags=re.MULTILINE)
        rows = list(_rows(snug, start + 1, delimiter, path, strict=True))
    except BiasbenchError:
        if delimiter != "\t":
            raise
        # Many programs write TSV with no quoting at all, so a quotation mark is just text.
        rows = list(_rows(body, start + 1, delimiter, path, quoting=csv.QUOTE_NONE))
    return [
        (number, cells)
        for number, cells in rows
        if any(re.search(r"\w", cell) for cell in cells)
        and not (cells[0].lstrip().startswith("#") and len(cells) < len(rows[0][1]))
    ]


def read_records(path: Path, required: Sequence[str], optional: Sequence[str]) -> list[Record]:
    """The rows of a CSV, TSV or JSON Lines file, by column."""
    text = read_text(path)
    if looks_like_json(text):
        return list(json_records(text, path))
    rows = delimited_rows(text, path, lambda cells: set(required) <= set(map(column_key, cells)))
    if rows is None:
        start = f"It begins {excerpt(text.strip().partition(chr(10))[0])}" if text.strip() else "It is empty"
        raise BiasbenchError(f"{path} has no header row with the columns {', '.join(required)}. {start}.")
    header = [column_key(cell) for cell in rows[0][1]]
    for name in (*required, *optional):
        if header.count(name) > 1:
            raise BiasbenchError(f"{path}, row {rows[0][0]}: the column '{name}' stands twice. Remove one.")
    width = max(index for index, name in enumerate(header) if name) + 1
    records = []
    for number, cells in rows[1:]:
        record = Record(f"{path}, row {number}", dict(zip(header, cells, strict=False)))
        if any(map(tidy, cells[width:])):
            raise record.error(
                f"{len(cells)} cells under {width} columns. "
                "Put quotation marks around text that has the delimiter."
            )
        if [column_key(cell) for cell in cells[:width]] != header[:width]:
            records.append(record)
    return records
