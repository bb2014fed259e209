"""The word lists of SN and of augmentation: the public ones, or the user's."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path

from biasbench.data import store
from biasbench.data.text import read_text
from biasbench.english import word_gender
from biasbench.errors import BiasbenchError

PAIR_FILES = ("gender-pairs/male_word_file.txt", "gender-pairs/female_word_file.txt")
STEREOTYPE_FILE = "stereotype-words/stereotype_list.tsv"


def _lines(path: Path) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(read_text(path).split("\n"), 1):
        cells = [word for cell in re.split(r"[\t,;]", line) if (word := cell.strip().strip("\"'").strip())]
        if cells and not cells[0].startswith("#"):
            yield number, cells


def read_pairs(path: Path) -> list[tuple[str, str]]:
    """A male word and a female word on each line."""
    lines = list(_lines(path))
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


def gender_pairs(path: Path | None) -> list[tuple[str, str]]:
    if path:
        return read_pairs(path)
    male, female = (text.split() for text in store.read(*PAIR_FILES))
    return list(zip(male, female, strict=True))


def stereotype_words(path: Path | None) -> list[str]:
    return (
        [word for _, cells in _lines(path) for word in cells]
        if path
        else store.read(STEREOTYPE_FILE)[0].split()
    )
