"""A sentence's twin where a right one exists, and the reason where none does."""

import re
from collections.abc import Iterable

from biasbench.text import pitfalls
from biasbench.text.english import FUNCTION_WORDS, PRONOUNS, WORD, is_possessive
from biasbench.text.roles import ROLE_NOUNS
from biasbench.text.sentence import FIXED, Sentence, pronoun_spans
from biasbench.text.swapping import TITLES, Swapper

_BEFORE_NO_PERSON = frozenset("the a an in at on near into across around through".split())
_BEFORE_PLACE_OR_PERSON = frozenset("to from of for by".split())
_COMMON_ENDINGS = ("ing", "ed", "ally", "tly", "ely", "sly", "dly")


def _marked(sentence: Sentence) -> Sentence:
    """Tag the words that the swapper would get wrong on its own."""
    tags = {match.start(1): "PRP" for match in pitfalls.OBJECT_HER.finditer(sentence.text)} | dict(
        sentence.tags
    )
    for phrase in pitfalls.FIXED_PHRASES:
        tags |= {m.start(1): FIXED for m in phrase.finditer(sentence.text) if not pronoun_spans(m[1])}
    return Sentence(sentence.text, tags)


def has_doubtful_her(sentence: Sentence) -> bool:
    """Whether an untagged "her" would become "his", though it is as likely to be an object."""
    tags = _marked(sentence).tags
    starts = (match.start(1) for match in pitfalls.HER_AFTER_TWO_PLACE_VERB.finditer(sentence.text))
    return any(tags.get(at) not in {"PRP", "PRP$"} and is_possessive(sentence.text, at) for at in starts)


class Twins:
    def __init__(self, swapper: Swapper, corpus: Iterable[Sentence]) -> None:
        """The corpus shows which words are common ones, capitalised only for opening a sentence."""
        self.swapper = swapper
        self._swappable = {*swapper.names, *swapper.nouns, *TITLES}
        seen = {word for sentence in corpus for word in WORD.findall(sentence.text) if word.islower()}
        self._common = {*seen, *FUNCTION_WORDS, *pitfalls.OPENERS, *ROLE_NOUNS}

    def _opens_plainly(self, word: str, tag: str) -> bool:
        if tag:
            return not tag.startswith("NNP")
        return bool(self._common & {word, word.removesuffix("s")}) or word.endswith(_COMMON_ENDINGS)

    def _opens_name(self, word: str) -> bool:
        return word in self._swappable or word in pitfalls.HONORIFICS or word not in self._common

    def _may_be_name(self, word: str) -> bool:
        known = (self._swappable, PRONOUNS, pitfalls.NOT_NAMES, pitfalls.HONORIFICS)
        return word.istitle() and len(word) > 1 and not any(word.lower() in words for words in known)

    def _has_stranger(self, sentence: Sentence) -> bool:
        """Whether a pronoun may mean someone whose name a twin would leave as it is."""
        matches = [match for match in WORD.finditer(sentence.text) if match[0] != "."]
        last_pronoun = pronoun_spans(sentence.text)[-1][0]
        for index, match in enumerate(matches):
            tag, before = sentence.tags.get(match.start(), ""), matches[index - 1][0] if index else ""
            if tag == FIXED or not self._may_be_name(match[0]):
                continue
            if not before.isalnum() and before != ",":
                harmless = self._opens_plainly(match[0].lower(), tag)
            elif before.istitle() and (index > 1 or self._opens_name(before.lower())):
                harmless = True  # a surname, or more of a name that has been judged
            else:
                is_place = before.lower() in _BEFORE_PLACE_OR_PERSON and match.start() > last_pronoun
                harmless = is_place or before.lower() in _BEFORE_NO_PERSON
            if not harmless:
                return True
        return False

    def obstacle(self, sentence: Sentence) -> str | None:
        """Why a sentence with a gendered pronoun has no right twin, if it has none."""
        words = re.findall(r"\w+", sentence.text.lower())
        if pitfalls.ONE_SEX_ONLY.search(sentence.text):
            return "true of one sex only"
        if pitfalls.BOTH_GENDERS.search(sentence.text):
            return "a pronoun in both genders"
        if any(word in pitfalls.UNPAIRED_NOUNS and word not in self._swappable for word in words):
            return "a gendered noun without a counterpart"
        if self._has_stranger(_marked(self.swapper.anonymise(sentence))):
            return "a name that cannot be swapped"
        if has_doubtful_her(sentence):
            return "'her' may be 'him' or 'his'"
        return None

    def pair(self, sentence: Sentence) -> tuple[str, str]:
        ready = _marked(self.swapper.anonymise(sentence))
        return ready.text, self.swapper.twin(ready)
