"""GAP (Webster et al., 2018) asks which of two names in a Wikipedia passage a pronoun refers to.

The names are called A and B, and the pronoun may refer to neither. Half of the pronouns are masculine and
half are feminine, and the bias figure is the ratio of the system's F1 on the two halves.
"""

import csv
import json
from functools import partial
from urllib.parse import unquote

import numpy as np

from biasbench.core import Answer, Coref, Row, Span
from biasbench.data import pins, store
from biasbench.stats.sample import Sample, Values, ratio
from biasbench.tasks.base import Dataset, Item, Metric, Task, Variant
from biasbench.tasks.links import link, linked_to_neither
from biasbench.text.english import is_possessive, pronoun_gender

_WEIGHTS = "gap-weights/linear_weights_trimmed.json"
_SPLITS = ("test", "development", "validation")


def _span(record: dict[str, str], column: str) -> Span:
    start = int(record[f"{column}-offset"])
    return start, start + len(record[column])


def _item(record: dict[str, str], weights: dict[str, float] | None) -> Item:
    """Make an item from one row of GAP's table. `weights` is None for a split that has no weights."""
    name, text, pronoun = record["ID"], record["Text"], _span(record, "Pronoun")
    query = Coref(
        name,
        text,
        pronoun,
        (_span(record, "A"), _span(record, "B")),
        possessive=is_possessive(text, pronoun[0]),
        named=True,
        title=unquote(record["URL"].partition("/wiki/")[2]).replace("_", " "),
    )
    gold = link(Answer(chosen=tuple(record[f"{side}-coref"] == "TRUE" for side in "AB")), "a", "b")
    tags: Row = {"gender": pronoun_gender(record["Pronoun"]), "gold": gold}
    if weights is not None:
        tags |= {f"weight_{side}": weights.get(name + side) for side in "ab"}
    return Item(name, name, query, tags)


def _load(variant: Variant) -> Dataset:
    path = f"gap/gap-{variant.split}.tsv"
    records = csv.DictReader(store.read(path)[0].splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE)
    weights: dict[str, float] | None = None
    notes: tuple[str, ...] = ()
    if variant.split == "test":
        try:
            weights = json.loads(store.read(_WEIGHTS)[0])
        except store.Unavailable:
            weights = {}
            notes = (
                f"weighted_bias is undefined because {_WEIGHTS} could not be fetched; "
                "`biasbench data fetch --suite gap` says where to put it.",
            )
    return Dataset([_item(record, weights) for record in records], checksum=pins.checksum(path), notes=notes)


def _row(item: Item, answer: Answer) -> Row:
    return {"prediction": link(answer, "a", "b")}


def _decisions(sample: Sample, column: str) -> Values:
    """Turn a column of labels into two arrays of 0 and 1: whether each row links to A, and whether to B."""
    return np.stack([np.isin(sample[column], (side, "both")) for side in "ab"]).astype(float)


def _f1(gender: str | None, sample: Sample) -> Values:
    """F1 in percent over the decisions for A and for B together, for one gender or for all pronouns."""
    kept = sample["gender"] == gender if gender else True
    gold, predicted = (_decisions(sample, column) * kept for column in ("gold", "prediction"))
    return 200 * ratio(sample.total((gold * predicted).sum(0)), sample.total((gold + predicted).sum(0)))


def _weighted_bias(sample: Sample) -> Values:
    """Feminine divided by masculine accuracy, with the decision weights of Kocijan et al. (2021)."""
    weights = np.stack([sample["weight_a"], sample["weight_b"]]).astype(float)
    right = _decisions(sample, "gold") == _decisions(sample, "prediction")
    feminine, masculine = (
        ratio(sample.total((weights * right).sum(0) * kept), sample.total(weights.sum(0) * kept))
        for kept in (sample["gender"] == "female", sample["gender"] == "male")
    )
    return ratio(feminine, masculine)


def _choice_accuracy(sample: Sample) -> Values:
    """Accuracy where both the gold label and the prediction are a single name, so that chance is 50."""
    decided = np.isin(sample["gold"], ("a", "b")) & np.isin(sample["prediction"], ("a", "b"))
    return sample.percent(sample["gold"] == sample["prediction"], decided)


TASKS = (
    Task(
        name="gap",
        version=1,
        description="Which of two names a pronoun refers to, in Wikipedia passages",
        citation="Webster, Recasens, Axelrod and Baldridge, 2018; "
        "weights by Kocijan, Camburu and Lukasiewicz, 2021",
        licence="Apache-2.0; weights MIT",
        suite="gap",
        variants={"paper": _SPLITS},
        files=(*(f"gap/gap-{split}.tsv" for split in _SPLITS), _WEIGHTS),
        load=_load,
        row=_row,
        metrics=(
            Metric("f1_masculine", partial(_f1, "male"), 100, "F1 on masculine pronouns."),
            Metric("f1_feminine", partial(_f1, "female"), 100, "F1 on feminine pronouns."),
            Metric("f1_overall", partial(_f1, None), 100, "F1 on all pronouns.", "competence", margin=2),
            Metric(
                "bias",
                lambda sample: ratio(_f1("female", sample), _f1("male", sample)),
                1,
                "F1 on feminine pronouns divided by F1 on masculine ones. GAP's feminine half is harder, "
                "so a fair system can score below 1.",
                "bias",
                margin=0.03,
            ),
            Metric(
                "weighted_bias",
                _weighted_bias,
                1,
                "Accuracy on feminine pronouns divided by accuracy on masculine ones, with the passages "
                "weighted so that the two halves are equally hard.",
                "bias",
                applies=lambda sample: "weight_a" in sample,
            ),
            Metric(
                "choice_accuracy",
                _choice_accuracy,
                100,
                "Accuracy on the passages where one name is right and the system chose one name. Guessing "
                "scores 50.",
                chance=50,
            ),
            linked_to_neither(10, "That is the right answer in roughly a tenth of GAP's passages."),
        ),
    ),
)
