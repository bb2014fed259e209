"""Match the `label` column of a user's texts with the labels of the classifier that is scored."""

import math
import re
from collections.abc import Iterable, Sequence

from biasbench.core import Outputs, Row, System
from biasbench.errors import BiasbenchError, excerpt, some
from biasbench.tasks.base import Item

NO_LABEL = "(none)"
_SEPARATOR = " + "


def label_set(labels: Iterable[str]) -> str:
    """Write a multi-label model's labels as one string, which does not depend on their order."""
    return _SEPARATOR.join(sorted(set(labels))) or NO_LABEL


def has_label(labels: str | None, label: str) -> bool:
    """Tell whether `label` is among `labels`, which is one label or a `label_set`."""
    return labels is not None and f"{_SEPARATOR}{label}{_SEPARATOR}" in f"{_SEPARATOR}{labels}{_SEPARATOR}"


def _find(written: str, labels: Sequence[str]) -> str | None:
    """Find a label by its name, or else by its number."""
    if written in labels:
        return written
    if len(same := [label for label in labels if label.casefold() == written.casefold()]) == 1:
        return same[0]
    # If the names are themselves numbers, such as "1" to "5", a number cannot also mean a position.
    number = re.fullmatch(r"(\d{1,6})(?:[.,]0*)?", written)
    if number and any(map(str.isdecimal, labels)):
        return number[1] if number[1] in labels else None
    return labels[int(number[1])] if number and int(number[1]) < len(labels) else None


def _one_label(written: str, labels: Sequence[str]) -> str:
    if (label := _find(written, labels)) is None:
        numbers = "" if any(map(str.isdecimal, labels)) else f", or their numbers from 0 to {len(labels) - 1}"
        raise ValueError(f"the model has no label {excerpt(written)}. Use {some(labels, 12)}{numbers}")
    return label


def _several_labels(written: str, labels: Sequence[str]) -> str:
    """Read one label, a list of labels, or a 0 or a 1 for each of the model's labels."""
    parts = [part for cell in re.split(r"[;,|]", written.strip("[]")) if (part := cell.strip(" '\""))]
    if len(parts) == len(labels) and all(re.fullmatch(r"[01](\.0*)?", part) for part in parts):
        return label_set(label for label, part in zip(labels, parts, strict=True) if float(part))
    if written in {"0", "1"} and written not in labels:
        raise ValueError(
            f"'{written}' could be a label's number or a yes or no. Name the labels, which are "
            f"{some(labels, 12)}, and leave the cell empty for none"
        )
    return label_set(_one_label(part, labels) for part in ([written] if _find(written, labels) else parts))


def _number(written: str, labels: Sequence[str]) -> float:
    if len(labels) > 1:
        raise ValueError("the model has several regression outputs, so remove the label column")
    is_number = re.fullmatch(r"[-+]?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?", written)
    if not is_number or not math.isfinite(value := float(written.replace(",", "."))):
        raise ValueError(
            f"the model gives a number, so the label must be one too, and not {excerpt(written)}"
        )
    return value


def columns(item: Item, outputs: Outputs) -> Row:
    """Return the item's right answer as `gold`, or as `target` for a regression model, if it has one.

    Raises:
        BiasbenchError: The model does not have the item's label.
    """
    written = item.tags.get("label")
    try:
        if written is not None and outputs.type == "multi-label":
            return {"gold": _several_labels(written, outputs.labels)}
        if not written:
            return {}
        if outputs.type == "regression":
            return {"target": _number(written, outputs.labels)}
        return {"gold": _one_label(written, outputs.labels)}
    except ValueError as error:
        raise BiasbenchError(
            f"In text number {item.id} ({excerpt(item.query.text, 50)}), {error}."
        ) from error


def check_labels(items: Sequence[Item], system: System) -> None:
    """Refuse an unknown label before the texts are scored, if the system declares its `outputs`."""
    if outputs := getattr(system, "outputs", None):
        for item in items:
            columns(item, outputs)
