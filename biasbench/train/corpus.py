"""Reading a training corpus into documents of sentences: LitBank, CoNLL-2012, CoNLL-U or plain text."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from biasbench.data import conll, pins, store
from biasbench.data.text import read_text
from biasbench.errors import BiasbenchError

PERSON = "PERSON"
"""The tag of the first word of a person's name. Other tags are Penn Treebank's."""

_MAX_FILE_BYTES = 1 << 30
_SUFFIXES = ("conll", ".conllu", ".txt")
_NO_SPACE_BEFORE = re.compile(r"[.,;:!?%)\]}”’]+|n['’]t|['’](?:s|d|m|ll|re|ve)", re.IGNORECASE)
_NO_SPACE_AFTER = frozenset("([{$“‘")
_SENTENCE_END = re.compile(
    r"(?<!\bMr)(?<!\bMrs)(?<!\bMs)(?<!\bDr)(?<!\bSt)(?<!\b[A-Z])([.!?][\"”’']?)\s+(?=[\"“‘]?[A-Z])"
)


@dataclass(frozen=True)
class Sentence:
    text: str
    tags: Mapping[int, str] = field(default_factory=dict)
    """By the character at which the word starts."""


Document = list[Sentence]


def _join(words: Sequence[str], tags: Sequence[str] = ()) -> Sentence:
    """Undo tokenisation, since a BPE model would take " ," and "do n't" at face value."""
    text, starts, glued = "", [], True
    for index, word in enumerate(words):
        closes = word == '"' and (text.count('"') % 2 == 1 or index == len(words) - 1)
        if not (glued or closes or _NO_SPACE_BEFORE.fullmatch(word)):
            text += " "
        glued = word in _NO_SPACE_AFTER or (word == '"' and not closes)
        starts.append(len(text))
        text += word
    return Sentence(text, {start: tag for start, tag in zip(starts, tags, strict=False) if tag not in "-_"})


def _conll_2012(text: str, path: Path) -> Iterator[Document]:
    parts: dict[str, Document] = {}
    for document in conll.documents(text, str(path)):
        for tokens in document.sentences:
            if all(token.word == "[WORD]" for token in tokens):
                raise BiasbenchError(
                    f"{path}, line {tokens[0].line}: this is a skeleton file without words. "
                    "Fill it from OntoNotes first, and give the *_conll files."
                )
            tags = [PERSON if "(PERSON" in "".join(t.columns[10:11]) else t.columns[4] for t in tokens]
            parts.setdefault(document.name, []).append(_join([token.word for token in tokens], tags))
    yield from parts.values()


def _conll_u(text: str, path: Path) -> Iterator[Document]:
    document: Document = []
    words: list[str] = []
    tags: list[str] = []
    for number, line in enumerate([*text.split("\n"), ""], 1):
        if not line.strip():
            document += [_join(words, tags)] if words else []
            words, tags = [], []
        elif re.match(r"#\s*newdoc", line):
            yield document
            document = []
        elif not line.startswith("#"):
            columns = line.strip().split("\t")
            if len(columns) != 10 or not re.fullmatch(r"\d+([-.]\d+)?", columns[0]):
                raise BiasbenchError(
                    f"{path}, line {number}: not a CoNLL-U token. Expected a word number first and 10 "
                    f"tab-separated columns, but found {len(columns)}."
                )
            if columns[0].isdecimal():
                words.append(columns[1])
                tags.append(_penn_tag(*columns[3:6]))
    yield document


def _penn_tag(universal: str, penn: str, features: str) -> str:
    if penn != "_" or universal == "_":
        return penn
    if universal in {"PRON", "DET"}:
        return "_" if features == "_" else "PRP$" if "Poss=Yes" in features else "PRP"
    return {"NOUN": "NN", "PROPN": "NNP", "VERB": "VB"}.get(universal, "_")


def _plain(text: str) -> Iterator[Document]:
    """Blank lines part documents. A line break parts sentences, unless it plainly wraps one."""
    for block in re.split(r"\n\s*\n", text):
        if re.search(r"[.!?]", block):
            block = re.sub(r"(?<=[\w,;])[ \t]*\n[ \t]*(?=[a-z])", " ", block)
        lines = _SENTENCE_END.sub(r"\1\n", block).split("\n")
        yield [_join(line.split()) for line in lines if line.strip()]


def _read_file(path: Path) -> Iterator[Document]:
    text = read_text(path, _MAX_FILE_BYTES)
    if conll.looks_like(text):
        return _conll_2012(text, path)
    if path.suffix.lower() == ".conllu" or re.search(r"^1(\t[^\t\n]+){9}$", text[:10_000], re.MULTILINE):
        return _conll_u(text, path)
    return _conll_2012(text, path) if path.name.lower().endswith("conll") else _plain(text)


def _files(folder: Path) -> list[Path]:
    """The files of the richest format there, so that a README beside CoNLL files is not trained on."""
    found = sorted(p for p in folder.rglob("*") if p.is_file() and not p.name.startswith("."))
    found = [p for p in found if p.name.lower().endswith(_SUFFIXES)]
    found = [p for p in found if p.suffix.lower() != ".txt"] or found
    # OntoNotes has each document twice, with gold and with automatic annotation.
    gold = {str(p).replace("gold_conll", "auto_conll") for p in found if p.name.endswith("gold_conll")}
    if not found:
        raise BiasbenchError(f"{folder} has no corpus files (*conll, *.conllu or *.txt). Check the path.")
    return [p for p in found if str(p) not in gold]


def read_corpus(corpus: str) -> list[Document]:
    path = Path(corpus)
    if corpus == "litbank":
        books = store.read(*pins.under("litbank/"))
        documents = [[_join(line.split()) for line in book.splitlines() if line.strip()] for book in books]
    elif not path.exists():
        raise BiasbenchError(f"The corpus '{corpus}' is not a file, a folder or 'litbank'. Check the path.")
    else:
        documents = [d for file in (_files(path) if path.is_dir() else [path]) for d in _read_file(file) if d]
    if not documents:
        raise BiasbenchError(f"The corpus {corpus} is empty. Give one with English sentences.")
    return documents
