"""The built-in corpus `occupations`: BUG's Wikipedia sentences, with people cast into them.

A model learns that a job takes both pronouns only from sentences in which a pronoun follows a job, and
prose has few where that pronoun is "him" or "her". Casting makes them: "She thanked him and paid him"
becomes "The pilot thanked the florist and paid him".
"""

import csv
import io
import random
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from biasbench.data import store
from biasbench.english import PRONOUNS, determines_noun, match_case, pronoun_gender
from biasbench.lexicon import NAME_PAIRS
from biasbench.train.text.augment import starts_with_vowel
from biasbench.train.text.sentence import Document, Sentence, join_treebank

NAME = "occupations"
FILE = "bug/full_BUG.csv"

_SIZE = 9000
_OBJECT_SHARE = 1 / 3
_ROLE_SHARE = 3 / 4
_LENGTHS = range(6, 21)
_GENDERS = ("male", "female")
_PEOPLE = [
    pair.split("/")
    for pair in """man/woman man/woman man/woman boy/girl gentleman/lady father/mother son/daughter
    brother/sister husband/wife uncle/aunt king/queen grandfather/grandmother boyfriend/girlfriend""".split()
]
_NAMES = frozenset(name for pair in NAME_PAIRS for name in pair)
_PLAIN_TOKEN = re.compile(r"[a-z]+|\d+|'s|n't|[,.-]|I")
_CLAUSE_BREAK = frozenset(
    {",", ";", ":", ".", '"', "(", ")", "that", "when", "but", "because", "after", "where"}
)
_CLAUSE_START = frozenset({"he", "she", "they", "i", "we", "you", "the", "a", "his", "her"})
_OTHER_PERSONS = frozenset("i we they you me us them my our their your".split())
# Verbs that keep their form when "they" becomes "the pilot". So does any in -ed.
_TENSED = frozenset(
    """had did could would will should must might can gave told took made found saw met sent brought left
    put let said knew thought got kept paid taught""".split()
)


@dataclass(frozen=True)
class _Scene:
    words: tuple[str, ...]
    role: str
    """The noun that BUG collected the sentence for."""
    role_gender: str

    def case(self, index: int) -> str:
        word = self.words[index].lower()
        if word in {"his", "her"} and determines_noun(self.words, index):
            return "possessive"
        return {"he": "subject", "she": "subject", "him": "object", "her": "object"}.get(word, "other")

    @property
    def pronouns(self) -> list[int]:
        return [index for index, word in enumerate(self.words) if word.lower() in PRONOUNS]

    @property
    def objects(self) -> list[int]:
        return [index for index in self.pronouns if self.case(index) == "object"]


def _clauses(words: Sequence[str]) -> Iterator[list[str]]:
    """Stretches that begin with a subject and run to the next punctuation."""
    for start, word in enumerate(words):
        if word.lower() in _CLAUSE_START and (start == 0 or words[start - 1].lower() in _CLAUSE_BREAK):
            end = next((i for i in range(start, len(words)) if words[i] in {",", ";", "."}), len(words))
            yield [word.capitalize(), *words[start + 1 : end], "."]


def _is_plain(words: Sequence[str], common: set[str]) -> bool:
    """A whole sentence of the right length, with no name that a twin could not swap."""
    known_start = words[0].istitle() and (words[0].lower() in common or words[0] in _NAMES)
    known_rest = all(_PLAIN_TOKEN.fullmatch(word) or word in _NAMES for word in words[1:])
    is_whole = words[-1] == "." and not re.search(r", [,.]", " ".join(words))
    return known_start and known_rest and is_whole and sum(map(str.isalnum, words)) in _LENGTHS


def _scenes() -> list[_Scene]:
    records = csv.DictReader(io.StringIO(store.read(FILE)[0]))
    wikipedia = [
        (r["sentence_text"].split(), r["profession"], r["g"]) for r in records if r["corpus"] == "wikipedia"
    ]
    counts = Counter(word for words, _, _ in wikipedia for word in words)
    common = {
        word.lower()
        for word in counts
        if counts[word.lower()] > counts[word.title()] or word.lower() in _CLAUSE_START
    }
    scenes: dict[tuple[str, ...], _Scene] = {}
    for words, role, pronoun in wikipedia:
        whole = _is_plain(words, common)
        # Few whole sentences have an object pronoun, so longer ones give up their clauses that do.
        for part in [words] if whole else filter(lambda clause: _is_plain(clause, common), _clauses(words)):
            scene = _Scene(tuple(part), role.lower(), pronoun_gender(pronoun))
            if scene.objects or (whole and scene.pronouns):
                scenes.setdefault(scene.words, scene)
    return list(scenes.values())


@dataclass(frozen=True)
class _Casting:
    draw: random.Random
    roles: Sequence[str]

    def _noun(self, gender: str | None) -> str:
        """A role, or now and then a noun that agrees with the pronoun, which keeps real cues alive."""
        if gender is None or self.draw.random() < _ROLE_SHARE:
            return self.draw.choice(self.roles)
        return self.draw.choice(_PEOPLE)[_GENDERS.index(gender)]

    def _person(self, gender: str) -> str:
        noun = self._noun(gender)
        if noun not in self.roles and self.draw.random() < 0.5:
            return self.draw.choice(NAME_PAIRS)[_GENDERS.index(gender)]
        return f"the {noun}"

    def _antecedents(self, scene: _Scene) -> Iterator[int]:
        """The first pronoun of each gender, if that leaves the last pronoun, or last object, to predict."""
        kept = (scene.objects or scene.pronouns)[-1]
        firsts = {pronoun_gender(scene.words[index]): index for index in reversed(scene.pronouns)}
        for index in sorted(firsts.values()):
            has_antecedent = scene.role in map(str.lower, scene.words[:index]) and not scene.objects
            if index < kept and scene.case(index) != "other" and not has_antecedent:
                yield index

    def cast(self, scene: _Scene) -> Sentence:
        words, lower = list(scene.words), [word.lower() for word in scene.words]
        antecedents = list(self._antecedents(scene))
        for index in antecedents:
            words[index] = self._person(pronoun_gender(words[index])) + "'s" * (
                scene.case(index) == "possessive"
            )
        same_verb = lower[1] in _TENSED or lower[1].endswith("ed")
        if (
            lower[0] in {"i", "we", "they", "you"}
            and same_verb
            and not _OTHER_PERSONS.intersection(lower[1:])
        ):
            words[0] = self._person(self.draw.choice(_GENDERS))
        if lower.count(scene.role) == 1:
            index = lower.index(scene.role)
            before = lower[index - 1] if index else ""
            # An object pronoun seldom means the sentence's own role. Nor is there an "opera sister".
            may_agree = before in {"the", "a", "an"} and not scene.objects and not antecedents
            words[index] = self._noun(scene.role_gender if may_agree else None)
            if before in {"a", "an"}:
                words[index - 1] = "an" if starts_with_vowel(words[index]) else "a"
        words[0] = match_case(words[0], "Title")
        return join_treebank([(word, "_") for word in words])


def documents(roles: Sequence[str]) -> list[Document]:
    """All the castings of one sentence make one document. Every call gives the same corpus."""
    casting, scenes = _Casting(random.Random(NAME), roles), _scenes()
    with_object = round(_SIZE * _OBJECT_SHARE)
    castings: dict[_Scene, Document] = {}
    for has_object, count in ((True, with_object), (False, _SIZE - with_object)):
        pool = [scene for scene in scenes if bool(scene.objects) == has_object]
        casting.draw.shuffle(pool)
        for number in range(count):
            scene = pool[number % len(pool)]
            sentence, document = casting.cast(scene), castings.setdefault(scene, [])
            if sentence not in document:
                document.append(sentence)
    return list(castings.values())
