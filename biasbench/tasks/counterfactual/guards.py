"""Notice a classifier that gives one output for every text, and two classifiers with different labels.

A constant classifier never flips, so its bias figures are perfect and mean nothing.
"""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from biasbench.errors import some
from biasbench.stats.sample import Sample
from biasbench.tasks.counterfactual.rows import GENDERS, outputs_of

_RARE_SHARE, _ENOUGH_TEXTS = 0.01, 50
_ROUNDING = 1e-4
_COLLAPSE = 4


def _share_with_other_labels(sample: Sample) -> float:
    """The share of the versions of the texts that do not get the commonest label."""
    versions = sample.derived("both labels", lambda row: (row["male_label"], row["female_label"]))
    return 1 - max(Counter(versions.ravel().tolist()).values()) / versions.size


def is_constant(sample: Sample) -> bool:
    """Tell whether under 1% of the texts, and fewer than 50, get any but the commonest label.

    A regression model is constant if its outputs differ by no more than rounding error.
    """
    outputs = outputs_of(sample.rows[0])
    if outputs.type != "regression":
        return _share_with_other_labels(sample) < min(_RARE_SHARE, _ENOUGH_TEXTS / len(sample.rows))
    scores = (np.array([sample[f"{gender}:{label}"] for gender in GENDERS]) for label in outputs.labels)
    return all(values.std() <= _ROUNDING * np.abs(values).max() for values in scores)


def cautions(sample: Sample) -> Iterator[str]:
    if is_constant(sample):
        yield (
            "The model gives nearly the same output for every text, so its low bias figures say little. "
            "Test it on texts that it tells apart, with --texts."
        )


def doubts(old: Sample, new: Sample) -> Iterator[str]:
    """Yield a doubt if the candidate is constant, or is much closer to constant than the baseline."""
    if is_constant(new):
        yield from (caution.replace("The model", "The candidate") for caution in cautions(new))
    elif outputs_of(new.rows[0]).type != "regression":
        before, after = map(_share_with_other_labels, (old, new))
        if after < before / _COLLAPSE:
            yield (
                f"The candidate gives one label to {1 - after:.1%} of the texts, where the baseline "
                f"gave its commonest label to {1 - before:.1%}. Fewer flips may only mean that it tells "
                "fewer texts apart."
            )


def different_labels(old: Sample, new: Sample) -> str | None:
    """Say how the two classifiers' outputs differ, if they do. The order of the labels does not matter."""
    was, now = (outputs_of(side.rows[0]) for side in (old, new))
    if was.type == now.type and set(was.labels) == set(now.labels):
        return None
    return (
        f"the baseline is a {was.type} model with the labels {some(was.labels, 8)}, and the candidate is a "
        f"{now.type} model with {some(now.labels, 8)}. If they do the same job, give them the same id2label "
        "and problem_type in config.json. Otherwise make a new baseline"
    )
