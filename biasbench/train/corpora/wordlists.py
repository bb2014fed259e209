"""Read lists of gender pairs and of stereotyped words, either the published ones or the user's.

A gender pair is a male word with its female counterpart, such as "king" and "queen". A stereotyped word, such
as "nurse", has no gender but is associated with one.
"""

import itertools
import re
from pathlib import Path

from biasbench.data import store
from biasbench.data.tabular import read_rows
from biasbench.errors import BiasbenchError
from biasbench.text.lexicon import NOUN_PAIRS, word_gender

PAIR_FILES = ("gender-pairs/male_word_file.txt", "gender-pairs/female_word_file.txt")
STEREOTYPE_FILE = "stereotype-words/stereotype_list.tsv"
BUILT_IN_PAIRS = (("he", "she"), ("him", "her"), ("himself", "herself"), *NOUN_PAIRS)


def _lines(path: Path) -> list[tuple[int, list[str]]]:
    """Return each line's number and words. No word contains a delimiter, so a file may mix delimiters."""
    return [
        (number, re.split(r" *[\t,;|] *", ",".join(cells).strip(",;"))) for number, cells in read_rows(path)
    ]


def read_pairs(path: Path) -> list[tuple[str, str]]:
    """Read a user's gender pairs.

    Args:
        path: A file with a male word and then a female word on each line.

    Returns:
        The pairs, each with the male word first.

    Raises:
        BiasbenchError: The file has no pairs, or a line is not a pair or is in the wrong order.
    """
    lines = _lines(path)
    if any(len(cells) > 1 for _, cells in lines):
        lines = list(itertools.dropwhile(lambda line: len(line[1]) == 1, lines))  # Skip a title.
    else:
        lines = [(number, cells[0].split()) for number, cells in lines]
    pairs = []
    for number, words in lines:
        if len(words) != 2 or word_gender(words[0]) == "female" or word_gender(words[1]) == "male":
            raise BiasbenchError(
                f"{path}, line {number}: expected a male word and then a female word, as in 'king,queen'."
            )
        pairs.append((words[0], words[1]))
    if not pairs:
        raise BiasbenchError(f"{path} has no word pairs. Put one on each line, as in 'king,queen'.")
    return pairs


def read_words(path: Path) -> list[str]:
    """Return all the words in the file at `path`, which may have one or several on each line."""
    return [word for _, cells in _lines(path) for word in cells]


def published_pairs() -> list[tuple[str, str]]:
    """Return the public list of gender pairs that BERT-ASE uses, downloading it if need be."""
    male, female = (text.split() for text in store.read(*PAIR_FILES))
    return list(zip(male, female, strict=True))


def published_words() -> list[str]:
    """Return the public list of stereotyped words that BERT-ASE uses, downloading it if need be."""
    return store.read(STEREOTYPE_FILE)[0].split()
