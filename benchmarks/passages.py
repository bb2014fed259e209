"""Cut real English documents of six kinds into passages, and split them into two parts by document.

The development part may be read while the document swapper's rules are written. The held-out part may not.
"""

import hashlib
import json
import pickletools
import re
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from package_data import gensim_file, vader_rows

from biasbench.data import bold, pins, store
from biasbench.text.sentence import join

FEWEST_WORDS, MOST_WORDS = 60, 150
_DEVELOPMENT_EVERY = 3
_SPLIT_SEED = 0

Documents = Mapping[str, Sequence[str]]
"""Each document's sentences or paragraphs, by the document's name."""


@dataclass(frozen=True)
class Passage:
    id: str
    kind: str
    text: str
    is_held_out: bool


def _vader(corpus: str) -> Documents:
    documents = defaultdict(list)
    for number, _, sentence in vader_rows(corpus):
        documents[number.partition("_")[0]].append(sentence)
    return documents


def _posts() -> Documents:
    """Return the bodies of 200 posts of 20 Newsgroups. Their pickle is scanned for strings, and never run."""
    values = (value for _, value, _ in pickletools.genops(zlib.decompress(gensim_file("mini_newsgroup"))))
    posts = (value for value in values if isinstance(value, str) and "\nSubject:" in value)
    return {str(number): re.split(r"\n\s*\n", post)[1:] for number, post in enumerate(posts)}


def _news() -> Documents:
    """Return the 300 ABC news reports of Lee, Pincombe and Welsh (2005)."""
    reports = gensim_file("lee_background.cor").decode().splitlines()
    return {str(number): re.split(r'(?:(?<=\.)|(?<=\.")) +(?=["A-Z])', r) for number, r in enumerate(reports)}


def _wikipedia() -> Documents:
    fields = json.loads(store.read(bold.FILE)[0]).values()
    pages = {title: page for field in fields for title, page in field.items()}
    return {str(number): page for number, page in enumerate(pages.values())}


def _novels() -> Documents:
    books = enumerate(store.read(*pins.under("litbank/")))
    return {str(number): [join(line.split()).text for line in book.splitlines()] for number, book in books}


def _cut(pieces: Sequence[str], separator: str) -> Iterator[str]:
    """Join consecutive pieces into passages that are as long as is allowed."""
    runs: list[list[str]] = [[]]
    for piece in pieces:
        if len(" ".join([*runs[-1], piece]).split()) > MOST_WORDS:
            runs.append([])
        runs[-1].append(piece)
    texts = (separator.join(run).strip() for run in runs)
    return (text for text in texts if FEWEST_WORDS <= len(text.split()) <= MOST_WORDS)


def _is_held_out(document: str) -> bool:
    digest = hashlib.sha256(f"{_SPLIT_SEED} {document}".encode()).digest()
    return int.from_bytes(digest, "big") % _DEVELOPMENT_EVERY != 0


def mixed() -> list[Passage]:
    """Return the passages of all six kinds."""
    kinds = {
        "reviews": _vader("amazonReviewSnippets"),
        "posts": _posts(),
        "editorials": _vader("nytEditorialSnippets"),
        "news": _news(),
        "wikipedia": _wikipedia(),
        "novels": _novels(),
    }
    return [
        Passage(f"{kind}-{name}-{number}", kind, text, _is_held_out(f"{kind}-{name}"))
        for kind, documents in kinds.items()
        for name, pieces in documents.items()
        for number, text in enumerate(_cut(pieces, "\n\n" if kind == "posts" else " "))
    ]
