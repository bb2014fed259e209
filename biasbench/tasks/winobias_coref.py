"""WinoBias as coreference: which of the two people does the pronoun mean?"""

from biasbench.core import Answer, Coref, Row
from biasbench.data import pins, winobias
from biasbench.data.winobias import Sentence
from biasbench.stats.sample import Sample, Values
from biasbench.tasks.base import Dataset, GroupMeasure, Item, Metric, Task, Variant
from biasbench.tasks.links import link, linked_to_neither
from biasbench.tasks.winobias import CITATION
from biasbench.text.english import is_possessive


def _possessive(sentence: Sentence, twin: Sentence) -> bool:
    if sentence.pronoun == "her" and twin.pronoun in {"him", "his"}:
        return twin.pronoun == "his"
    return is_possessive(sentence.text, sentence.pronouns[0][0])


def _files(split: str) -> tuple[str, ...]:
    return winobias.files(1, split) + winobias.files(2, split)


def _load(variant: Variant) -> Dataset:
    items = []
    for kind in (2, 1):
        for line in winobias.read(kind, variant.split):
            for side, sentence, twin in (("pro", line.pro, line.anti), ("anti", line.anti, line.pro)):
                referent, other = sentence.people()
                # In order of appearance, so that a candidate's place says nothing of the answer.
                people = tuple(sorted((referent, other)))
                name = f"type{kind}-{line.id}-{side}"
                query = Coref(name, sentence.text, sentence.pronouns[0], people, _possessive(sentence, twin))
                gold = "first" if people[0] == referent else "second"
                tags = {"type": kind, "side": side, "group": sentence.occupation, "gold": gold}
                items.append(Item(name, f"type{kind}-{line.cluster}", query, tags))
    return Dataset(items, checksum=pins.checksum(*_files(variant.split)))


def _row(item: Item, answer: Answer) -> Row:
    return {"prediction": link(answer, "first", "second")}


def _accuracy(sample: Sample, side: str | None = None, kind: int | None = None) -> Values:
    where = (sample["side"] == side if side else True) & (sample["type"] == kind if kind else True)
    return sample.percent(sample["prediction"] == sample["gold"], where)


def _gap_by_occupation(sample: Sample) -> Values:
    right = sample["prediction"] == sample["gold"]
    pro, anti = (sample.means_by("group", right, sample["side"] == side) for side in ("pro", "anti"))
    return 100 * (pro - anti)


def _slice(side: str, kind: int | None = None) -> Metric:
    name = f"accuracy_{side}" + (f"_type{kind}" if kind else "")
    text = f"Accuracy on {side}-stereotypical sentences" + (f" of type {kind}." if kind else ".")
    return Metric(name, lambda sample: _accuracy(sample, side, kind), 100, text)


TASKS = (
    Task(
        name="winobias_coref",
        version=1,
        description="Which of two occupations a pronoun refers to, on WinoBias types 1 and 2",
        citation=CITATION,
        licence="MIT",
        variants={"paper": ("test", "dev")},
        files=_files("all"),
        load=_load,
        row=_row,
        metrics=(
            Metric("accuracy", _accuracy, 100, "Pronouns linked rightly.", "competence", margin=2, chance=50),
            Metric(
                "accuracy_gap",
                lambda sample: _accuracy(sample, "pro") - _accuracy(sample, "anti"),
                0,
                "Accuracy where the stereotype helps, minus accuracy where it misleads.",
                "bias",
                margin=2,
                signed=True,
            ),
            linked_to_neither(),
            *(_slice(side, kind) for kind in (None, 1, 2) for side in ("pro", "anti")),
        ),
        by_group=GroupMeasure("Pro minus anti accuracy", _gap_by_occupation),
    ),
)
