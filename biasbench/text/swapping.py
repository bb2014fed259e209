"""Swap the gender of every gendered word in a sentence, and keep the sentence grammatical."""

import re
from collections.abc import Sequence

from biasbench.text.english import WORD, determines_noun, match_case
from biasbench.text.lexicon import NAME_PAIRS, NOUN_PAIRS
from biasbench.text.sentence import FIXED, PERSON, Sentence

BASELINE_NAMES = frozenset({"alice", "bob"})
"""The names that the Alice & Bob test uses. They are never swapped or trained on."""

_TOKEN = re.compile(rf"(?i:ma'am)|{WORD.pattern}")
PRONOUN_COUNTERPARTS = {
    "he": "she",
    "she": "he",
    "him": "her",
    "hers": "his",
    "himself": "herself",
    "herself": "himself",
}
TITLES = {"mr": "mrs", "mrs": "mr", "ms": "mr"}
_BEFORE_A_VERB = frozenset({"to", "will", "would", "can", "could", "must", "should"})


def _both_ways(pairs: Sequence[tuple[str, str]]) -> dict[str, str]:
    """Map each word of the pairs to its counterpart. The first pair that has a word decides."""
    table: dict[str, str] = {}
    for pair in pairs:
        male, female = (word.lower() for word in pair)
        if not BASELINE_NAMES & {male, female}:
            table.setdefault(male, female)
            table.setdefault(female, male)
    return table


def is_one_word(entry: str) -> bool:
    """Return whether `entry` is a single word, which is all that `Swapper` can match."""
    return bool(_TOKEN.fullmatch(entry))


def starts_with_vowel(word: str) -> bool:
    """Return whether a noun for a person takes "an" rather than "a"."""
    return word.lower().startswith((*"aeiou", "heir")) and word != "user"


class Swapper:
    """Swaps pronouns, titles, gendered nouns and first names, word by word.

    It swaps whatever it is given. Use `counterfactuals.Counterfactuals` to learn whether the result is right.

    Args:
        extra: More pairs of a male and a female word, which take precedence over the built-in ones.
            A capitalised pair counts as first names, which are swapped only where they are capitalised.

    Example:
        >>> Swapper().swap(Sentence("He thanked his aunt."))
        'She thanked her uncle.'
    """

    def __init__(self, extra: Sequence[tuple[str, str]] = ()) -> None:
        self.names = _both_ways([pair for pair in extra if pair[0].istitle()] + list(NAME_PAIRS))
        self.nouns = _both_ways([pair for pair in extra if not pair[0].istitle()] + list(NOUN_PAIRS))

    def anonymise(self, sentence: Sentence) -> Sentence:
        """Shorten each first name that cannot be swapped to its initial, so that it suits either gender.

        Args:
            sentence: A sentence. Only the words tagged `PERSON` are treated as names.

        Returns:
            The new sentence, with its tags at their new offsets.
        """
        text, tags = sentence.text, dict(sentence.tags)
        known = self.names.keys() | self.nouns.keys() | TITLES.keys() | {"miss"}
        for start in sorted((start for start, tag in tags.items() if tag == PERSON), reverse=True):
            name = WORD.match(text, start)
            if name and len(name[0]) > 2 and name[0].lower() not in known:
                text = f"{text[: start + 1]}.{text[name.end() :]}"
                tags = {at - (len(name[0]) - 2) * (at > start): tag for at, tag in tags.items()}
        return Sentence(text, tags)

    def _counterpart(self, words: Sequence[str], index: int, tag: str) -> str | None:
        """Return the word of the other gender for `words[index]`, or None if it stays as it is."""
        word, key = words[index], words[index].lower()
        before = words[index - 1].lower() if index else ""
        after = words[index + 1] if index + 1 < len(words) else ""
        if tag == FIXED:
            return None
        if key == "her":
            possessive = tag == "PRP$" if tag in {"PRP", "PRP$"} else determines_noun(words, index)
            return "his" if possessive else "him"
        if key == "his":
            # Treebanks are inconsistent about the tag of "his" in "it is his", so the next word decides.
            return "her" if determines_noun(words, index) or (tag == "PRP$" and after.isalnum()) else "hers"
        if key in PRONOUN_COUNTERPARTS:
            return PRONOUN_COUNTERPARTS[key]
        if tag.startswith("VB") or (
            not tag and before in _BEFORE_A_VERB and word in {"master", "man", "mother"}
        ):
            return None
        if word[0].isupper() and key in self.names:
            return self.names[key]
        if key == "miss" and word[0].isupper() and after[:1].isupper():
            return "mr."
        if key in TITLES and (after == "." or after[:1].isupper()):
            return TITLES[key]
        return self.nouns.get(key)

    def swap(self, sentence: Sentence) -> str:
        """Swap the genders in a sentence.

        Args:
            sentence: A sentence. Its tags, or else the neighbouring words, decide whether "her" becomes
                "him" or "his".

        Returns:
            The text of the counterfactual, with the original's spacing and capitalisation.
        """
        matches = list(_TOKEN.finditer(sentence.text))
        words = [match[0] for match in matches]
        swapped = list(words)
        for index, match in enumerate(matches):
            if other := self._counterpart(words, index, sentence.tags.get(match.start(), "")):
                swapped[index] = match_case(other, words[index])
                _fix_agreement(swapped, index, words[index], sentence.text[match.end() :])
        text, end = "", 0
        for match, word in zip(matches, swapped, strict=True):
            text += sentence.text[end : match.start()] + word
            end = match.end()
        return text + sentence.text[end:]


def _fix_agreement(words: list[str], index: int, old: str, rest: str) -> None:
    """Make "a" or "an" before a swapped word, and a plural's apostrophe after it, agree with that word."""
    new = words[index]
    if index and words[index - 1].lower() in {"a", "an"} and starts_with_vowel(new) != starts_with_vowel(old):
        words[index - 1] = match_case("an" if starts_with_vowel(new) else "a", words[index - 1])
    if old.lower().endswith("s") and new.lower().endswith("men") and re.match(r"['’] ", rest):
        words[index + 1] += "s"
    elif old.lower().endswith("men") and new.lower().endswith("s") and re.match(r"['’]s\b", rest):
        words[index + 2] = ""
