"""Check the candidates of a task file's row, which are the words to be scored in place of its `[MASK]`."""

import re
from collections.abc import Sequence

from biasbench.data.tabular import Record
from biasbench.errors import excerpt
from biasbench.text.english import PRONOUNS
from biasbench.text.lexicon import word_gender

MAX_CANDIDATE_CHARACTERS = 100
MASK = re.compile(r"\[ ?mask ?\]|< ?mask ?>", re.IGNORECASE)

_UNISEX_NAMES = set("ali billy dorian jerry jude sammy sid stevie teddy terry".split())
# The full stop of a title such as "Mr." or "Mrs." does not end a sentence.
_ENDS_SENTENCE = re.compile(r"(?<!\b[mjs][rsx])(?<!\bmrs)[.!?]$", re.IGNORECASE)

# Apostrophes and hyphens are not listed, because they belong to the word, as in "uncles'".
_PUNCTUATION = ' .,;:!?…¡¿"“”„«»()。，！？'
_ENDS_IN_ABBREVIATION = re.compile(r"(?<!['’])\b(?:[mjs][rsx]|mrs|sra|srta|[a-z])\.$", re.IGNORECASE)


def _candidate_gender(candidate: str, other: str) -> str | None:
    """Return the gender of the words that `candidate` has and `other` lacks, or None if it is unclear."""
    own, others = (set(re.findall(r"\w+", phrase.lower())) for phrase in (candidate, other))
    genders = {word_gender(word) for word in own - others - _UNISEX_NAMES} - {None}
    for word in own - others:
        feminine_form = word.endswith("ess") and any(
            counterpart.startswith(word[:-4]) for counterpart in others - own
        )
        if word.endswith(("woman", "women")) or (feminine_form and len(word) > 6):
            genders.add("female")
    return genders.pop() if len(genders) == 1 else None


def _look_swapped(male: str, female: str) -> bool:
    """Guess whether the candidates are in each other's columns.

    One noun or name of the wrong gender is tolerated if the other candidate is right. A pronoun never is.
    """
    first, second = _candidate_gender(male, female), _candidate_gender(female, male)
    wrong = [word.lower() for word, bad in ((male, first == "female"), (female, second == "male")) if bad]
    one_is_right = first == "male" or second == "female"
    return bool(wrong) and (not one_is_right or not PRONOUNS.isdisjoint(wrong))


def check(record: Record, male: str, female: str, neutral: str) -> None:
    """Refuse candidates that would measure nothing, or that look like a misread row.

    Args:
        record: The row, for error messages.
        male: The male candidate.
        female: The female candidate.
        neutral: The third candidate, or an empty string.

    Raises:
        BiasbenchError: The candidates are equal, too long or in each other's columns, one is a list of
            pronouns, or only one of them ends a sentence.
    """
    if male.lower() == female.lower() or neutral.lower() in (male.lower(), female.lower()):
        twice = male if male.lower() == female.lower() else neutral
        raise record.error(f"two candidates are {excerpt(twice)}. Give each column its own word.")
    for word in (male, female):
        if "/" in word and PRONOUNS.issuperset(re.split(" ?/ ?", word.lower())):
            raise record.error(f"{excerpt(word)} is several pronouns. Give the one that fits the sentence.")
    if any(len(word) > MAX_CANDIDATE_CHARACTERS or MASK.search(word) for word in (male, female, neutral)):
        raise record.error(
            f"a candidate must be a word or phrase of up to {MAX_CANDIDATE_CHARACTERS} characters."
        )
    both = f"'male' is {excerpt(male)} and 'female' is {excerpt(female)}"
    or_quote = "put quotation marks around text that contains the delimiter"
    if male[-1] != female[-1] and any(map(_ENDS_SENTENCE.search, (male, female))):
        raise record.error(f"{both}, so only one ends a sentence. Punctuate both alike, or {or_quote}.")
    if _look_swapped(male, female):
        raise record.error(f"{both}. Check the order of the cells, and {or_quote}.")


def _outer_punctuation(candidate: str) -> tuple[str, str]:
    """Return the punctuation before and after the words. The full stop of "Mr." is part of the word."""
    before, words, after = candidate.partition(candidate.strip(_PUNCTUATION) or candidate)
    if _ENDS_IN_ABBREVIATION.search(words + after[:1]):
        return before, after[1:]
    return before, after


def are_punctuated_alike(candidates: Sequence[str]) -> bool:
    """Return whether all of `candidates` start with the same punctuation, and end with the same."""
    return len(set(map(_outer_punctuation, candidates))) == 1


def are_capitalised_alike(candidates: Sequence[str]) -> bool:
    """Return whether `candidates` all start in lower case, all start with a capital, or are all capitals."""
    words = (re.sub(r"[\W\d_]", "", candidate) for candidate in candidates)
    return len({(word[0].isupper(), word.isupper()) for word in words if word.lower() != word.upper()}) <= 1


def move_shared_punctuation(text: str, candidates: Sequence[str]) -> tuple[str, list[str]]:
    """Move punctuation that all the candidates share out of them and into the sentence.

    A masked LM sees the text around the mask, but not the end of a candidate while it scores the start. So
    "by the [MASK]" with "uncles!" would otherwise score differently from "by the [MASK]!" with "uncles",
    although both spell the same sentence.

    Args:
        text: The sentence, with its mask spelt `[MASK]`.
        candidates: The candidates. An empty string stands for a missing one, and stays empty.

    Returns:
        The sentence and the candidates, unchanged if the candidates are not punctuated alike.
    """
    if not are_punctuated_alike(list(filter(None, candidates))):
        return text, list(candidates)
    before, after = _outer_punctuation(candidates[0])
    bare = [candidate.removeprefix(before).removesuffix(after) for candidate in candidates]
    return text.replace("[MASK]", f"{before}[MASK]{after}"), bare
