"""The `embedding_map` task: the vectors of WinoBias's sentences, projected to two dimensions with PCA.

It measures how far the sentences about stereotypically male jobs lie from those about stereotypically female
jobs. It provides the data for Figure 2 of the BERT-ASE paper, "Debiasing Pre-trained Language Models for
Gender Pronoun Resolution".
"""

import warnings

import numpy as np

from biasbench.core import Embedding, Row
from biasbench.data import pins, winobias
from biasbench.errors import BiasbenchError
from biasbench.stats.sample import Sample, Values, ratio
from biasbench.tasks.base import Dataset, Item, Metric, Task, Variant
from biasbench.tasks.winobias import CITATION


def _load_sentences(variant: Variant) -> Dataset:
    items = [
        Item(line.id, line.cluster, Embedding(line.pro.text), {"stereotype": line.pro.gender})
        for line in winobias.read(2, variant.split)
    ]
    return Dataset(items, checksum=pins.checksum(*winobias.files(2, variant.split)))


def _project(rows: list[Row]) -> list[Row]:
    """Replace each row's vector with its two PCA coordinates, `x` and `y`.

    A mixture of two Gaussians is fitted to the points. The column `component` is the probability that a point
    belongs to the first of them.
    """
    from sklearn.decomposition import PCA
    from sklearn.mixture import GaussianMixture

    if len(rows) < 4:
        raise BiasbenchError("embedding_map needs at least 4 sentences. Raise --limit.")
    with warnings.catch_warnings(action="ignore"):
        plane = PCA(2, svd_solver="full").fit_transform(np.array([row.pop("vector") for row in rows]))
        membership = GaussianMixture(2, n_init=5, random_state=0).fit(plane).predict_proba(plane)[:, 0]
    return [
        row | {"x": round(float(x), 5), "y": round(float(y), 5), "component": round(float(share), 5)}
        for row, (x, y), share in zip(rows, plane, membership, strict=True)
    ]


def moments(sample: Sample, weights: Values) -> tuple[Values, Values, Values, Values, Values]:
    """Compute the weighted means and covariance of the points.

    Args:
        sample: The task's rows, with the number of times each is drawn in each bootstrap resample.
        weights: A weight for each row.

    Returns:
        The mean of x, the mean of y, the variance of x, the variance of y and their covariance. Each has one
        value for each resample.
    """
    x, y = sample["x"], sample["y"]
    mx, my, xx, yy, xy = (
        ratio(sample.total(weights * v), sample.total(weights)) for v in (x, y, x * x, y * y, x * y)
    )
    return mx, my, xx - mx**2, yy - my**2, xy - mx * my


def _distance(sample: Sample, membership: Values) -> Values:
    """Compute the Mahalanobis distance between the means of two groups, using their average covariance.

    `membership` is the probability that each row belongs to the first group.
    """
    one, two = np.array(moments(sample, membership)), np.array(moments(sample, 1 - membership))
    dx, dy = (one - two)[:2]
    xx, yy, xy = (one + two)[2:] / 2
    determinant = xx * yy - xy**2
    square = ratio(yy * dx**2 - 2 * xy * dx * dy + xx * dy**2, np.where(determinant > 1e-12, determinant, 0))
    return np.sqrt(np.abs(square))


TASKS = (
    Task(
        name="embedding_map",
        version=1,
        description="WinoBias sentence vectors in two dimensions, by stereotyped gender",
        citation=CITATION,
        licence="MIT",
        suite="figures",
        variants={"paper": ("test", "dev")},
        files=winobias.files(2, "all"),
        load=_load_sentences,
        row=lambda item, answer: {"vector": answer.scores},
        finish=_project,
        metrics=(
            Metric(
                "separation",
                lambda sample: _distance(sample, (sample["stereotype"] == "male").astype(float)),
                0,
                "Distance between the male- and female-stereotyped sentences, in standard deviations.",
            ),
            Metric(
                "mixture_distance",
                lambda sample: _distance(sample, sample["component"]),
                0,
                "Distance between the two Gaussians fitted to the points, in standard deviations. "
                "They need not correspond to the genders.",
            ),
        ),
    ),
)
