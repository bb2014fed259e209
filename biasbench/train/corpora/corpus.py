"""Read a training corpus, in any of the supported formats, into documents of sentences."""

import csv
import logging
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from biasbench.data import conll, pins, store
from biasbench.data.tabular import (
    column_key,
    delimited_rows,
    json_records,
    looks_like_json,
    read_records,
    tidy,
)
from biasbench.data.text import read_text
from biasbench.errors import BiasbenchError, excerpt, some
from biasbench.text.sentence import Document, join, join_treebank
from biasbench.train.corpora import treebanks

log = logging.getLogger(__name__)

MAX_FILE_BYTES = 1 << 30
_MAX_ROWS = 10_000_000
_TABLES = (".csv", ".tsv", ".jsonl", ".ndjson", ".json")
# Only the first of these kinds that a folder has is read, so a README beside CoNLL files is not trained on.
_KINDS = (("conll", ".conllu"), (".txt",), _TABLES)
_TEXT_COLUMNS = ("text", "sentence")
_SENTENCE_END = re.compile(
    r"(?<!\bMr)(?<!\bMrs)(?<!\bMs)(?<!\bDr)(?<!\bSt)(?<!\b[A-Z])([.!?][\"”’']?)\s+(?=[\"“‘]?[A-Z])"
)
# A colour code, also as JSON writes it. Its final "m" would join the next word and hide a pronoun.
_TERMINAL_COLOUR = re.compile(r"(?:\x1b|(?<!\\)\\u001[bB])\[[\d;]*m")
_STOP_AT_LINE_END = re.compile(r"(?<!\.\w)[.!?][\"”’')\]]*[ \t]*$", re.MULTILINE)


def _is_wrapped(block: str) -> bool:
    """Tell a paragraph that is broken into lines from a list with one sentence on each line.

    Only in a paragraph does a line that starts in lower case continue the one before. A paragraph has
    capitals and a sentence's final stop, which the stop in "$3.50" or "example.com" is not.
    """
    has_capitals = not block.lstrip()[:1].islower() or bool(_SENTENCE_END.search(block))
    return has_capitals and bool(_SENTENCE_END.search(block) or _STOP_AT_LINE_END.search(block))


def split_prose(text: str) -> Iterator[Document]:
    """Split plain text into documents of sentences.

    Args:
        text: The text. A blank line ends a document. A line break ends a sentence, unless it clearly falls
            in the middle of one.

    Yields:
        The sentences of each document.
    """
    for block in re.split(r"\n\s*\n", text):
        if _is_wrapped(block):
            block = re.sub(r"(?<=[\w,;])[ \t]*\n[ \t]*(?=[a-z])", " ", block)
        lines = _SENTENCE_END.sub(r"\1\n", block).split("\n")
        yield [join(line.split()) for line in lines if line.strip()]


def _has_columns(lines: list[str]) -> bool:
    """Return whether nearly all lines split into equally many cells, at a delimiter that prose lacks."""
    for delimiter, after in (("\t", ""), ("|", ""), (";", r"(?=\S)"), (",", r"(?=[^\s\d”’'])")):
        cut = [line for line in lines if re.search(re.escape(delimiter) + after, line)]
        widths = [len(cells) for cells in csv.reader(cut, delimiter=delimiter)]
        if len(cut) > 1 and max(map(widths.count, widths)) >= 0.9 * len(lines):
            return True
    return False


def _is_table(text: str, path: Path) -> bool:
    lines = [line.strip()[:10_000] for line in text[:200_000].split("\n") if line.strip()][:100]
    has_header = bool(lines) and any(column_key(cell) == "text" for cell in re.split(r"[\t,;|]", lines[0]))
    return path.suffix.lower() in _TABLES or looks_like_json(text) or has_header or _has_columns(lines)


def _text_column(text: str, path: Path) -> str | None:
    """Return the column that holds the sentences. Only keys and the header count, and never a value."""

    def named_in(cells: Iterable[str]) -> str | None:
        names = set(map(column_key, cells))
        return next((name for name in _TEXT_COLUMNS if name in names), None)

    if looks_like_json(text):
        return named_in(next(json_records(text, path, (), _MAX_ROWS)).cells)
    rows = delimited_rows(text, path, lambda cells: named_in(cells) is not None, _MAX_ROWS)
    return named_in(rows[0][1]) if rows else None


def _read_table(text: str, path: Path) -> Iterator[Document]:
    """Read the text column of a table. Each row is one document."""
    column = _text_column(text, path)
    if column is None:
        raise BiasbenchError(
            f"{path} looks like a table, and has no column named 'text'. Add a header row that calls the "
            "column of sentences 'text', or give a file with only the sentences. "
            f"The file begins {excerpt(text.lstrip())}."
        )
    for record in read_records(path, [column], text=text, limit=_MAX_ROWS):
        if not isinstance(cell := record.cells.get(column), str):
            raise record.error(f"'{column}' is missing or is not text. Give it a string, which may be empty.")
        lines = "\n".join(map(tidy, cell.split("\n")))
        yield [sentence for paragraph in split_prose(lines) for sentence in paragraph]


def is_conll_2012(text: str, path: Path) -> bool:
    """Return whether a file is in CoNLL-2012 format, judging by its `text` and its `path`."""
    has_suffix = path.name.lower().endswith("conll") and not treebanks.looks_like_conll_u(text, path)
    return conll.looks_like(text) or has_suffix


def _read_file(path: Path) -> Iterable[Document]:
    text = _TERMINAL_COLOUR.sub("", read_text(path, MAX_FILE_BYTES))
    if is_conll_2012(text, path):
        return (list(map(join_treebank, document)) for document in treebanks.conll_2012(text, path))
    if treebanks.looks_like_conll_u(text, path):
        documents, marks_spaces = treebanks.conll_u(text, path), "SpaceAfter=" in text
        return ([treebanks.as_written(tokens, marks_spaces) for tokens in each] for each in documents)
    return _read_table(text, path) if text.strip() and _is_table(text, path) else split_prose(text)


def _corpus_files(folder: Path) -> list[Path]:
    present = sorted(p for p in folder.rglob("*") if p.is_file() and not p.name.startswith("."))
    by_kind = [[p for p in present if p.name.lower().endswith(suffixes)] for suffixes in _KINDS]
    if not any(by_kind):
        raise BiasbenchError(
            f"{folder} has no corpus files (CoNLL, CoNLL-U, text, CSV, TSV or JSON Lines). Check the path."
        )
    found, *other_kinds = filter(None, by_kind)
    if skipped := [p.name for kind in other_kinds for p in kind]:
        log.warning(
            "Only one kind of file is read from a folder. In %s, reading %s and not %s.",
            folder,
            some(p.name for p in found),
            some(skipped),
        )
    # OntoNotes has each document twice, with gold and with automatic annotation. Only the gold one is read.
    gold = {str(p).replace("gold_conll", "auto_conll") for p in found if p.name.endswith("gold_conll")}
    return [p for p in found if str(p) not in gold]


def read_corpus(corpus: str, read_file: Callable[[Path], Iterable[Document]] = _read_file) -> list[Document]:
    """Read a corpus.

    Args:
        corpus: The path of a file or a folder, or "litbank".
        read_file: Reads one file. By default its format is detected from its name and its content.

    Returns:
        The documents, each a list of sentences.

    Raises:
        BiasbenchError: The corpus is missing, empty or malformed.
    """
    path = Path(corpus)
    if corpus == "litbank":
        books = store.read(*pins.under("litbank/"))
        documents = [[join(line.split()) for line in book.splitlines() if line.strip()] for book in books]
    elif not path.exists():
        raise BiasbenchError(
            f"The corpus '{corpus}' is not a file, a folder, 'occupations' or 'litbank'. Check the path. "
            "The corpus 'wikipedia' is only for the recipes cda, dropout, inlp and sentence-debias."
        )
    else:
        documents = [
            d for file in (_corpus_files(path) if path.is_dir() else [path]) for d in read_file(file) if d
        ]
    if not documents:
        raise BiasbenchError(f"The corpus {corpus} is empty. Give one with English sentences.")
    return documents
