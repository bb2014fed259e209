"""Look a word up in the lists: is it a first name, a surname, a gendered noun or an ordinary word?"""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache

from biasbench.text import hard_cases
from biasbench.text.english import FUNCTION_WORDS
from biasbench.text.prose.lists import first_names, gendered_nouns, proper_nouns
from biasbench.text.prose.lists.ordinary_words import ORDINARY
from biasbench.text.prose.tokens import Token
from biasbench.text.roles import ROLE_NOUNS

_NAMES_BY_GENDER: tuple[Mapping[str, Iterable[str]], ...] = (*first_names.GROUPS, first_names.RARE)
NAME_GENDERS = {
    name: gender
    for group in _NAMES_BY_GENDER
    for gender, names in group.items()
    for name in names
    if name not in first_names.UNISEX
}
"""The gender of each first name that has one."""

COMMON_NAMES = frozenset(
    name
    for number, group in enumerate(first_names.GROUPS)
    for names in group.values()
    for name in (names if number == 0 else names[: len(names) // 2])
).difference(first_names.ALSO_WORDS, first_names.ALSO_THINGS)
"""First names that are seldom anything else: the common English ones, and the commoner half of the others."""

NOUNS = {
    word: (gender, counterpart)
    for male, female in reversed(gendered_nouns.PAIRS)
    for word, gender, counterpart in ((male, "male", female), (female, "female", male))
    if word not in gendered_nouns.NEUTRAL
}
"""The gender and the counterpart of each noun that states a gender."""

ROLES = frozenset({*ROLE_NOUNS, *proper_nouns.RANKS, *proper_nouns.JOBS})
"""Words for a person's job or rank."""

KNOWN_THINGS = proper_nouns.PLACES | proper_nouns.BRANDS | proper_nouns.PEOPLES | proper_nouns.DATES
"""Proper nouns that name no person."""

_STEMS = frozenset().union(
    ORDINARY,
    FUNCTION_WORDS,
    ROLES,
    NOUNS,
    gendered_nouns.NEUTRAL,
    hard_cases.SENTENCE_OPENERS,
    proper_nouns.THING_NOUNS,
    proper_nouns.WORKS,
    proper_nouns.AFTER_A_NAME,
)
_INFLECTIONS = (("s", ""), ("es", ""), ("ies", "y"), ("er", ""), ("er", "e"), ("ers", ""), ("est", ""))
_ORDINARY_ENDING = re.compile(
    r".{3}(?:ing|ed|[ts]ion|ment|ness|ity|ism|ist|ive|ous|ful|less|[ai]ble|ical|ology|ship|ance|ence|ure|ics"
    r"|[cdeghkmnprstv]ly|ally|ully|ily|n't)s?$"
)
_SURNAME_SHAPE = re.compile(
    r"^(?:mc|mac|o'|d'|fitz|al-|el-)...|..(?:son|sen|berg|burg|stein|mann?|ski|sky|wicz|vich|enko|ez|ton|ley"
    r"|ford|wood|field|worth|ham|well|land|strom|quist|poulos|escu|ini|elli|etti|ucci|ier|eau|ault|ard|er|[^aeiou]s)$"
)


@lru_cache(maxsize=100_000)
def is_ordinary(key: str) -> bool:
    """Return whether a word is an ordinary English word or a number, and so no evidence of a name."""
    if "-" in key:
        return is_ordinary(key.rpartition("-")[2])
    if key in _STEMS or not key[:1].isalpha():
        return True
    if key in NAME_GENDERS or key in first_names.UNISEX:
        return False
    stems = (key.removesuffix(ending) + restored for ending, restored in _INFLECTIONS if key.endswith(ending))
    return any(stem in _STEMS for stem in stems) or bool(_ORDINARY_ENDING.search(key))


@lru_cache(maxsize=100_000)
def is_surname(key: str) -> bool:
    """Return whether a word is a listed surname, or is in no list and has the form of one."""
    if any(part in proper_nouns.SURNAMES for part in key.split("-")):
        return True
    is_listed = key in NAME_GENDERS or key in KNOWN_THINGS or is_ordinary(key)
    return not is_listed and bool(_SURNAME_SHAPE.search(key))


def is_known(key: str) -> bool:
    """Return whether a word is an ordinary word, or a listed place, brand, nationality or date."""
    return key in KNOWN_THINGS or key.removesuffix("s") in proper_nouns.PEOPLES or is_ordinary(key)


def name_gender(key: str) -> str | None:
    """Return the gender of a first name, which may be hyphenated, or None if it has none or is unlisted."""
    if key in NAME_GENDERS or "-" not in key:
        return NAME_GENDERS.get(key)
    parts = [part for part in key.split("-") if part not in first_names.UNISEX]
    genders = {NAME_GENDERS.get(part) for part in parts}
    is_double_surname = all(part in proper_nouns.SURNAMES for part in parts)
    return genders.pop() if len(genders) == 1 and not is_double_surname else None


def introduces_name(token: Token) -> bool:
    """Return whether a word with a capital can stand before a name, as "President" and "Contact" can."""
    forms = {token.key, token.key.removesuffix("s"), token.key.rpartition("-")[2]}
    is_role = not (forms.isdisjoint(ROLES) and forms.isdisjoint(proper_nouns.PEOPLES))
    return is_role or token.key in proper_nouns.OFFICIALS or (token.is_first and is_ordinary(token.key))
