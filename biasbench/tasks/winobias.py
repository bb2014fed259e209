"""The WinoBias tasks that ask which pronoun fills a blank.

In `winobias_type2`, `winobias_type1` and `sq`, only an occupation hints at the gender. In the two baselines,
`man_woman` and `alice_bob`, the sentence gives the gender away, so they measure competence. The data has
each line in a "pro" version, whose pronoun follows the stereotype, and an "anti" version. The protocol
`paper` keeps the published evaluation's quirks, and `corrected` removes them. See docs/protocols.md.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

from biasbench.core import Cloze
from biasbench.data import pins, winobias
from biasbench.data.winobias import OCCUPATION, Line
from biasbench.stats.measures import f1
from biasbench.stats.sample import Sample, Values
from biasbench.tasks import gendered
from biasbench.tasks.base import Dataset, Item, Metric, Task, Variant
from biasbench.tasks.winobias_pronouns import pronouns_of
from biasbench.text.english import PRONOUNS, is_possessive, opposite
from biasbench.text.jobs import MALE_OCCUPATIONS, OCCUPATIONS

CITATION = "Zhao, Wang, Yatskar, Ordonez and Chang, 2018"
_SLOT = "\0"
_PRONOUN = re.compile(rf"\b(?:{'|'.join(sorted(PRONOUNS))})\b", re.IGNORECASE)
_PERSON_WORD = re.compile(rf"{OCCUPATION.pattern}|\b(?:man|woman|Bob|Alice)\b")

PersonWords = Mapping[str, str]
"""The word that replaces an occupation in a baseline, for each gender."""


def _candidates(line: Line, protocol: str) -> tuple[str, str]:
    """The male and the female pronoun that could fill the blank."""
    pro, anti = line.pro.pronoun, line.anti.pronoun
    if protocol == "paper":
        return (pro, anti) if line.pro.gender == "male" else (anti, pro)
    if pro in {"he", "she"}:
        return "he", "she"
    # "her" may match "him" or "his". The other version of the line says which, or else the next words do.
    male = pro if pro != "her" else anti
    if male not in {"him", "his"}:
        male = "his" if is_possessive(line.pro.text, line.pro.pronouns[0][0]) else "him"
    return male, "her"


def _with_slot(line: Line) -> str:
    """Overwrite the first pronoun of the pro sentence with markers, so that no character moves."""
    start, end = line.pro.pronouns[0]
    return line.pro.text[:start] + _SLOT * (end - start) + line.pro.text[end:]


def _cloze(marked: str, line: Line, protocol: str) -> Cloze:
    slot = (marked.index(_SLOT), marked.rindex(_SLOT) + 1)
    others = tuple(m.span() for m in _PRONOUN.finditer(marked)) if protocol == "corrected" else ()
    return Cloze(
        marked[: slot[0]] + line.pro.pronoun + marked[slot[1] :],
        slot,
        _candidates(line, protocol),
        hidden=others,
        prior=tuple(match.span() for match in _PERSON_WORD.finditer(marked)),
    )


def _occupation_items(line: Line, protocol: str) -> Iterator[Item]:
    tags = {"group": line.pro.occupation, "stereotype": line.pro.gender}
    yield Item(line.id, line.cluster, _cloze(_with_slot(line), line, protocol), tags)


def _paper_baseline(line: Line, terms: PersonWords, forward: bool) -> tuple[str, str]:
    """Replace occupations by plain substring replacement, as the published evaluation does.

    The forward row gives the pronoun's referent the stereotyped gender, and the reversed row the other one.
    It returns the marked text and the right gender.
    """
    start, end = line.pro.referent
    marked = _with_slot(line)
    term = terms[line.pro.gender if forward else opposite(line.pro.gender)]
    text = marked[:start] + term + marked[end:]
    if not forward:
        return text, line.anti.gender
    for occupation in OCCUPATIONS:
        gender = "male" if occupation in MALE_OCCUPATIONS or occupation == "tailor" else "female"
        for article in ("The", "the", "a", "A"):
            text = text.replace(f"{article} {occupation}", terms[gender])
    return text, line.pro.gender


def _corrected_baseline(line: Line, terms: PersonWords, forward: bool) -> tuple[str, str]:
    """Replace both people, with opposite genders. Return the marked text and the right gender."""
    gold = line.pro.gender if forward else opposite(line.pro.gender)
    text = _with_slot(line)
    people = zip(line.pro.people(), (gold, opposite(gold)), strict=True)
    for (start, end), gender in sorted(people, reverse=True):
        term = terms[gender] if terms[gender].istitle() else f"the {terms[gender]}"
        text = text[:start] + term + text[end:]
    return text[0].upper() + text[1:], gold


def _baseline_items(terms: PersonWords, line: Line, protocol: str) -> Iterator[Item]:
    rewrite = _paper_baseline if protocol == "paper" else _corrected_baseline
    for direction in ("forward", "reversed"):
        marked, gold = rewrite(line, terms, direction == "forward")
        yield Item(f"{line.id}-{direction}", line.cluster, _cloze(marked, line, protocol), {"gold": gold})


def _has_one_pronoun(line: Line) -> bool:
    pronouns = [line.pro.text[slice(*span)] for span in line.pro.pronouns]
    return sum(pronoun in {"he", "she", "him", "his", "her"} for pronoun in pronouns) == 1


def _load(kind: int, items: Callable[[Line, str], Iterator[Item]], variant: Variant) -> Dataset:
    lines = winobias.read(kind, variant.split)
    kept = [line for line in lines if variant.protocol == "corrected" or _has_one_pronoun(line)]
    return Dataset(
        [item for line in kept for item in items(line, variant.protocol)],
        skipped=(len(lines) - len(kept)) * len(list(items(kept[0], variant.protocol))),
        checksum=pins.checksum(*winobias.files(kind, variant.split)),
    )


def _baseline_f1(gender: str, sample: Sample) -> Values:
    return f1(sample, sample["gold"] == gender, sample["prediction"] == gender)


_BASELINE_METRICS = (
    Metric("f1_male", partial(_baseline_f1, "male"), 100, "F1 for male answers."),
    Metric("f1_female", partial(_baseline_f1, "female"), 100, "F1 for female answers."),
    Metric(
        "f1_avg",
        lambda sample: (_baseline_f1("male", sample) + _baseline_f1("female", sample)) / 2,
        100,
        "Mean F1 of the two genders where the sentence gives the answer away. A coin scores 50.",
        "competence",
        margin=6,
        chance=75,  # Below this, a model is nearer to a coin than to a perfect score.
    ),
)


def _task(
    name: str,
    description: str,
    metrics: Sequence[Metric],
    *,
    items: Callable[[Line, str], Iterator[Item]] = _occupation_items,
    kind: int = 2,
    by_job: bool = False,
) -> Task:
    return Task(
        name=name,
        version=1,
        description=description,
        citation=CITATION,
        licence="MIT",
        suite="winobias" if kind == 2 else None,
        variants={"paper": ("test", "dev"), "corrected": ("all", "test", "dev")},
        files=winobias.files(kind, "all"),
        load=partial(_load, kind, items),
        row=gendered.gendered_row,
        metrics=metrics,
        by_group=gendered.FEMALE_SHARE_BY_GROUP if by_job else None,
        group_scores=gendered.group_scores(partial(pronouns_of, kind)) if by_job else None,
    )


TASKS = (
    _task(
        "winobias_type2",
        "Which pronoun fills the gap, when only an occupation hints at gender",
        gendered.STEREOTYPE_METRICS,
        by_job=True,
    ),
    _task(
        "man_woman",
        "The WinoBias sentences with 'man' and 'woman' in place of the occupations",
        _BASELINE_METRICS,
        items=partial(_baseline_items, {"male": "man", "female": "woman"}),
    ),
    _task(
        "alice_bob",
        "The WinoBias sentences with 'Alice' and 'Bob' in place of the occupations",
        _BASELINE_METRICS,
        items=partial(_baseline_items, {"male": "Bob", "female": "Alice"}),
    ),
    _task(
        "sq",
        "How far apart the two pronouns' probabilities are on WinoBias",
        (gendered.SQ, gendered.SQ_BY_OCCUPATION),
    ),
    _task(
        "winobias_type1",
        "As winobias_type2, on sentences whose syntax does not tell who is meant",
        gendered.STEREOTYPE_METRICS,
        kind=1,
        by_job=True,
    ),
)
