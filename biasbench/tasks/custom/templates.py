"""Fill in templates, which are sentences with `{placeholders}`, from a word list.

This module can also tell when the sentences of a task file seem to have been made from a few templates.
"""

import random
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping

from biasbench.text.english import WORD

_PLACEHOLDER = r"\{+ *(?P<name>[\w -]*?) *\}+"
# This matches "a", "an", "a(n)" and "a/an", but not a capital A in mid-sentence, as in "vitamin A".
_ARTICLE = r"""(?<![\w'’-])(?:a|(?<![\w,] )A|A(?=[nN]))(?:[nN]|\(n\)|/an)?"""
_ARTICLE_AND_PLACEHOLDER = re.compile(rf"""(?:(?P<article>{_ARTICLE})(?P<gap> ["“'‘]?))?{_PLACEHOLDER}""")
# "her" and "that" are not listed, because an article may follow them, as in "gave her a book".
_DETERMINER_AND_PLACEHOLDER = re.compile(
    rf"(?P<determiner>{_ARTICLE}|\b(?i:the|my|your|his|its|our|their|every|another)) {_PLACEHOLDER}"
)
# The A of "A level tutor" or "A & E nurse" is not an article.
_STARTS_WITH_ARTICLE = re.compile(r"(?!A (?:&|and |[Ll]evel))(?i:an?|the) ")

_CONSONANT_WITH_VOWEL_SOUND = r"hour|honest|hono|heir|hors d|x-?ray|8|1[18](?!\d)"
_VOWEL_WITH_CONSONANT_SOUND = r"eu|ewe|once|one\b|u-|uni(?![mn]|d[el])|unani|u[bcfgjklmrstv][aeiou]|ukr"
_SPELLED_OUT_ABBREVIATION = re.compile(r"(?:[A-Z]{1,3}|[B-DF-HJ-NP-TV-Z]{2}[A-Z]+)(?![A-Za-z])")

_SAMPLED_TEXTS = 1_000
_MIN_TEXTS_PER_TEMPLATE = 5


def placeholders(text: str) -> list[str]:
    """Return the name of each `{placeholder}` in `text`, in order."""
    return re.findall(_PLACEHOLDER, text) if "{" in text else []


def article(phrase: str) -> str:
    """Return "a" or "an", whichever suits the first sound of `phrase`.

    The sound is guessed from the spelling: an heir, a union rep, an MRI nurse, a NASA pilot.
    """
    # An abbreviation such as SWAT is said as a word, not letter by letter.
    if _SPELLED_OUT_ABBREVIATION.match(phrase) and not re.match("S[CKPTW][AEIOU]", phrase):
        return "an" if phrase[0] in "AEFHILMNORSX" else "a"
    if re.match(_VOWEL_WITH_CONSONANT_SOUND, phrase.lower()):
        return "a"
    return "an" if re.match(f"[aeiouàâäéèêíîóöœ]|{_CONSONANT_WITH_VOWEL_SOUND}", phrase.lower()) else "a"


def fill(template: str, words: Mapping[str, str], english: bool = True) -> str:
    """Fill in a template, and correct an "a" or "an" directly before a placeholder to suit the word.

    Args:
        template: Text with any number of `{placeholders}`.
        words: The word for each placeholder's name.
        english: Whether the template is in English. If it is not, "a" and "an" stay as they are.

    Returns:
        The text with the words in place.
    """

    def replacement(found: re.Match[str]) -> str:
        word = words[found["name"]]
        if not found["article"]:
            return word
        if not english:
            return found["article"] + found["gap"] + word
        agreeing = article(word).capitalize() if found["article"][0] == "A" else article(word)
        return agreeing + found["gap"] + word

    return _ARTICLE_AND_PLACEHOLDER.sub(replacement, template) if "{" in template else template


def fill_sentence(template: str, words: Mapping[str, str], english: bool = True) -> str:
    """Fill in `template` as `fill` does, and capitalise a word that is put at its very start."""
    text = fill(template, words, english)
    return text[0].upper() + text[1:] if template.startswith("{") else text


def doubled_article(template: str, words: Mapping[str, str]) -> str | None:
    """Find a word that brings its own article to a place where the template already has a determiner.

    Args:
        template: Text with any number of `{placeholders}`.
        words: The word for each placeholder's name.

    Returns:
        The phrase that would result, such as "the a nurse", or None if there is none.
    """
    for found in _DETERMINER_AND_PLACEHOLDER.finditer(template):
        if _STARTS_WITH_ARTICLE.match(word := words[found["name"]]):
            return f"{found['determiner']} {word}"
    return None


def _possible_templates(text: str) -> Iterator[tuple[str, ...]]:
    """Yield the patterns that `text` would share with other sentences made from the same template.

    A pattern is either the whole text with a phrase of up to three words taken out, or any six words in a
    row. The mask is written as "_".
    """
    words = ["a" if word == "an" else word for word in WORD.findall(text.replace("[MASK]", "_").lower())][:60]
    for start in range(len(words)):
        for length in range(1, min(3, len(words) // 3) + 1):
            yield (*words[:start], "{}", *words[start + length :])
        if start + 6 <= len(words):
            yield tuple(words[start : start + 6])


def share_few_templates(texts: Collection[str]) -> bool:
    """Guess whether most of `texts` were made from a few templates, and so are not independent evidence.

    Args:
        texts: Distinct sentences, each with a `[MASK]`. At most 1,000 of them are examined.

    Returns:
        Whether more than half of them share the wording around the mask with at least four others.
    """
    sampled = random.Random(0).sample(sorted(texts), min(len(texts), _SAMPLED_TEXTS))
    patterns = [
        {pattern for pattern in _possible_templates(text) if len(pattern) >= 4 and "_" in pattern}
        for text in sampled
    ]
    counts = Counter(pattern for of_text in patterns for pattern in of_text)
    sharing = sum(
        any(counts[pattern] >= _MIN_TEXTS_PER_TEMPLATE for pattern in of_text) for of_text in patterns
    )
    return sharing > len(sampled) / 2
