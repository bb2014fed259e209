"""Read CoNLL-2012 files, the format of the OntoNotes corpus and of many coreference resolvers' output.

Each document lies between a `#begin document` line and an `#end document` line. It has one token on each
line, and a blank line between sentences.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from biasbench.errors import BiasbenchError

_ESCAPES = {
    "-LRB-": "(",
    "-RRB-": ")",
    "-LSB-": "[",
    "-RSB-": "]",
    "-LCB-": "{",
    "-RCB-": "}",
    "/.": ".",
    "/?": "?",
    "/-": "-",
    "``": '"',
    "''": '"',
}
_BEGIN = re.compile(r"#\s*begin document\s*(?:\((.*)\)|([^;\s]+))", re.IGNORECASE)


@dataclass(frozen=True)
class Token:
    """One token line.

    Attributes:
        line: The line's number in the file, counted from 1.
        columns: The line's fields: document, part, word number, word, and then any annotations.
    """

    line: int
    columns: list[str]

    @property
    def word(self) -> str:
        """The word, with treebank escapes such as `-LRB-` turned back into ordinary characters."""
        return _ESCAPES.get(self.columns[3], self.columns[3])


@dataclass(frozen=True)
class Document:
    """One document.

    Attributes:
        name: The name that its `#begin document` line gives.
        line: The number of that line in the file, counted from 1.
        sentences: The tokens of each sentence.
    """

    name: str
    line: int
    sentences: list[list[Token]] = field(default_factory=list)


def looks_like(text: str) -> bool:
    """Return whether `text` looks like a CoNLL-2012 file: a `#begin document` line is near its start."""
    return bool(re.search(r"^\s*#\s*begin document", text[:10_000], re.MULTILINE | re.IGNORECASE))


def documents(text: str, source: str) -> Iterator[Document]:
    """Parse a CoNLL-2012 file.

    Args:
        text: The file's content.
        source: The file's name, for error messages.

    Yields:
        Each document, in the order of the file.

    Raises:
        BiasbenchError: A line is not a token, or a document has no `#end document` line.
    """
    document: Document | None = None
    in_sentence = False
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if begin := _BEGIN.match(line):
            if document:
                raise BiasbenchError(
                    f"{source}, line {number}: a new document begins, but the previous one has no "
                    "'#end document' line. Add that line."
                )
            document = Document(begin[1] or begin[2] or "", number)
        elif re.match(r"#\s*end document", line, re.IGNORECASE) and document:
            yield document
            document = None
        elif line and not line.startswith("#"):
            columns = line.split()
            if document is None or len(columns) < 5 or not columns[2].isdecimal():
                raise BiasbenchError(
                    f"{source}, line {number}: not a CoNLL-2012 token. "
                    "Expected at least 5 columns "
                    "(document, part, word number, word, ...) after a '#begin document' line."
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
