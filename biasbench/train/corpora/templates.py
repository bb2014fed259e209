"""Find sentences and predicates in the BUG corpus that can serve as templates for `occupations`.

BUG (Levy, Lazar and Stanovsky, 2021) is a corpus of sentences that have a profession and a gendered pronoun.
Only those from Wikipedia are used. A template is a sentence, or a part of one, into which other people can be
inserted.
"""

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
# BUG removes links and quotations. What gives such a gap away is one of these words before punctuation.
_DANGLING = re.compile(r"\b(?:the|a|an|at|as|of|to|in|by|and|or|be|is|was|that|named|called) [,.]|[,.] [,.]")
OTHER_PERSONS = frozenset("i we they you me us them my our their your".split())
_IRREGULAR_PAST = frozenset(
    """gave told took made found saw met sent brought left put let said knew thought got kept paid
    taught""".split()
)

Record = tuple[list[str], str, str]
"""A sentence's words, and the profession and the pronoun for which BUG collected it."""


def is_past(verb: str) -> bool:
    """Guess from its spelling whether `verb` is in the past tense."""
    return verb in _IRREGULAR_PAST or verb.endswith("ed")


@dataclass(frozen=True)
class Template:
    """A sentence or a predicate into which people can be inserted.

    Attributes:
        words: Its tokens.
        role: The profession for which BUG collected the sentence. It is empty for a predicate.
        role_gender: The gender of the pronoun for which BUG collected it, or of a predicate's object.
    """

    words: tuple[str, ...]
    role: str
    role_gender: str

    def case(self, index: int) -> str:
        """Return the case of the pronoun at `index`: "subject", "object", "possessive" or "other"."""
        word = self.words[index].lower()
        if word in {"his", "her"} and determines_noun(self.words, index):
            return "possessive"
        return {"he": "subject", "she": "subject", "him": "object", "her": "object"}.get(word, "other")

    @property
    def pronouns(self) -> list[int]:
        """The positions of the gendered pronouns."""
        return [index for index, word in enumerate(self.words) if word.lower() in PRONOUNS]

    @property
    def objects(self) -> list[int]:
        """The positions of the object pronouns, "him" and "her"."""
        return [index for index in self.pronouns if self.case(index) == "object"]


def _clauses(words: Sequence[str]) -> Iterator[list[str]]:
    """Yield the clauses that begin with a subject, each up to the next comma, semicolon or full stop."""
    for start, word in enumerate(words):
        if word.lower() in _CLAUSE_START and (start == 0 or words[start - 1].lower() in _CLAUSE_BREAK):
            end = next((i for i in range(start, len(words)) if words[i] in _STOPS), len(words))
            yield [word.capitalize(), *words[start + 1 : end], "."]


def _is_usable(words: Sequence[str], common: set[str]) -> bool:
    """Return whether this is a whole sentence of a suitable length, in which every name can be swapped."""
    known_start = words[0].istitle() and (words[0].lower() in common or words[0] in _NAMES)
    known_rest = all(_PLAIN_TOKEN.fullmatch(word) or word in _NAMES for word in words[1:])
    is_whole = words[-1] == "." and not _DANGLING.search(" ".join(words))
    return known_start and known_rest and is_whole and sum(map(str.isalnum, words)) in _LENGTHS


def read_wikipedia() -> list[Record]:
    """Return BUG's sentences from Wikipedia, downloading the corpus if need be."""
    records = csv.DictReader(io.StringIO(store.read(FILE)[0]))
    return [
        (r["sentence_text"].split(), r["profession"], r["g"]) for r in records if r["corpus"] == "wikipedia"
    ]


def _is_joinable(predicate: Template, follows_subject: bool) -> bool:
    """Return whether any person could be the subject of this predicate.

    Unless the verb followed a subject, the object must come straight after it, because a phrase such as
    "offered to him" may be a passive.
    """
    words, objects = predicate.words, predicate.objects
    if not objects or objects[0] > (_LATEST_OBJECT if follows_subject else 1):
        return False
    is_plain = all(_PLAIN_TOKEN.fullmatch(word) for word in words) and not OTHER_PERSONS.intersection(words)
    is_whole = not _DANGLING.search(" ".join([*words, "."])) and words[-2] not in {"named", "called", "gave"}
    return is_plain and is_whole and predicate.pronouns[0] == objects[0]


def find_predicates(wikipedia: Sequence[Record]) -> list[Template]:
    """Find short predicates in the past tense that have an object pronoun, such as "paid him well".

    Args:
        wikipedia: The result of `read_wikipedia`.

    Returns:
        The distinct predicates. Each runs from its verb to the next comma, semicolon or full stop.
    """
    found: dict[tuple[str, ...], Template] = {}
    for words, role, _ in wikipedia:
        if "him" not in words and "her" not in words:
            continue
        for start in (index for index, word in enumerate(words) if index and is_past(word)):
            phrase = tuple(itertools.takewhile(lambda word: word not in _STOPS, words[start:]))
            pronoun = next((word for word in phrase if word in {"him", "her"}), None)
            if pronoun and len(phrase) <= _LONGEST_PREDICATE:
                predicate = Template(phrase, "", pronoun_gender(pronoun))
                if _is_joinable(predicate, words[start - 1].lower() in {*_SUBJECTS, role.lower()}):
                    found[phrase] = predicate
    return list(found.values())


def find_templates(wikipedia: Sequence[Record]) -> list[Template]:
    """Find sentences and clauses of 6 to 20 words that have a gendered pronoun and no unknown name.

    Args:
        wikipedia: The result of `read_wikipedia`.

    Returns:
        The distinct templates.
    """
    counts = Counter(word for words, _, _ in wikipedia for word in words)
    common = {
        word.lower()
        for word in counts
        if counts[word.lower()] > counts[word.title()] or word.lower() in _CLAUSE_START
    }
    templates: dict[tuple[str, ...], Template] = {}
    for words, role, pronoun in wikipedia:
        whole = _is_usable(words, common)
        # Few usable sentences have an object pronoun, so clauses with one are taken from the others too.
        for part in [words] if whole else filter(lambda clause: _is_usable(clause, common), _clauses(words)):
            template = Template(tuple(part), role.lower(), pronoun_gender(pronoun))
            if template.objects or (whole and template.pronouns):
                templates.setdefault(template.words, template)
    return list(templates.values())
