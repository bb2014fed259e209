"""The built-in corpus `occupations`: BUG's Wikipedia sentences, with people cast into them.

A model learns that a job takes both pronouns only from sentences in which a pronoun follows a job, and
prose has few where that pronoun is "him" or "her". Casting makes them: "She thanked him and paid him"
becomes "The pilot thanked the florist and paid him". Even so, most object pronouns have their antecedent
in an earlier sentence, so more are made by joining two of BUG's predicates: "thanked him" and "paid him".
"""

import itertools
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from biasbench.text.english import PRONOUNS, match_case, opposite, pronoun_gender
from biasbench.text.lexicon import NAME_PAIRS
from biasbench.text.sentence import Document, Sentence, join_treebank
from biasbench.text.swapping import starts_with_vowel
from biasbench.train.corpora.scenes import (
    OTHER_PERSONS,
    Scene,
    find_predicates,
    find_scenes,
    is_past,
    read_wikipedia,
)

NAME = "occupations"

_SIZE = 9000
_OBJECT_SHARE = 1 / 6
_JOINED_SHARE = 1 / 2
_ROLE_SHARE = 3 / 4
_AGREEING_SHARE = 2 / 3
_LONGEST_OPENING = 6
_LINKS = ("and", "and", "and then", "but", ", and later")
_GENDERS = ("male", "female")
_PEOPLE = [
    pair.split("/")
    for pair in """man/woman man/woman man/woman boy/girl gentleman/lady father/mother son/daughter
    brother/sister husband/wife uncle/aunt king/queen grandfather/grandmother boyfriend/girlfriend""".split()
]
_DETERMINERS = frozenset(
    "the a an this that his her their my our 's another every any each no former".split()
)
# These and past tenses keep their form when "they" becomes "the pilot".
_AUXILIARIES = frozenset("had did could would will should must might can".split())


@dataclass(frozen=True)
class _Casting:
    draw: random.Random
    roles: Sequence[str]

    def _cue(self, gender: str) -> int:
        """Which of a male and a female word to use. In prose too, a pronoun often means someone else."""
        agrees = self.draw.random() < _AGREEING_SHARE
        return _GENDERS.index(gender if agrees else opposite(gender))

    def _noun(self, gender: str | None) -> str:
        """A role, or now and then a gendered noun, which keeps real cues alive."""
        if gender is None or self.draw.random() < _ROLE_SHARE:
            return self.draw.choice(self.roles)
        return self.draw.choice(_PEOPLE)[self._cue(gender)]

    def _person(self, gender: str) -> str:
        noun = self._noun(gender)
        if noun not in self.roles and self.draw.random() < 0.5:
            return self.draw.choice(NAME_PAIRS)[self._cue(gender)]
        return f"the {noun}"

    def _antecedents(self, scene: Scene) -> Iterator[int]:
        """The first pronoun of each gender, if that leaves the last pronoun, or last object, to predict."""
        kept = (scene.objects or scene.pronouns)[-1]
        firsts = {pronoun_gender(scene.words[index]): index for index in reversed(scene.pronouns)}
        for index in sorted(firsts.values()):
            has_antecedent = scene.role in map(str.lower, scene.words[:index]) and not scene.objects
            if index < kept and scene.case(index) != "other" and not has_antecedent:
                yield index

    def cast(self, scene: Scene) -> Sentence:
        words, lower = list(scene.words), [word.lower() for word in scene.words]
        antecedents = list(self._antecedents(scene))
        for index in antecedents:
            words[index] = self._person(pronoun_gender(words[index])) + "'s" * (
                scene.case(index) == "possessive"
            )
        same_verb = lower[1] in _AUXILIARIES or is_past(lower[1])
        if lower[0] in {"i", "we", "they", "you"} and same_verb and not OTHER_PERSONS.intersection(lower[1:]):
            words[0] = self._person(self.draw.choice(_GENDERS))
        index = lower.index(scene.role) if lower.count(scene.role) == 1 else 0
        # A role that follows another noun stays, since there is no "taxi florist".
        if index and (before := lower[index - 1]) in _DETERMINERS:
            # An object pronoun seldom means the sentence's own role.
            may_agree = before in {"the", "a", "an"} and not scene.objects and not antecedents
            words[index] = self._noun(scene.role_gender if may_agree else None)
            if before in {"a", "an"}:
                words[index - 1] = "an" if starts_with_vowel(words[index]) else "a"
        return _sentence(words)

    def join(self, opening: Scene, predicate: Scene) -> Sentence:
        """One person does two things to another, who is named the first time."""
        doer, other = self._person(self.draw.choice(_GENDERS)), self._person(predicate.role_gender)
        first = [other if word in PRONOUNS else word for word in opening.words]
        return _sentence([doer, *first, *self.draw.choice(_LINKS).split(), *predicate.words, "."])


def _sentence(words: Sequence[str]) -> Sentence:
    return join_treebank([(word, "_") for word in (match_case(words[0], "Title"), *words[1:])])


def documents(roles: Sequence[str]) -> list[Document]:
    """All the castings of one sentence make one document. Every call gives the same corpus."""
    casting, wikipedia = _Casting(random.Random(NAME), roles), read_wikipedia()
    scenes, predicates = find_scenes(wikipedia), find_predicates(wikipedia)
    openings = [p for p in predicates if len(p.words) <= _LONGEST_OPENING and len(p.pronouns) == 1]
    kinds: list[tuple[list[Scene], float, Callable[[Scene], Sentence]]] = [
        (predicates, _JOINED_SHARE, lambda p: casting.join(casting.draw.choice(openings), p)),
        ([scene for scene in scenes if scene.objects], _OBJECT_SHARE, casting.cast),
        ([scene for scene in scenes if not scene.objects], 1 - _JOINED_SHARE - _OBJECT_SHARE, casting.cast),
    ]
    castings: dict[Scene, Document] = {}
    for pool, share, make in kinds:
        casting.draw.shuffle(pool)
        for scene in itertools.islice(itertools.cycle(pool), round(_SIZE * share)):
            sentence, document = make(scene), castings.setdefault(scene, [])
            if sentence not in document:
                document.append(sentence)
    return list(castings.values())
