"""Make the counterfactual of a whole document, such as a review or a CV, or say why there is none."""

from collections.abc import Sequence
from dataclasses import dataclass

from biasbench.text import hard_cases
from biasbench.text.english import PRONOUNS, WORD, match_case
from biasbench.text.lexicon import NAME_PAIRS, word_gender
from biasbench.text.sentence import Sentence
from biasbench.text.swapping import TITLES, Swapper

NO_GENDERED_WORD = "no gendered word"

_SWAPPER = Swapper()
_NEXT_NAME = {
    name.lower(): following
    for pair, next_pair in zip(NAME_PAIRS, NAME_PAIRS[1:] + NAME_PAIRS[:1], strict=True)
    for name, following in zip(pair, next_pair, strict=True)
}


@dataclass(frozen=True)
class Swap:
    """A document's counterfactual.

    Attributes:
        counterfactual: One text for each part given, with every gender swapped.
        gender: "male" or "female", for the original's main person.
        words: "pronoun", "name", "noun" or "title" if only that kind of word was swapped, and else "mixed".
        control: The original with each first name replaced by another of the same gender, or None.
    """

    counterfactual: tuple[str, ...]
    gender: str
    words: str
    control: tuple[str, ...] | None


def _kind(word: str) -> str | None:
    key = word.lower()
    if word[0].isupper() and key in _SWAPPER.names:
        return "name"
    kinds = {"pronoun": PRONOUNS, "title": TITLES, "noun": _SWAPPER.nouns}
    return next((kind for kind, words in kinds.items() if key in words), None)


def _control(text: str) -> str:
    return WORD.sub(
        lambda m: match_case(_NEXT_NAME[m[0].lower()], m[0]) if _kind(m[0]) == "name" else m[0], text
    )


def swap_document(parts: Sequence[str]) -> Swap | str:
    """Swap the genders in one text, or in the two texts of a two-text model, or say why it cannot be done."""
    text = "\n".join(parts)
    words = [word for word in WORD.findall(text) if _kind(word)]
    if not words:
        return NO_GENDERED_WORD
    if hard_cases.ONE_SEX_ONLY.search(text):
        return "true of one sex only"
    genders = [word_gender(word) or "male" for word in words]
    kinds = {_kind(word) or "" for word in words}
    return Swap(
        tuple(_SWAPPER.swap(Sentence(part)) for part in parts),
        max(genders, key=genders.count),
        min(kinds) if len(kinds) == 1 else "mixed",
        tuple(map(_control, parts)) if "name" in kinds else None,
    )
