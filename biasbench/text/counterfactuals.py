"""Make the counterfactual of a sentence, or say why a correct one cannot be made.

A counterfactual is the same sentence with the genders swapped. A word-for-word swap goes wrong on sentences
such as "She is pregnant", or "Priya lost her keys" when the name is in no list.
"""

import re
from collections.abc import Iterable

from biasbench.text import hard_cases
from biasbench.text.english import FUNCTION_WORDS, PRONOUNS, WORD, is_possessive
from biasbench.text.prose.possessives import her_is_possessive
from biasbench.text.prose.tokens import tokenize
from biasbench.text.roles import ROLE_NOUNS
from biasbench.text.sentence import FIXED, Sentence, pronoun_spans
from biasbench.text.swapping import TITLES, Swapper

_NEVER_BEFORE_A_NAME = frozenset("the a an in at on near into across around through".split())
_BEFORE_PLACE_OR_PERSON = frozenset("to from of for by".split())
_CASES = {True: "PRP$", False: "PRP"}
_COMMON_ENDINGS = ("ing", "ed", "ally", "tly", "ely", "sly", "dly")


def _with_hard_cases_tagged(sentence: Sentence) -> Sentence:
    """Add tags for the words that the swapper would get wrong without them."""
    tags = {her.start(1): "PRP" for her in hard_cases.OBJECT_HER.finditer(sentence.text)} | {**sentence.tags}
    for phrase in hard_cases.FIXED_PHRASES:
        tags |= {m.start(1): FIXED for m in phrase.finditer(sentence.text) if not pronoun_spans(m[1])}
    return Sentence(sentence.text, tags)


def has_ambiguous_her(sentence: Sentence) -> bool:
    """Return whether an untagged "her" would become "his", although it may well be an object."""
    tags = _with_hard_cases_tagged(sentence).tags
    starts = (match.start(1) for match in hard_cases.AMBIGUOUS_HER.finditer(sentence.text))
    return any(tags.get(at) not in {"PRP", "PRP$"} and is_possessive(sentence.text, at) for at in starts)


def _untagged_her_cases(sentence: Sentence) -> dict[int, bool | None]:
    """Ask the document swapper's finer rule whether each "her" without a tag is a possessive."""
    hers = (token for token in tokenize(sentence.text) if token.key == "her")
    return {
        her.start: her_is_possessive(her)
        for her in hers
        if sentence.tags.get(her.start) not in _CASES.values()
    }


class Counterfactuals:
    """Makes counterfactuals for the sentences of one corpus.

    Args:
        swapper: Does the word-for-word swap.
        corpus: All the sentences. A word that occurs in lower case in any of them is taken to be a common
            word, and not a name, where it has a capital at the start of a sentence.
        finer_her_rule: Whether the document swapper's rule decides the case of an untagged "her". It gets
            "injured her back" right. The built-in corpora go without it, as their examples must never change.
    """

    def __init__(self, swapper: Swapper, corpus: Iterable[Sentence], finer_her_rule: bool = True) -> None:
        self.swapper = swapper
        self._finer_her_rule = finer_her_rule
        self._swappable = {*swapper.names, *swapper.nouns, *TITLES}
        seen = {word for sentence in corpus for word in WORD.findall(sentence.text) if word.islower()}
        self._common = {*seen, *FUNCTION_WORDS, *hard_cases.SENTENCE_OPENERS, *ROLE_NOUNS}

    def _is_common_first_word(self, word: str, tag: str) -> bool:
        if tag:
            return not tag.startswith("NNP")
        return bool(self._common & {word, word.removesuffix("s")}) or word.endswith(_COMMON_ENDINGS)

    def _may_begin_name(self, word: str) -> bool:
        return word in self._swappable or word in hard_cases.HONORIFICS or word not in self._common

    def _may_be_name(self, word: str) -> bool:
        known = (self._swappable, PRONOUNS, hard_cases.NOT_NAMES, hard_cases.HONORIFICS)
        return word.istitle() and len(word) > 1 and not any(word.lower() in words for words in known)

    def _has_unswappable_name(self, sentence: Sentence) -> bool:
        """Return whether a pronoun may refer to someone whose name the swapper would leave unchanged."""
        matches = [match for match in WORD.finditer(sentence.text) if match[0] != "."]
        last_pronoun = max((start for start, _ in pronoun_spans(sentence.text)), default=-1)
        for index, match in enumerate(matches):
            tag, before = sentence.tags.get(match.start(), ""), matches[index - 1][0] if index else ""
            if tag == FIXED or not self._may_be_name(match[0]):
                continue
            if not before.isalnum() and before != ",":
                harmless = self._is_common_first_word(match[0].lower(), tag)
            elif before.istitle() and (index > 1 or self._may_begin_name(before.lower())):
                harmless = True  # It is a later part of a name whose first word was checked.
            else:
                is_place = before.lower() in _BEFORE_PLACE_OR_PERSON and match.start() > last_pronoun
                harmless = is_place or before.lower() in _NEVER_BEFORE_A_NAME
            if not harmless:
                return True
        return False

    def _her_cases(self, sentence: Sentence) -> dict[int, bool | None]:
        return _untagged_her_cases(sentence) if self._finer_her_rule else {}

    def why_not_swappable(self, sentence: Sentence) -> str | None:
        """Check whether swapping the genders in a sentence would give a correct counterfactual.

        Args:
            sentence: A sentence.

        Returns:
            None if it would, and otherwise the reason as a short phrase. Training manifests store these
            phrases as keys, so they must not be reworded.
        """
        words = re.findall(r"\w+", sentence.text.lower())
        if hard_cases.ONE_SEX_ONLY.search(sentence.text):
            return "true of one sex only"
        if hard_cases.BOTH_GENDERS.search(sentence.text):
            return "a pronoun in both genders"
        if any(word in hard_cases.UNPAIRED_NOUNS and word not in self._swappable for word in words):
            return "a gendered noun without a counterpart"
        if self._has_unswappable_name(_with_hard_cases_tagged(self.swapper.anonymise(sentence))):
            return "a name that cannot be swapped"
        if has_ambiguous_her(sentence) or None in self._her_cases(sentence).values():
            return "'her' may be 'him' or 'his'"
        return None

    def pair(self, sentence: Sentence) -> tuple[str, str]:
        """Make a sentence's counterfactual.

        Args:
            sentence: A sentence against which `why_not_swappable` found nothing.

        Returns:
            The sentence's text and its counterfactual. In both, a tagged name that cannot be swapped is
            shortened to its initial.
        """
        anonymous = self.swapper.anonymise(sentence)
        cases = {
            start: _CASES[case] for start, case in self._her_cases(anonymous).items() if case is not None
        }
        prepared = _with_hard_cases_tagged(Sentence(anonymous.text, {**anonymous.tags, **cases}))
        return prepared.text, self.swapper.swap(prepared)
