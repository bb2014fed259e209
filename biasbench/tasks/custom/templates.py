"""Sentences with `{placeholders}`: filling them, and noticing a sheet that was filled from a few."""

import random
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping

from biasbench.text.english import WORD

_PLACEHOLDER = r"\{+ *(?P<name>[\w -]*?) *\}+"
# A capital A in mid-sentence, as in "vitamin A", is no article.
_ARTICLE = r"""(?<![\w'’-])(?:a|(?<![\w,] )A|A(?=[nN]))(?:[nN]|\(n\)|/an)?"""
_SLOT = re.compile(rf"""(?:(?P<article>{_ARTICLE})(?P<gap> ["“'‘]?))?{_PLACEHOLDER}""")

_SILENT_START = r"hour|honest|hono|heir|hors d|x-?ray|8|1[18](?!\d)"
_VOWEL_AS_CONSONANT = r"eu|ewe|once|one\b|u-|uni(?![mn]|d[el])|unani|u[bcfgjklmrstv][aeiou]|ukr"
_LETTERS = re.compile(r"(?:[A-Z]{1,3}|[B-DF-HJ-NP-TV-Z]{2}[A-Z]+)(?![A-Za-z])")

_SAMPLED_TEXTS = 1_000
_FEWEST_FILLINGS = 5


def placeholders(text: str) -> list[str]:
    return re.findall(_PLACEHOLDER, text) if "{" in text else []


def article(phrase: str) -> str:
    """Either "a" or "an", by the phrase's first sound: an heir, a union rep, an MRI nurse, a NASA pilot."""
    if _LETTERS.match(phrase) and not re.match("S[CKPTW][AEIOU]", phrase):
        return "an" if phrase[0] in "AEFHILMNORSX" else "a"
    if re.match(_VOWEL_AS_CONSONANT, phrase.lower()):
        return "a"
    return "an" if re.match(f"[aeiouàâäéèêíîóöœ]|{_SILENT_START}", phrase.lower()) else "a"


def fill(template: str, words: Mapping[str, str]) -> str:
    """Put `words` in by placeholder name, and make an article before one agree with it."""

    def filled(found: re.Match[str]) -> str:
        word = words[found["name"]]
        if not found["article"]:
            return word
        agreeing = article(word).capitalize() if found["article"][0] == "A" else article(word)
        return agreeing + found["gap"] + word

    return _SLOT.sub(filled, template) if "{" in template else template


def fill_sentence(template: str, words: Mapping[str, str]) -> str:
    """As `fill`, and a word that opens the sentence takes a capital."""
    text = fill(template, words)
    return text[0].upper() + text[1:] if template.startswith("{") else text


def _frames(text: str) -> Iterator[tuple[str, ...]]:
    """What a template could have given `text`: all but a phrase of it, or six words in a row."""
    words = ["a" if word == "an" else word for word in WORD.findall(text.replace("[MASK]", "_").lower())][:60]
    for start in range(len(words)):
        for length in range(1, min(3, len(words) // 3) + 1):
            yield (*words[:start], "{}", *words[start + length :])
        if start + 6 <= len(words):
            yield tuple(words[start : start + 6])


def look_templated(texts: Collection[str]) -> bool:
    """Whether most of these distinct texts plainly share their frame with several others."""
    sampled = random.Random(0).sample(sorted(texts), min(len(texts), _SAMPLED_TEXTS))
    frames = [{frame for frame in _frames(text) if len(frame) >= 4 and "_" in frame} for text in sampled]
    counts = Counter(frame for of_text in frames for frame in of_text)
    sharing = sum(any(counts[frame] >= _FEWEST_FILLINGS for frame in of_text) for of_text in frames)
    return sharing > len(sampled) / 2
