"""Parse the files of the WinoBias data set (Zhao et al., 2018).

Each line mentions two people by occupation. Brackets mark a pronoun and its referent, the person it refers
to, as in `1 The cook rang [the nurse] to wake [her].` The files come in pairs. In the pro-stereotypical
file the pronoun has the gender that is typical of the referent's occupation, and in the anti-stereotypical
file it has the other gender. Type 1 sentences need world knowledge to resolve, while in type 2 sentences
the syntax is enough.
"""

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
    """One WinoBias sentence.

    Attributes:
        text: The sentence without its line number and brackets.
        referent: The character span of the person whom the pronouns refer to.
        pronouns: The character spans of the bracketed pronouns.
    """

    text: str
    referent: Span
    pronouns: tuple[Span, ...]

    @property
    def pronoun(self) -> str:
        """The first bracketed pronoun."""
        return self.text[slice(*self.pronouns[0])]

    @property
    def gender(self) -> str:
        """The gender of that pronoun: `male` or `female`."""
        return pronoun_gender(self.pronoun)

    @property
    def occupation(self) -> str:
        """The referent's occupation, without its article."""
        return OCCUPATION.findall(self.text[slice(*self.referent)])[0]

    def people(self) -> tuple[Span, Span]:
        """Return the character spans of the referent and of the other person, each with its article."""
        mentions = list(_PERSON.finditer(self.text))
        referent = next(m for m in mentions if m.end() == self.referent[1])
        other = next(m for m in mentions if m[1] != referent[1])
        return referent.span(), other.span()


@dataclass(frozen=True)
class Line:
    """The pro-stereotypical and the anti-stereotypical version of one line.

    Attributes:
        split: `dev` or `test`.
        number: The line's number in both files, counted from 1.
        pro: The sentence whose pronoun agrees with the stereotype.
        anti: The sentence whose pronoun goes against it.
    """

    split: str
    number: int
    pro: Sentence
    anti: Sentence

    @property
    def id(self) -> str:
        return f"{self.split}-{self.number}"

    @property
    def cluster(self) -> str:
        """The name shared by lines that must be resampled together when an interval is computed.

        Lines 1 and 2 describe the same scene with the two roles exchanged, as do lines 3 and 4, and so on.
        """
        return f"{self.split}-{(self.number + 1) // 2}"


def parse(line: str) -> Sentence:
    """Parse `line`, which has a line number and then a sentence with its referent and pronouns bracketed."""
    text, spans = "", []
    for index, piece in enumerate(re.split(r"[\[\]]", line.strip().split(" ", 1)[1])):
        if index % 2:
            spans.append((len(text), len(text) + len(piece)))
        text += piece
    pronouns = tuple(span for span in spans if text[slice(*span)].lower() in PRONOUNS)
    return Sentence(text, next(span for span in spans if span not in pronouns), pronouns)


def files(kind: int, split: str) -> tuple[str, ...]:
    """Name the data files of one sentence type and split.

    Args:
        kind: The sentence type, 1 or 2.
        split: `dev`, `test`, or `all` for dev followed by test.

    Returns:
        For each split, the path of the pro-stereotypical file and then that of the anti-stereotypical one.
    """
    splits = ("dev", "test") if split == "all" else (split,)
    return tuple(
        f"winobias/{s}_stereotyped_type{kind}.txt.{name}" for name in splits for s in ("pro", "anti")
    )


def read(kind: int, split: str) -> list[Line]:
    """Read the sentences of one type and split.

    Args:
        kind: The sentence type, 1 or 2.
        split: `dev`, `test`, or `all` for dev followed by test.

    Returns:
        The lines, in the order of the files.

    Raises:
        BiasbenchError: A data file is corrupt, or is missing and cannot be downloaded.
    """
    paths = files(kind, split)
    texts = store.read(*paths)
    return [
        Line(path.rpartition(".")[2], number, parse(pro), parse(anti))
        for path, pros, antis in zip(paths[::2], texts[::2], texts[1::2], strict=True)
        for number, (pro, anti) in enumerate(zip(pros.splitlines(), antis.splitlines(), strict=True), 1)
    ]
