"""The `Sentence` type, and detokenisation: rebuilding a sentence's text from its tokens."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from biasbench.core import Span
from biasbench.text.english import PRONOUNS, WORD

PERSON = "PERSON"
"""The tag of the first word of a person's name."""
FIXED = "FIXED"
"""The tag of a word that looks gendered but must not be swapped, such as "King" in "King Street"."""

_NO_SPACE_BEFORE = re.compile(r"[.,;:!?%)\]}”’]+|n['’]t|['’](?:s|d|m|ll|re|ve)", re.IGNORECASE)
_NO_SPACE_AFTER = frozenset("([{$“‘")
_SPLIT_WORDS = {("gon", "na"), ("wan", "na"), ("got", "ta"), ("lem", "me"), ("gim", "me"), ("can", "not")}
_FILLER = re.compile(r"%[a-z]+")

Token = tuple[str, str]
"""A word and its tag."""


@dataclass(frozen=True)
class Sentence:
    """A sentence, with tags for those of its words that have any.

    Attributes:
        text: The sentence as it is written.
        tags: Maps the offset of a word's first character to `PERSON`, `FIXED` or a Penn Treebank
            part-of-speech tag.
    """

    text: str
    tags: Mapping[int, str] = field(default_factory=dict)


Document = list[Sentence]


def pronoun_spans(text: str) -> list[Span]:
    """Return the start and end offsets of each gendered pronoun in `text`."""
    return [match.span() for match in WORD.finditer(text) if match[0].lower() in PRONOUNS]


def join(words: Sequence[str], tags: Sequence[str] = ()) -> Sentence:
    """Join tokens into normally spaced text.

    A BPE tokenizer keeps spaces, so a model would otherwise be trained on " ," and "do n't".

    Args:
        words: The tokens of one sentence.
        tags: A tag for each token, if there are any. "-" and "_" mean that a token has none.

    Returns:
        The sentence, with each tag at the offset of its word.
    """
    text, starts, no_space = "", [], True
    for index, word in enumerate(words):
        closes_quote = word == '"' and (text.count('"') % 2 == 1 or index == len(words) - 1)
        if not (no_space or closes_quote or _NO_SPACE_BEFORE.fullmatch(word)):
            text += " "
        no_space = word in _NO_SPACE_AFTER or (word == '"' and not closes_quote)
        starts.append(len(text))
        text += word
    return Sentence(text, {start: tag for start, tag in zip(starts, tags, strict=False) if tag not in "-_"})


def _continues(before: Token, token: Token, after: Token) -> bool:
    """Return whether `token` is the rest of a word that a treebank has split."""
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
    """Join the tokens of a treebank sentence into normally spaced text.

    Besides doing what `join` does, this rejoins the words that treebanks split, such as "mother - in - law"
    and "gon na", and drops the fillers of transcribed speech, such as "%uh".

    Args:
        tokens: Each token with its tag.

    Returns:
        The sentence, which is empty if it had only fillers.
    """
    spoken = [token for token in tokens if not _FILLER.fullmatch(token[0])]
    return join(*zip(*_whole_words(spoken), strict=True)) if spoken else Sentence("")
