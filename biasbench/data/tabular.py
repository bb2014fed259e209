"""Tables as people really save them: any common delimiter, title rows, blank rows, loose headers."""

import csv
import itertools
import json
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from biasbench.data.text import read_text
from biasbench.errors import BiasbenchError, excerpt

MAX_ROWS = 200_000
_DELIMITERS = "\t,;|"
_TITLE_LINES = 50
_QUOTED_TSV_CELL = re.compile(r'(?:^|\t) *"(?:[^"]|"")*+" *(?:\t|$)', re.MULTILINE)
_AROUND_JSON = re.compile(r"^ *(?:```|//|#).*", re.MULTILINE)  # comments, and the fences of pasted code


@dataclass(frozen=True)
class Record:
    where: str
    """The file and row, for messages."""
    cells: dict[str, Any]
    """A column that the caller named is under that name, and any other as the file spells it."""
    line: str = ""
    """A delimited row as it was typed."""

    def error(self, message: str) -> BiasbenchError:
        return BiasbenchError(f"{self.where}: {message}")


def column_key(header: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", header).lower())


def tidy(cell: str) -> str:
    """Drop differences that nobody can see: Unicode form, kinds of space, zero-width characters."""
    visible = re.sub("[\u00ad\u200b\u200e\u200f\u2060]", "", cell)
    return " ".join(unicodedata.normalize("NFC", visible).split())


def _limited(rows: Iterable[Any], path: Path, most: int) -> list[Any]:
    kept = list(itertools.islice(rows, most + 1))
    if len(kept) > most:
        raise BiasbenchError(f"{path} is over the limit of {most:,} rows. Split it into smaller files.")
    return kept


def looks_like_json(text: str) -> bool:
    return bool(re.match(r'\s*(?:\[\s*)?\{\s*"', _AROUND_JSON.sub("", text[:100_000])))


def _object(known: dict[str, str], pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    cells: dict[str, Any] = {}
    for name, value in pairs:
        if isinstance(value, str) and re.search("[\ud800-\udfff]", value):
            raise ValueError(f"{excerpt(value)} has half of a character")
        if cells.setdefault(known.get(column_key(name), name), value) not in [value]:
            raise ValueError(f"the key {excerpt(name)} stands twice")
    return cells


def _json(text: str, path: Path, first_line: int, columns: Sequence[str] = ()) -> Any:
    try:
        return json.loads(text, object_pairs_hook=partial(_object, {column_key(c): c for c in columns}))
    except (ValueError, RecursionError) as error:
        row, cause = first_line + getattr(error, "lineno", 1) - 1, getattr(error, "msg", error)
        raise BiasbenchError(
            f"{path}, row {row}: not valid JSON ({cause}). Give one whole array, or one object on each line."
        ) from error


def json_records(text: str, path: Path, columns: Sequence[str], max_rows: int = MAX_ROWS) -> Iterator[Record]:
    """The objects of a JSON array, or of JSON Lines."""
    text = _AROUND_JSON.sub("", text)
    if text.lstrip().startswith("["):
        values = ((f"entry {n}", value) for n, value in enumerate(_json(text.rstrip(), path, 1, columns), 1))
    else:
        lines = enumerate(text.split("\n"), 1)
        values = ((f"row {n}", _json(line, path, n, columns)) for n, line in lines if line.strip())
    for place, value in _limited(values, path, max_rows):
        if not isinstance(value, dict):
            raise BiasbenchError(f"{path}, {place}: expected a JSON object, found {excerpt(str(value))}.")
        yield Record(f"{path}, {place}", value)


def _rows(lines: Sequence[str], start: int, delimiter: str, path: Path) -> Iterator[tuple[int, list[str]]]:
    """The numbered rows from `lines[start]` on, without blank rows, rules and comments."""
    # Many programs write TSV with no quoting at all, and a quotation mark is then just text.
    plain = delimiter == "\t" and not _QUOTED_TSV_CELL.search("\n".join(lines[start:]))
    quoting: Any = csv.QUOTE_NONE if plain else csv.QUOTE_MINIMAL
    trimmed = (line.rstrip(" ") + "\n" for line in lines[start:])
    reader = csv.reader(trimmed, delimiter=delimiter, quoting=quoting, skipinitialspace=True, strict=True)
    number = start + 1
    try:
        for cells in reader:
            if re.search(r"\w", "".join(cells)) and (any(cells[1:]) or not re.match(r"#+\s", cells[0])):
                yield number, cells
            number = start + 1 + reader.line_num
    except csv.Error as error:
        raise BiasbenchError(
            f"{path}, row {number}: cannot be split into cells ({error}). Quote whole cells, with no space "
            "after the closing mark, double any quotation mark inside one, and keep cells short."
        ) from error


def _header_cells(line: str, delimiter: str) -> list[str]:
    return list(map(tidy, next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True))))


def delimited_rows(
    text: str, path: Path, starts_table: Callable[[list[str]], bool], max_rows: int = MAX_ROWS
) -> list[tuple[int, list[str]]] | None:
    """The numbered rows from the first that `starts_table`, under whichever delimiter makes it so."""
    lines = text.split("\n")
    filled = (index for index, line in enumerate(lines) if line.strip(_DELIMITERS + " "))
    for start in itertools.islice(filled, _TITLE_LINES):
        split = {mark: _header_cells(lines[start], mark) for mark in _DELIMITERS}
        if fitting := [mark for mark in _DELIMITERS if starts_table(split[mark])]:
            rows = _rows(lines, start, max(fitting, key=lambda mark: len(split[mark])), path)
            return [*itertools.islice(rows, 1), *_limited(rows, path, max_rows)]
    return None


def read_records(
    path: Path, required: Sequence[str], optional: Sequence[str] = (), text: str = "", limit: int = MAX_ROWS
) -> list[Record]:
    """The rows of a CSV, TSV, JSON Lines or JSON file, by column. A short row or object lacks some cells."""
    text = text or read_text(path)
    if looks_like_json(text):
        return list(json_records(text, path, [*required, *optional], limit))
    needed = set(map(column_key, required))
    rows = delimited_rows(text, path, lambda cells: needed <= set(map(column_key, cells)), limit)
    if not rows:
        start = f"It begins {excerpt(text.strip().partition(chr(10))[0])}" if text.strip() else "It is empty"
        raise BiasbenchError(f"{path} has no header row with the columns {', '.join(required)}. {start}.")
    known = {column_key(name): name for name in (*required, *optional)}
    header = [known.get(column_key(cell), tidy(cell)) for cell in rows[0][1]]
    if twice := [name for name in known.values() if header.count(name) > 1]:
        raise BiasbenchError(f"{path}, row {rows[0][0]}: the column '{twice[0]}' stands twice. Remove one.")
    width = max(index for index, name in enumerate(header) if name) + 1
    keys, lines, records = list(map(column_key, header[:width])), text.split("\n"), []
    for number, cells in rows[1:]:
        record = Record(f"{path}, row {number}", dict(zip(header, cells, strict=False)), lines[number - 1])
        if any(map(tidy, cells[width:])):
            raise record.error(f"{len(cells)} cells under {width} columns. Quote text with a delimiter.")
        if list(map(column_key, cells[:width])) != keys:  # else the header stands again
            records.append(record)
    return records


def read_rows(path: Path) -> list[tuple[int, list[str]]]:
    """The numbered rows of a small headerless sheet or JSON array, without empty cells or comments."""
    text = read_text(path)
    if re.match(r'\s*[\[{]\s*["\[\]{]', text):
        entries = _json(text, path, 1)
        rows = [(n, entry if isinstance(entry, list) else [entry]) for n, entry in enumerate(entries, 1)]
        if isinstance(entries, dict) or not all(isinstance(cell, str) for _, cells in rows for cell in cells):
            raise BiasbenchError(f"{path} is JSON, but not an array of words or of rows of words.")
    else:
        lines = ["" if line.lstrip().startswith(("#", "sep=", "```")) else line for line in text.split("\n")]
        delimiter = max(_DELIMITERS, key=lambda mark: sum(mark in line for line in lines))
        rows = _limited(_rows(lines, 0, delimiter, path), path, MAX_ROWS)
    return [(number, words) for number, cells in rows if (words := list(filter(None, map(tidy, cells))))]
