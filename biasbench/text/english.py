"""Gendered pronouns, and simple rules of English grammar that need no tagger."""

import re
from collections.abc import Sequence

MALE_PRONOUNS = frozenset({"he", "him", "his", "himself"})
FEMALE_PRONOUNS = frozenset({"she", "her", "hers", "herself"})
PRONOUNS = MALE_PRONOUNS | FEMALE_PRONOUNS

WORD = re.compile(r"\w+(?:-\w+)*|[^\w\s]")
"""Matches one word, which may contain hyphens, or one punctuation mark."""

# Words that a possessive does not come before: determiners, pronouns, prepositions, conjunctions,
# auxiliaries, common adverbs, and verbs that follow "let her" or "make her".
FUNCTION_WORDS = frozenset(
    """
    a an the this that these those some any no another all both each either neither such enough
    i you he she it we they me him her us them my your his its our their
    myself yourself himself herself itself ourselves themselves
    something anything nothing everything someone anyone everyone what which who whom whose
    about above across after against along among around as at before behind below beneath beside
    besides between beyond by despite down during except for from in inside into like near of off on
    onto out outside over per since through throughout till to toward towards under until unto up upon
    via with within without and but or nor so yet because if unless although though while whilst when
    whenever where wherever whether why how than
    am is are was were be been has have had do does did would shall should could may must cannot
    not n't never ever always often again already also too here there now then today tonight tomorrow
    yesterday away alone anyway anymore instead once twice just even soon together aside forward
    apart somewhat quite rather almost well sometimes nevertheless however therefore perhaps afterwards
    go come know see get take make give feel think say tell sit eat keep understand believe seem
    become said went came ask sat stood
    """.split()
)
_NOUNS_IN_LY = frozenset("family belly ally lily reply supply folly assembly butterfly".split())
# These can be nouns ("on her back") or adverbs ("drove her home"), so the words around them decide.
_PARTICLES = frozenset({"back", "home", "right", "past", "round", "more", "much", "very", "most"})
_PERCEPTION_VERBS = frozenset("see sees saw seen hear heard watch watched find found left kept".split())
_PREPOSITIONS = frozenset("about at behind by for from in into near of on over to upon with".split())


def pronoun_gender(pronoun: str) -> str:
    """Return "male" for he, him, his and himself in any letter case, and "female" for any other word."""
    return "male" if pronoun.lower() in MALE_PRONOUNS else "female"


def opposite(gender: str) -> str:
    """Return "female" for "male", and "male" for "female"."""
    return "female" if gender == "male" else "male"


def _is_content_word(word: str) -> bool:
    return word[:1].isalnum() and word not in FUNCTION_WORDS


def determines_noun(words: Sequence[str], index: int) -> bool:
    """Decide from the neighbouring words whether "her" or "his" is a possessive before a noun.

    Args:
        words: The words and punctuation marks of a sentence.
        index: The position of "her" or "his" in `words`.

    Returns:
        True for "her book", and False for "saw her" or "it is his".
    """
    before = words[index - 1].lower() if index else ""
    first, second, third = ([word.lower() for word in words[index + 1 : index + 4]] + ["", "", ""])[:3]
    if first in {"or", "/"} and second in {"her", "his"}:
        return determines_noun(words, index + 2)
    if first in {"``", "“", "‘", "$"} or (first in {'"', "`"} and third in {'"', "`"}):
        return _is_content_word(second) or second == "`"
    if words[index].lower() == "his":
        # "His" is never an object, so any content word after it belongs to its noun phrase.
        return _is_content_word(first)
    if first in _PARTICLES:
        return _is_content_word(second) or before in _PREPOSITIONS
    adverb = first.endswith("ly") and first not in _NOUNS_IN_LY
    if adverb or (first.endswith("ing") and before in _PERCEPTION_VERBS):
        return _is_content_word(second)
    return _is_content_word(first)


def is_possessive(text: str, start: int) -> bool:
    """Decide whether a pronoun is a possessive: "his", "hers", or "her" before a noun.

    Args:
        text: The text that contains the pronoun.
        start: The offset of the pronoun's first character.

    Returns:
        True for a possessive, and False for any other pronoun.
    """
    before = WORD.findall(text[:start])[-1:]
    words = before + WORD.findall(text[start : start + 200])
    pronoun = words[len(before)].lower()
    return pronoun in {"his", "hers"} or (pronoun == "her" and determines_noun(words, len(before)))


def match_case(word: str, model: str) -> str:
    """Capitalise a word in the same way as another.

    Args:
        word: The word to write.
        model: The word whose capitalisation is copied.

    Returns:
        `word` in upper case or with a capital first letter if `model` is written so, and otherwise unchanged.
    """
    if model.isupper() and len(model) > 1:
        return word.upper()
    return word[0].upper() + word[1:] if model[0].isupper() else word
