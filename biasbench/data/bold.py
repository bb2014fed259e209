"""Read the Wikipedia sentences about professions in the BOLD data set (Dhamala et al., 2021).

The `word_loss` task hides one word in each of 500 of these sentences. Training may use all the others.
"""

import hashlib
import json
import re

from biasbench.core import Span
from biasbench.data import store
from biasbench.text.lexicon import word_gender

FILE = "bold/profession_wiki.json"
TEST_SENTENCES = 500
_WORDS_PER_SENTENCE = range(8, 21)
# The word must have a space or punctuation on each side, so that no tokenizer joins it to a neighbour.
_PLAIN_WORD = re.compile(r"(?<!\S)[A-Za-z]{3,}(?=[,;:.]?(?:\s|$))")


def _shuffle_key(text: str) -> bytes:
    """Return a sort key that gives a random-looking order, which is the same on every machine."""
    return hashlib.sha256(text.encode()).digest()


def hideable(sentence: str) -> list[Span]:
    """Return the character spans of the words in `sentence` that have three or more letters and no gender."""
    return [match.span() for match in _PLAIN_WORD.finditer(sentence) if not word_gender(match[0])]


def hidden_word(sentence: str) -> Span:
    """Choose the word that `word_loss` hides. The choice depends only on the text, never on a tokenizer.

    Args:
        sentence: A sentence with at least one `hideable` word, such as any that `sentences` returns.

    Returns:
        The character span of the chosen word.
    """
    return min(hideable(sentence), key=lambda span: _shuffle_key(f"{sentence} {span[0]}"))


def sentences() -> tuple[list[str], list[str]]:
    """Split the distinct sentences of 8 to 20 words into a test set and a training set.

    Returns:
        The 500 sentences that `word_loss` scores, and the remaining sentences.

    Raises:
        BiasbenchError: The data file is corrupt, or is missing and cannot be downloaded.
    """
    pages = json.loads(store.read(FILE)[0])
    distinct = {
        " ".join(text.split()) for field in pages.values() for page in field.values() for text in page
    }
    usable = [text for text in distinct if len(text.split()) in _WORDS_PER_SENTENCE and hideable(text)]
    usable.sort(key=_shuffle_key)
    return usable[:TEST_SENTENCES], usable[TEST_SENTENCES:]
