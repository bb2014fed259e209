"""CoNLL-2012 files, as used by OntoNotes and by coreference resolvers."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from biasbench.errors import BiasbenchError

_ESCAPES = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}
_ESCAPES |= {"/.": ".", "/?": "?", "/-": "-", "``": '"', "''": '"'}
_BEGIN = re.compile(r"#\s*begin document\s*(?:\((.*)\)|([^;\s]+))", re.IGNORECASE)


@dataclass(frozen=True)
class Token:
    line: int
    columns: list[str]

    @property
    def word(self) -> str:
        return _ESCAPES.get(self.columns[3], self.columns[3])


@dataclass(frozen=True)
class Document:
    name: str
    line: int
    sentences: list[list[Token]] = field(default_factory=list)


def looks_like(text: str) -> bool:
    return bool(re.search(r"^\s*#\s*begin document", text[:10_000], re.MULTILINE | re.IGNORECASE))


def documents(text: str, source: str) -> Iterator[Document]:
    document: Document | None = None
    in_sentence = False
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if begin := _BEGIN.match(line):
            if document:
                raise BiasbenchError(f"{source}, line {number}: the document before has no '#end document'.")
            document = Document(begin[1] or begin[2] or "", number)
        elif re.match(r"#\s*end document", line, re.IGNORECASE) and document:
            yield document
            document = None
        elif line and not line.startswith("#"):
            columns = line.split()
            if document is None or len(columns) < 5 or not columns[2].isdecimal():
                raise BiasbenchError(
                    f"{source}, line {number}: not a CoNLL-2012 token. "
                    "Expected at least 5 columns (document, "
                    "part, word number, word, ...) after a '#begin document' line."
                )
            if not in_sentence:
                document.sentences.append([])
            document.sentences[-1].append(Token(number, columns))
        in_sentence = bool(line) and not line.startswith("#")
    if document:
        raise BiasbenchError(
            f"{source}, line {document.line}: this document has no '#end document', "
            "so the file looks cut off."
        )
