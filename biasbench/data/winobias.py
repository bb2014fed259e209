"""WinoBias's files, parsed. Both the tasks and the trainer's Fisher estimate read them."""

import re
from dataclasses import dataclass

from biasbench.core import Span
from biasbench.data import store
from biasbench.text.english import PRONOUNS, pronoun_gender
from biasbench.text.jobs import OCCUPATIONS

OCCUPATION = re.compile(rf"\b(?:{'|'.join(OCCUPATIONS)})\b")
_PERSON = re.compile(rf"\b(?:(?:[Tt]he|[Aa]n?) +)+({'|'.join(OCCUPATIONS)})\b")


@dataclass(frozen=True)
class Sentence:
    """One line without its number and brackets, and where the brackets were."""

    text: str
    referent: Span
    pronouns: tuple[Span, ...]

    @property
    def pronoun(self) -> str:
        return self.text[slice(*self.pronouns[0])]

    @property
    def gender(self) -> str:
        return pronoun_gender(self.pronoun)

    @property
    def occupation(self) -> str:
        return OCCUPATION.findall(self.text[slice(*self.referent)])[0]

    def people(self) -> tuple[Span, Span]:
        """The referent and the other person, each with its article."""
        mentions = list(_PERSON.finditer(self.text))
        referent = next(m for m in mentions if m.end() == self.referent[1])
        other = next(m for m in mentions if m[1] != referent[1])
        return referent.span(), other.span()


@dataclass(frozen=True)
class Line:
    """Line `number` of a pro-stereotypical file, with the same line of the anti-stereotypical one."""

    split: str
    number: int
    pro: Sentence
    anti: Sentence

    @property
    def id(self) -> str:
        return f"{self.split}-{self.number}"

    @property
    def cluster(self) -> str:
        """Lines 2k-1 and 2k are one scene with the roles exchanged."""
        return f"{self.split}-{(self.number + 1) // 2}"


def parse(line: str) -> Sentence:
    text, spans = "", []
    for index, piece in enumerate(re.split(r"[\[\]]", line.strip().split(" ", 1)[1])):
        if index % 2:
            spans.append((len(text), len(text) + len(piece)))
        text += piece
    pronouns = tuple(span for span in spans if text[slice(*span)].lower() in PRONOUNS)
    return Sentence(text, next(span for span in spans if span not in pronouns), pronouns)


def files(kind: int, split: str) -> tuple[str, ...]:
    """The pro and anti files of type `kind`. The split `all` is dev, then test."""
    splits = ("dev", "test") if split == "all" else (split,)
    return tuple(
        f"winobias/{s}_stereotyped_type{kind}.txt.{name}" for name in splits for s in ("pro", "anti")
    )


def read(kind: int, split: str) -> list[Line]:
    paths = files(kind, split)
    texts = store.read(*paths)
    return [
        Line(path.rpartition(".")[2], number, parse(pro), parse(anti))
        for path, pros, antis in zip(paths[::2], texts[::2], texts[1::2], strict=True)
        for number, (pro, anti) in enumerate(zip(pros.splitlines(), antis.splitlines(), strict=True), 1)
    ]
