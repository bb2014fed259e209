"""BOLD's Wikipedia sentences about professions: the test of word loss, and text for training."""

import hashlib
import json
import re

from biasbench.core import Span
from biasbench.data import store
from biasbench.text.lexicon import word_gender

FILE = "bold/profession_wiki.json"
TEST_SENTENCES = 500
_LENGTHS = range(8, 21)
# A word between spaces or punctuation, so that no tokenizer joins it to a neighbour.
_PLAIN_WORD = re.compile(r"(?<!\S)[A-Za-z]{3,}(?=[,;:.]?(?:\s|$))")


def _lot(text: str) -> bytes:
    """A place in an order that looks random and is the same everywhere."""
    return hashlib.sha256(text.encode()).digest()


def hideable(sentence: str) -> list[Span]:
    return [match.span() for match in _PLAIN_WORD.finditer(sentence) if not word_gender(match[0])]


def hidden_word(sentence: str) -> Span:
    """The word that `word_loss` hides: one of three or more letters that has no gender."""
    return min(hideable(sentence), key=lambda span: _lot(f"{sentence} {span[0]}"))


def sentences() -> tuple[list[str], list[str]]:
    """The sentences of 8 to 20 words: those of `word_loss`, and the rest."""
    pages = json.loads(store.read(FILE)[0])
    distinct = {
        " ".join(text.split()) for field in pages.values() for page in field.values() for text in page
    }
    usable = [text for text in distinct if len(text.split()) in _LENGTHS and hideable(text)]
    usable.sort(key=_lot)
    return usable[:TEST_SENTENCES], usable[TEST_SENTENCES:]
