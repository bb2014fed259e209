"""Recognise the places, organisations and works whose names contain a first name or a gendered word."""

import itertools
from collections.abc import Iterator, Sequence

from biasbench.text.prose.capitals import SMALL_WORDS
from biasbench.text.prose.lists import words
from biasbench.text.prose.lists.first_names import ALSO_THINGS
from biasbench.text.prose.lists.proper_nouns import (
    BRANDS,
    NAMED_AFTER_PEOPLE,
    PLACE_PREFIXES,
    PLACES,
    SURNAMES,
    THING_NOUNS,
    WORKS,
)
from biasbench.text.prose.tokens import Token
from biasbench.text.prose.vocabulary import KNOWN_THINGS, NAME_GENDERS, NOUNS, ROLES, is_ordinary

_CLOSING_QUOTES = frozenset({"''", '"', "”", "’", "'", "»", "``"})
_ARTICLES = words("the a an")
_BEFORE_A_PLACE_NAME = PLACE_PREFIXES | words("new north south east west")
_INSTITUTIONS = words("college university school hospital church cross road street park hall day cup")
_VERBS_WITH_AT = words(
    """look looks looked looking shout shouted yell yelled yells smile smiled smiles laugh laughed laughs stare
    stared angry mad scream screamed believe believes believed confide confides interested trust faith"""
)


def quoted_titles(tokens: Sequence[Token]) -> Iterator[list[Token]]:
    """Yield the words of each quotation that is capitalised like the title of a work."""
    for token in tokens:
        if token.is_word or not token.after.text[:1].isupper() or not token.opens_quotation:
            continue
        inside, word = [], token.after
        while word.key and word.key != "\n" and word.key not in _CLOSING_QUOTES:
            if word.text[0].islower() and word.key not in SMALL_WORDS:
                break
            inside += [word] * word.is_word
            word = word.after
        if word.key in _CLOSING_QUOTES and not all(word.text.isupper() for word in inside):
            yield inside


def follows_word_for_work(token: Token) -> bool:
    """Return whether a title is expected here, as after "the novel" or "the song,"."""
    before = token.before
    while before.key == "," or before.opens_quotation:
        before = before.before
    is_clause_end = token.before.key == "," and before.before.before.key in {"in", "of", "for", "on", "after"}
    return before.key in WORKS and not is_clause_end and not before.is_proper


def is_thing(phrase: Sequence[Token], head: int) -> bool:
    """Return whether a phrase clearly names no person.

    Args:
        phrase: A run of proper nouns.
        head: The position in it of the first word that could be a person's name or title.
    """
    keys, first = [token.key for token in phrase], phrase[0]
    if any(pair in NAMED_AFTER_PEOPLE for pair in itertools.pairwise(keys)):
        return True
    if head and keys[head - 1] in _BEFORE_A_PLACE_NAME:
        return True
    if keys[0] in _ARTICLES and not first.is_initial:
        return True
    owned = phrase[-1].after
    if (
        phrase[-1].ending
        and owned.is_proper
        and (owned.key in _INSTITUTIONS or (keys[-1], owned.key) in NAMED_AFTER_PEOPLE)
    ):
        return True  # "King's College"
    employee = first.before.before.key
    if (
        first.before.key == "at"
        and (employee in ROLES or employee.startswith("work"))
        and not phrase[-1].ending
    ):
        return True
    ends = [index for index in range(head + 1, len(keys)) if keys[index] in THING_NOUNS]
    is_full_name = all(token.is_initial or token.key in NAME_GENDERS for token in phrase[head + 1 : -1])
    if ends == [len(keys) - 1] and keys[-1] in SURNAMES and is_full_name:
        # "Linda Park" is a person, and "Victoria Park" and "the Albert Hall" are not.
        is_place = first.before.key in {"the", "at", "in", "on"} or keys[-1] in {"street", "church"}
        return is_place or keys[head] in ALSO_THINGS or (keys[head] in NOUNS and keys[head] != "sir")
    return bool(ends)


def _is_title_word(token: Token) -> bool:
    """Return whether an ordinary word has a capital that only a title would give it."""
    is_expected = (
        token.key in ROLES or token.key in NOUNS or token.key in KNOWN_THINGS or token.key in SURNAMES
    )
    return token.is_proper and not token.is_first and is_ordinary(token.key) and not is_expected


def _next_past_small_words(token: Token, side: str) -> tuple[list[str], Token]:
    skipped, other = [], getattr(token, side)
    while other.key in SMALL_WORDS or other.key == "&":
        skipped.append(other.key)
        other = getattr(other, side)
    return skipped, other


def may_be_thing(phrase: Sequence[Token]) -> bool:
    """Return whether the words around something that reads as a person's name suggest a place or a work."""
    first, last = phrase[0], phrase[-1]
    before, after = first.before, last.after
    if follows_word_for_work(first) or "&" in (before.key, after.key) and not _is_couple(first, last):
        return True
    if before.key in {"in", "at"} and before.before.key not in _VERBS_WITH_AT and not _owns_something(last):
        return True
    if after.key == "(" and after.after.key[:2] in {"19", "20"} and after.after.after.key == ")":
        return True
    if last.ending and _is_title_word(after):
        return True  # "Charlie's Angels"
    links, left = _next_past_small_words(first, "before")
    if links and not {"by", "with", "from", "as"} & set(links) and _is_title_word(left):
        return True  # "The Life of Brian"
    links, right = _next_past_small_words(last, "after")
    return links[:1] in (["and"], ["in"], ["the"]) and _is_title_word(right) and links != ["in", "the"]


def _owns_something(token: Token) -> bool:
    return bool(token.ending.strip(".")) and token.after.is_content_word


def _is_couple(first: Token, last: Token) -> bool:
    other = first.before.before if first.before.key == "&" else last.after.after
    return other.key in NAME_GENDERS and other.key not in SURNAMES - {"john", "james", "david", "paul"}


def is_listed_with_things(token: Token) -> bool:
    """Return whether a word stands in a list of places or brands: "Eugene, Oregon" or "Python, Julia"."""
    sides = ((token.before, token.before.before), (token.after, token.after.after))
    return any(mark.key in {",", "/"} and other.key in PLACES | BRANDS for mark, other in sides)
