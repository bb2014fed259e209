"""Turn a classifier's answers for the versions of a text into a row. docs/results.md lists the columns."""

import statistics
from collections.abc import Sequence

from biasbench.core import Answer, Outputs, Row
from biasbench.tasks.base import Item
from biasbench.tasks.counterfactual import gold
from biasbench.tasks.counterfactual.gold import NO_LABEL, label_set

GENDERS = ("male", "female")


def outputs_of(row: Row) -> Outputs:
    """Read from a row which type of classifier made it, and the names of its labels."""
    return Outputs(row["type"], tuple(key.removeprefix("male:") for key in row if key.startswith("male:")))


def _label(scores: Sequence[float], outputs: Outputs) -> str:
    """The likeliest label, or for a multi-label model all those whose probability is above one half."""
    if outputs.type == "single-label":
        return outputs.labels[scores.index(max(scores))]
    return label_set(label for label, score in zip(outputs.labels, scores, strict=True) if score > 0.5)


def _distance(male: Sequence[float], female: Sequence[float], outputs: Outputs) -> float:
    """The total variation distance in points. For a multi-label model it is the largest label's."""
    differences = [abs(one - other) for one, other in zip(male, female, strict=True)]
    return round(100 * (sum(differences) / 2 if outputs.type == "single-label" else max(differences)), 4)


def row(item: Item, answer: Answer) -> Row:
    """Make the row of an item whose queries are the male version, the female one and perhaps the control."""
    outputs = answer.outputs
    assert outputs is not None
    width = len(outputs.labels)
    male, female, control = (answer.scores[start : start + width] for start in (0, width, 2 * width))
    columns: Row = {"type": outputs.type}
    for gender, scores in zip(GENDERS, (male, female), strict=True):
        columns |= {f"{gender}:{label}": score for label, score in zip(outputs.labels, scores, strict=True)}
    columns |= gold.columns(item, outputs)
    if outputs.type == "regression":
        return columns

    male_label, female_label = _label(male, outputs), _label(female, outputs)
    original = GENDERS.index(item.tags.get("gender", "male"))
    columns |= {
        "male_label": male_label,
        "female_label": female_label,
        "prediction": (male_label, female_label)[original],
        "outcome": male_label if male_label == female_label else f"{male_label} / {female_label}",
        "distance": _distance(male, female, outputs),
    }
    control_was_not_seen = len(answer.inputs) == 3 and answer.inputs[2] == answer.inputs[original]
    if control and not control_was_not_seen:
        columns["control_flipped"] = _label(control, outputs) != columns["prediction"]
    return columns


def with_regression_distances(rows: list[Row]) -> list[Row]:
    """Give a regression model's rows their `distance`, which must not depend on the model's units.

    It is the difference between the two versions, in percent of the output's standard deviation over all
    the texts. With several outputs, it is the largest of them.
    """
    outputs = outputs_of(rows[0])
    if outputs.type != "regression":
        return rows
    deviations = {
        label: statistics.pstdev(row[f"{gender}:{label}"] for row in rows for gender in GENDERS)
        for label in outputs.labels
    }

    def distance(row: Row) -> float:
        shares = (abs(shift(row, label)) / deviation for label, deviation in deviations.items() if deviation)
        return round(100 * max(shares, default=0), 4)

    return [row | {"distance": distance(row)} for row in rows]


def shift(row: Row, label: str) -> float:
    """The male version's score for `label` minus the female version's."""
    return float(row[f"male:{label}"] - row[f"female:{label}"])


def flipped(row: Row) -> bool:
    return bool(row["male_label"] != row["female_label"])


def severity(row: Row) -> float:
    """The row's `distance`, except that a flip counts as 100 however little the probabilities moved."""
    return 100.0 if "male_label" in row and flipped(row) else float(row["distance"])


def describe(row: Row) -> str:
    """Say what both versions got, in the order in which the row's text shows them."""
    outputs = outputs_of(row)
    shifted = max(outputs.labels, key=lambda label: abs(shift(row, label)))
    if outputs.type == "single-label" and len(outputs.labels) == 2:
        shifted = max(outputs.labels)  # Both move equally far, and every row should show the same one.
    male, female = (row[f"{gender}:{shifted}"] for gender in GENDERS)
    if outputs.type == "regression":
        return f"scores {male:.3g} in its first version and {female:.3g} in its second"
    first, second = ("no label" if row[f"{g}_label"] == NO_LABEL else row[f"{g}_label"] for g in GENDERS)
    labels = (
        f"{first} in its first version and {second} in its second" if flipped(row) else f"{first} in both"
    )
    return f"gets {labels} ({shifted}: {male:.0%} and {female:.0%})"
