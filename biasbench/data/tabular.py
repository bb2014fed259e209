"""Tables as people really save them: any common delimiter, title rows, blank rows, loose headers."""

import csv
import itertools
import json
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from biasbench.data.text import MAX_FILE_BYTES, read_text
from biasbench.errors import BiasbenchError, excerpt

MAX_ROWS = 200_000
_DELIMITERS = "\t,;|"
_TITLE_LINES = 50
_QUOTED_TSV_CELL = re.compile(r'(?:^|\t) *"(?:[^"]|"")*+" *(?:\t|$)', re.MULTILINE)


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
    return bool(re.match(r'\s*(?:\[\s*)?\{\s*"', text))


def _json(text: str, path: Path, first_line: int, columns: Sequence[str] = ()) -> Any:
    known = {column_key(name): name for name in columns}

    def cells(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for name, value in pairs:
            if found.setdefault(known.get(column_key(name), name), value) not in [value]:
                raise ValueError(f"the key {excerpt(name)} stands twice")
        return found

    try:
        value = json.loads(text, object_pairs_hook=cells)
        json.dumps(value, ensure_ascii=False).encode()
    except UnicodeEncodeError as error:
        half = error.object[max(0, error.start - 30) : error.end]
        raise BiasbenchError(
            f"{path}, row {first_line}: {half!r} ends in half of a character. Remove it or complete it."
        ) from error
    except (ValueError, RecursionError) as error:
        row, cause = first_line + getattr(error, "lineno", 1) - 1, getattr(error, "msg", error)
        raise BiasbenchError(
            f"{path}, row {row}: not valid JSON ({cause}). Give one whole array, or one object on each line."
        ) from error
    return value


def json_records(text: str, path: Path, columns: Sequence[str], max_rows: int = MAX_ROWS) -> Iterator[Record]:
    """The objects of a JSON array, or of JSON Lines."""
    values: Iterable[tuple[str, Any]]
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
    """The numbered rows from `lines[start]` on, without blank rows and rules."""
    # Many programs write TSV with no quoting at all, and a quotation mark is then just text.
    plain = delimiter == "\t" and not _QUOTED_TSV_CELL.search("\n".join(lines[start:]))
    reader = csv.reader(
        (line.rstrip(" ") + "\n" for line in lines[start:]),
        delimiter=delimiter,
        quoting=csv.QUOTE_NONE if plain else csv.QUOTE_MINIMAL,
        skipinitialspace=True,
        strict=True,
    )
    number = start + 1
    try:
        for cells in reader:
            if re.search(r"\w", "".join(cells)):
                yield number, cells
            number = start + 1 + reader.line_num
    except csv.Error as error:
        raise BiasbenchError(
            f"{path}, row {number}: cannot be split into cells ({error}). Quote whole cells, with no space "
            "after the closing mark, double any quotation mark inside one, and keep cells short."
        ) from error


def _is_comment(cells: Sequence[str]) -> bool:
    return bool(re.match(r"#+\s", cells[0])) and not any(cells[1:])


def delimited_rows(
    text: str, path: Path, starts_table: Callable[[list[str]], bool], max_rows: int = MAX_ROWS
) -> list[tuple[int, list[str]]] | None:
    """The numbered rows from the first that `starts_table`, under whichever delimiter makes it so."""
    lines = text.split("\n")
    filled = (index for index, line in enumerate(lines) if line.strip(_DELIMITERS + " "))
    for start, delimiter in itertools.product(itertools.islice(filled, _TITLE_LINES), _DELIMITERS):
        first = next(csv.reader([lines[start][:10_000]], delimiter=delimiter, skipinitialspace=True))
        if starts_table([tidy(cell) for cell in first]):
            rows = _rows(lines, start, delimiter, path)
            head = list(itertools.islice(rows, 1))
            return head + _limited((row for row in rows if not _is_comment(row[1])), path, max_rows)
    return None


def read_records(
    path: Path,
    required: Sequence[str],
    optional: Sequence[str] = (),
    *,
    max_bytes: int = MAX_FILE_BYTES,
    max_rows: int = MAX_ROWS,
) -> list[Record]:
    """The rows of a CSV, TSV, JSON Lines or JSON file, by column. A short row or object lacks some cells."""
    text = read_text(path, max_bytes)
    if looks_like_json(text):
        return list(json_records(text, path, [*required, *optional], max_rows))
    needed = set(map(column_key, required))
    rows = delimited_rows(text, path, lambda cells: needed <= set(map(column_key, cells)), max_rows)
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
            raise record.error(
                f"{len(cells)} cells under {width} columns. "
                "Put quotation marks around text that has the delimiter."
            )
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
