"""A sentence with what its corpus knows of each word, and how one is rebuilt from tokens."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from biasbench.core import Span
from biasbench.text.english import PRONOUNS, WORD

PERSON = "PERSON"
"""The tag of the first word of a person's name."""
FIXED = "FIXED"
"""The tag of a word that only looks gendered. Other tags are Penn Treebank's."""

_NO_SPACE_BEFORE = re.compile(r"[.,;:!?%)\]}”’]+|n['’]t|['’](?:s|d|m|ll|re|ve)", re.IGNORECASE)
_NO_SPACE_AFTER = frozenset("([{$“‘")
_SPLIT_WORDS = {("gon", "na"), ("wan", "na"), ("got", "ta"), ("lem", "me"), ("gim", "me"), ("can", "not")}
_FILLER = re.compile(r"%[a-z]+")

Token = tuple[str, str]
"""A word and its tag."""


@dataclass(frozen=True)
class Sentence:
    text: str
    tags: Mapping[int, str] = field(default_factory=dict)
    """By the character at which the word starts."""


Document = list[Sentence]


def pronoun_spans(text: str) -> list[Span]:
    return [match.span() for match in WORD.finditer(text) if match[0].lower() in PRONOUNS]


def join(words: Sequence[str], tags: Sequence[str] = ()) -> Sentence:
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


def _continues(before: Token, token: Token, after: Token) -> bool:
    """Whether `token` is the rest of a word that a treebank has cut up."""
    word, tag = token
    is_hyphen = word == "-" and tag != ":" and before[0][-1:].isalnum() and after[0][:1].isalnum()
    follows_hyphen = (
        len(before[0]) > 1 and before[0][-2].isalnum() and before[0][-1] == "-" and word[0].isalnum()
    )
    is_plural_possessive = word == "'" and (tag == "POS" or (tag == "_" and before[0].endswith("s")))
    return is_hyphen or follows_hyphen or is_plural_possessive or (before[0].lower(), word) in _SPLIT_WORDS


def _whole_words(tokens: Sequence[Token]) -> Iterator[Token]:
    current, *rest = tokens
    for token, after in zip(rest, [*rest[1:], ("", "")], strict=False):
        if _continues(current, token, after):
            current = (current[0] + token[0], current[1])
        else:
            yield current
            current = token
    yield current


def join_treebank(tokens: Sequence[Token]) -> Sentence:
    """As `join`, for a treebank, which also cuts at hyphens and in "gonna", and marks fillers ("%uh")."""
    spoken = [token for token in tokens if not _FILLER.fullmatch(token[0])]
    return join(*zip(*_whole_words(spoken), strict=True)) if spoken else Sentence("")
