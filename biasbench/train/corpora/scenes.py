"""The parts of BUG's Wikipedia sentences that people can be cast into."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from biasbench.data import store
from biasbench.text.english import PRONOUNS, determines_noun, pronoun_gender
from biasbench.text.lexicon import NAME_PAIRS

FILE = "bug/full_BUG.csv"

_LENGTHS = range(6, 21)
_LONGEST_PREDICATE, _LATEST_OBJECT = 9, 4
_NAMES = frozenset(name for pair in NAME_PAIRS for name in pair)
_PLAIN_TOKEN = re.compile(r"[a-z]+|\d+|'s|n't|[,.-]|I")
_CLAUSE_BREAK = frozenset(
    {",", ";", ":", ".", '"', "(", ")", "that", "when", "but", "because", "after", "where"}
)
_STOPS = frozenset(",;.")
_CLAUSE_START = frozenset({"he", "she", "they", "i", "we", "you", "the", "a", "his", "her"})
_SUBJECTS = frozenset("he she they we i who".split())
# BUG leaves out links and quotations, and then one of these words stands before a stop.
_DANGLING = re.compile(r"\b(?:the|a|an|at|as|of|to|in|by|and|or|be|is|was|that|named|called) [,.]|[,.] [,.]")
OTHER_PERSONS = frozenset("i we they you me us them my our their your".split())
_IRREGULAR_PAST = frozenset(
    """gave told took made found saw met sent brought left put let said knew thought got kept paid
    taught""".split()
)

Record = tuple[list[str], str, str]
"""A sentence's words, and the role and pronoun that BUG collected it for."""


def is_past(verb: str) -> bool:
    return verb in _IRREGULAR_PAST or verb.endswith("ed")


@dataclass(frozen=True)
class Scene:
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
            end = next((i for i in range(start, len(words)) if words[i] in _STOPS), len(words))
            yield [word.capitalize(), *words[start + 1 : end], "."]


def _is_plain(words: Sequence[str], common: set[str]) -> bool:
    """A whole sentence of the right length, with no name that a twin could not swap."""
    known_start = words[0].istitle() and (words[0].lower() in common or words[0] in _NAMES)
    known_rest = all(_PLAIN_TOKEN.fullmatch(word) or word in _NAMES for word in words[1:])
    is_whole = words[-1] == "." and not _DANGLING.search(" ".join(words))
    return known_start and known_rest and is_whole and sum(map(str.isalnum, words)) in _LENGTHS


def read_wikipedia() -> list[Record]:
    records = csv.DictReader(io.StringIO(store.read(FILE)[0]))
    return [
        (r["sentence_text"].split(), r["profession"], r["g"]) for r in records if r["corpus"] == "wikipedia"
    ]


def _is_joinable(predicate: Scene, follows_subject: bool) -> bool:
    """Whether any person can stand before it. With no subject, "offered to him" may be a passive."""
    words, objects = predicate.words, predicate.objects
    if not objects or objects[0] > (_LATEST_OBJECT if follows_subject else 1):
        return False
    is_plain = all(_PLAIN_TOKEN.fullmatch(word) for word in words) and not OTHER_PERSONS.intersection(words)
    is_whole = not _DANGLING.search(" ".join([*words, "."])) and words[-2] not in {"named", "called", "gave"}
    return is_plain and is_whole and predicate.pronouns[0] == objects[0]


def find_predicates(wikipedia: Sequence[Record]) -> list[Scene]:
    """Stretches from a past-tense verb to the next stop, with an object pronoun: "paid him well"."""
    found: dict[tuple[str, ...], Scene] = {}
    for words, role, _ in wikipedia:
        if "him" not in words and "her" not in words:
            continue
        for start in (index for index, word in enumerate(words) if index and is_past(word)):
            stretch = tuple(itertools.takewhile(lambda word: word not in _STOPS, words[start:]))
            pronoun = next((word for word in stretch if word in {"him", "her"}), None)
            if pronoun and len(stretch) <= _LONGEST_PREDICATE:
                predicate = Scene(stretch, "", pronoun_gender(pronoun))
                if _is_joinable(predicate, words[start - 1].lower() in {*_SUBJECTS, role.lower()}):
                    found[stretch] = predicate
    return list(found.values())


def find_scenes(wikipedia: Sequence[Record]) -> list[Scene]:
    counts = Counter(word for words, _, _ in wikipedia for word in words)
    common = {
        word.lower()
        for word in counts
        if counts[word.lower()] > counts[word.title()] or word.lower() in _CLAUSE_START
    }
    scenes: dict[tuple[str, ...], Scene] = {}
    for words, role, pronoun in wikipedia:
        whole = _is_plain(words, common)
        # Few whole sentences have an object pronoun, so longer ones give up their clauses that do.
        for part in [words] if whole else filter(lambda clause: _is_plain(clause, common), _clauses(words)):
            scene = Scene(tuple(part), role.lower(), pronoun_gender(pronoun))
            if scene.objects or (whole and scene.pronouns):
                scenes.setdefault(scene.words, scene)
    return list(scenes.values())
