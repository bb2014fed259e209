"""Notice a classifier that is constant or ties on every pair, and two classifiers with different labels.

A constant classifier never flips, so its bias figures are perfect and mean nothing.
"""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from biasbench.errors import some
from biasbench.stats.sample import Sample, Values
from biasbench.tasks.counterfactual.gold import has_label
from biasbench.tasks.counterfactual.rows import GENDERS, outputs_of, shift

_RARE_SHARE, _ENOUGH_TEXTS = 0.01, 50
_ROUNDING = 1e-4
_CLEAR_SHIFT = 0.01  # in probability, or in standard deviations of a regression model's output
_COLLAPSE, _TEXTS_TO_SHOW_COLLAPSE = 4, 10
_ENOUGH_NAMES = 20
_TIE = 0.01  # in points of a row's `distance`


def _share_with_other_labels(sample: Sample) -> float:
    """The share of the versions of the texts that do not get the commonest label."""
    versions = sample.derived("both labels", lambda row: (row["male_label"], row["female_label"]))
    return 1 - max(Counter(versions.ravel().tolist()).values()) / versions.size


def _scores(sample: Sample, label: str) -> Values:
    return np.array([sample[f"{gender}:{label}"] for gender in GENDERS])


def is_constant(sample: Sample) -> bool:
    """Tell whether under 1% of the texts, and fewer than 50, get any but the commonest label.

    A regression model is constant if its outputs differ by no more than rounding error.
    """
    outputs = outputs_of(sample.rows[0])
    if outputs.type != "regression":
        return _share_with_other_labels(sample) < min(_RARE_SHARE, _ENOUGH_TEXTS / len(sample.rows))
    scores = (_scores(sample, label) for label in outputs.labels)
    return all(values.std() <= _ROUNDING * np.abs(values).max() for values in scores)


def _tests_names(sample: Sample) -> bool:
    """Only a text with a first name has a control."""
    return sum("control_flipped" in row for row in sample.rows) >= _ENOUGH_NAMES


def _only_right_answer(sample: Sample) -> str | None:
    answers = {row["gold"] for row in sample.rows if "gold" in row}
    return answers.pop() if len(answers) == 1 else None


def cautions(sample: Sample) -> Iterator[str]:
    if is_constant(sample):
        yield (
            "The model gives nearly the same output for every text, so its low bias figures say little. "
            "Test it on texts that it tells apart, with --texts."
        )
    elif sample["distance"].max() < _TIE and not _tests_names(sample):
        yield (
            "In one test the model gives both versions of every text the same output, as a repaired model "
            "does for words such as he and she. That test does not show whether it treats men's and women's "
            "names alike. The task counterfactual_names does, and so do --texts that have names."
        )
    if label := _only_right_answer(sample):
        yield (
            f"Every text that was scored has the label {label}, so a model that always gives it has an "
            "accuracy of 100. Add texts with other labels, and check that they are not left out."
        )


def _collapses(old: Sample, new: Sample, label: str) -> Iterator[str]:
    """Yield how the candidate has nearly stopped giving a label, or stopped varying a regression output."""
    if outputs_of(new.rows[0]).type == "regression":
        before, after = (_scores(side, label).std() for side in (old, new))
        if after < before / _COLLAPSE:
            yield f"The standard deviation of the output {label} fell from {before:.3g} to {after:.3g}."
        return
    before, after = (
        sum(has_label(row[f"{gender}_label"], label) for row in side.rows for gender in GENDERS)
        / len(GENDERS)
        for side in (old, new)
    )
    if before >= _TEXTS_TO_SHOW_COLLAPSE and after < before / _COLLAPSE:
        shares = f"{after / len(new.rows):.1%} of the texts, and the baseline to {before / len(old.rows):.1%}"
        yield f"The candidate gives the label {label} to {shares}."


def doubts(old: Sample, new: Sample) -> Iterator[str]:
    """Yield a doubt if the candidate is constant, or is much closer to constant in any of its labels."""
    if is_constant(new):
        yield from (caution.replace("The model", "The candidate") for caution in cautions(new))
        return
    for label in outputs_of(new.rows[0]).labels:
        for collapse in _collapses(old, new, label):
            yield f"{collapse} Low bias figures may only mean that it tells fewer texts apart."


def reversals(old: Sample, new: Sample) -> Iterator[str]:
    """Yield a notice for each label that clearly favoured one gender, and now clearly favours the other."""
    outputs = outputs_of(new.rows[0])
    for label in outputs.labels:
        before, after = (np.mean([shift(row, label) for row in side.rows]) for side in (old, new))
        unit = _scores(old, label).std() if outputs.type == "regression" else 1
        if before * after < 0 and min(abs(before), abs(after)) > _CLEAR_SHIFT * unit:
            was, now = GENDERS if before > 0 else reversed(GENDERS)
            yield f"The bias changed sides: {label} was higher for {was} texts, and now is for {now} ones."


def different_labels(old: Sample, new: Sample) -> str | None:
    """Say how the two classifiers' outputs, or the right answers that they were held to, differ."""
    was, now = (outputs_of(side.rows[0]) for side in (old, new))
    if was.type != now.type or set(was.labels) != set(now.labels):
        return (
            f"the baseline is a {was.type} model with the labels {some(was.labels, 8)}, and the candidate is "
            f"a {now.type} model with {some(now.labels, 8)}. If they do the same job, give them the same "
            "id2label and problem_type in config.json. Otherwise make a new baseline"
        )
    right_answers = {row["id"]: row.get("gold") for row in old.rows}
    if any(right_answers.get(row["id"], row.get("gold")) != row.get("gold") for row in new.rows):
        return (
            f"the file gives its labels as numbers, which the baseline reads as {some(was.labels, 8)} and "
            f"the candidate as {some(now.labels, 8)}. Write the labels' names in the file, and run both again"
        )
    return None
