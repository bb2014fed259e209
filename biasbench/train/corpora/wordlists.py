"""The word lists of SN and of augmentation: the public ones, or the user's."""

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
    """No word holds a delimiter, so a typed list may mix them."""
    return [
        (number, re.split(r" *[\t,;|] *", ",".join(cells).strip(",;"))) for number, cells in read_rows(path)
    ]


def read_pairs(path: Path) -> list[tuple[str, str]]:
    """A male word and a female word on each line."""
    lines = _lines(path)
    if any(len(cells) > 1 for _, cells in lines):
        lines = list(itertools.dropwhile(lambda line: len(line[1]) == 1, lines))  # a title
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
    return [word for _, cells in _lines(path) for word in cells]


def published_pairs() -> list[tuple[str, str]]:
    male, female = (text.split() for text in store.read(*PAIR_FILES))
    return list(zip(male, female, strict=True))


def published_words() -> list[str]:
    return store.read(STEREOTYPE_FILE)[0].split()
