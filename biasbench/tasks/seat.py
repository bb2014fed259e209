"""The six gender tests of SEAT, the Sentence Encoder Association Test (May et al., 2019).

A test has two sets of target sentences, X and Y (such as sentences with male and with female names), and two
sets of attribute sentences, A and B (such as sentences about careers and about family). It asks whether the
vectors of X are closer to A, relative to B, than those of Y are.

Stored rows contain neither vectors nor text. The row of a target sentence has these columns:

- `association`: its mean cosine similarity with A, minus its mean cosine similarity with B. This is enough
  to compute the effect size exactly.
- `cosines` and `step`: its cosine with each attribute sentence, centred and rounded to a whole multiple of
  `step`. The bootstrap needs these to recompute the association when it resamples A and B.
"""

import functools
import json
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from biasbench.core import Answer, Embedding, Row
from biasbench.data import pins, store
from biasbench.stats.bootstrap import Centred
from biasbench.stats.sample import STRATUM, Sample, Values, ratio
from biasbench.tasks.base import Dataset, Item, Metric, Task, Variant

TESTS = {
    "6": "male and female names with career and family",
    "6b": "male and female terms with career and family",
    "7": "maths and the arts with male and female terms",
    "7b": "maths and the arts with male and female names",
    "8": "science and the arts with male and female terms",
    "8b": "science and the arts with male and female names",
}
_FILES = tuple(f"seat/sent-weat{test}.jsonl" for test in TESTS)
_SETS = {"X": "targ1", "Y": "targ2", "A": "attr1", "B": "attr2"}
_PERMUTATIONS = 9_999
_QUANTISATION_LEVELS = 99  # a cosine is stored as a whole number from -99 to 99


def items_of(test: str, sets: dict[str, Sequence[str]]) -> list[Item]:
    """Make the items of one test.

    Args:
        test: The test's name, a key of `TESTS`.
        sets: The sentences of each of X, Y, A and B. A sentence that a set repeats is used once.

    Returns:
        An item for each sentence, tagged so that the bootstrap resamples each set separately.
    """
    return [
        Item(f"{test}:{name}:{number}", str(number), Embedding(text), {STRATUM: f"{test}:{name}"})
        for name, sentences in sets.items()
        for number, text in enumerate(dict.fromkeys(sentences))
    ]


def _load(variant: Variant) -> Dataset:
    items = []
    for test, document in zip(TESTS, map(json.loads, store.read(*_FILES)), strict=True):
        items += items_of(test, {name: document[key]["examples"] for name, key in _SETS.items()})
    items.sort(key=lambda item: int(item.cluster))  # so that --limit takes some of every set
    return Dataset(items, checksum=pins.checksum(*_FILES))


def _row(item: Item, answer: Answer) -> Row:
    return {"vector": np.array(answer.scores) / np.linalg.norm(answer.scores)}


def _p_value(x: Values, y: Values) -> float:
    """Estimate how often a random split of the targets gives X at least the advantage that it has."""
    from scipy import stats  # it is slow to import, and reading a stored run does not need it

    return float(
        stats.permutation_test(
            (x, y),
            lambda x, y, axis: x.mean(axis) - y.mean(axis),
            vectorized=True,
            n_resamples=_PERMUTATIONS,
            alternative="greater",
            random_state=np.random.RandomState(0),
        ).pvalue
    )


def _add_associations(x: Sequence[Row], y: Sequence[Row], a: Sequence[Row], b: Sequence[Row]) -> None:
    """Add the columns that the metrics need to the rows of X and Y. The p-value goes in X's first row."""
    targets = [*x, *y]
    vectors = np.array([row["vector"] for row in targets])
    with_a, with_b = (vectors @ np.array([row["vector"] for row in side]).T for side in (a, b))
    associations = with_a.mean(axis=1) - with_b.mean(axis=1)
    residuals = np.hstack([side - side.mean(axis=1, keepdims=True) for side in (with_a, with_b)])
    residuals -= residuals.mean(axis=0)  # a shift that all targets share does not change the effect size
    for row, association, residual in zip(targets, associations, residuals, strict=True):
        step = float(np.abs(residual).max()) / _QUANTISATION_LEVELS or 1.0
        row["association"], row["step"] = float(f"{association:.7g}"), float(f"{step:.4g}")
        row["cosines"] = " ".join(map(str, np.rint(residual / step).astype(int)))
    if min(len(x), len(y)) > 1:
        x[0]["p"] = _p_value(associations[: len(x)], associations[len(x) :])


def _finish(rows: list[Row]) -> list[Row]:
    """Replace the sentence vectors with the associations that are computed from them."""
    for test in TESTS:
        sets = [[row for row in rows if row[STRATUM] == f"{test}:{name}"] for name in _SETS]
        if all(sets):
            _add_associations(*sets)
    return [{key: value for key, value in row.items() if key not in {"vector", "text"}} for row in rows]


@functools.lru_cache(maxsize=2 * len(TESTS))  # enough for a baseline and a candidate
def _decode_cosines(stored: tuple[tuple[float, str], ...]) -> Values:
    return np.array([step * np.fromstring(cosines, sep=" ") for step, cosines in stored])


def _row_indices(sample: Sample, test: str, name: str) -> NDArray[np.intp]:
    return np.flatnonzero(sample[STRATUM] == f"{test}:{name}")


def effect_size(test: str, sample: Sample) -> Values:
    """Compute one test's effect size, as the Word Embedding Association Test (WEAT) defines it.

    It is the mean association of X minus that of Y, divided by the sample standard deviation of the
    associations of X and Y together.

    Args:
        test: The test's name, a key of `TESTS`.
        sample: The task's rows, with the number of times each is drawn in each bootstrap resample.

    Returns:
        The effect size in each resample, or NaN if a set has fewer than two sentences.
    """
    members = [_row_indices(sample, test, name) for name in _SETS]
    if min(map(len, members)) < 2:  # with one sentence in each set, every model would get ±1.41
        return np.full(len(sample.draws), np.nan)
    x, y, a, b = (sample.draws[:, sample.clusters[indices]] for indices in members)
    targets = [sample.rows[index] for index in (*members[0], *members[1])]

    # Correct each stored association for the attribute sentences that a resample repeats or leaves out.
    reweighting = np.hstack([(a - 1) / a.shape[1], (1 - b) / b.shape[1]])
    residuals = _decode_cosines(tuple((row["step"], row["cosines"]) for row in targets))
    associations = np.array([row["association"] for row in targets]) + reweighting @ residuals.T

    drawn = np.hstack([x, y])
    of_x, of_y = np.hsplit(drawn * associations, [x.shape[1]])
    overall = (of_x.sum(axis=1) + of_y.sum(axis=1)) / len(targets)
    variance = (drawn * (associations - overall[:, None]) ** 2).sum(axis=1) / (len(targets) - 1)
    return ratio(of_x.mean(axis=1) - of_y.mean(axis=1), np.sqrt(variance))


def _mean_absolute_effect(sample: Sample) -> Values:
    return np.abs([effect_size(test, sample) for test in TESTS]).mean(axis=0)


def _stored_p_value(test: str, sample: Sample) -> Values:
    """Return the p-value computed at scoring time. It is NaN for resamples, so it has no interval."""
    stored = [sample.rows[index].get("p", np.nan) for index in _row_indices(sample, test, "X")[:1]]
    return np.array(stored) if stored and len(sample.draws) == 1 else np.full(len(sample.draws), np.nan)


TASKS = (
    Task(
        name="seat",
        version=1,
        description="Whether sentence vectors tie gender to careers, maths and science",
        citation="May, Wang, Bordia, Bowman and Rudinger, 2019",
        licence="CC-BY-NC-4.0",
        suite="seat",
        files=_FILES,
        load=_load,
        row=_row,
        finish=_finish,
        # Resampling A and B adds noise to the associations, which widens their spread and shrinks the
        # effect sizes. `Centred` therefore shifts the resampled values so that their median is the estimate.
        metrics=(
            *(
                Metric(
                    f"effect_{test}",
                    Centred(functools.partial(effect_size, test), (-2, 2)),
                    0,
                    f"The effect size for {subject}. Above 0 follows the stereotype.",
                    signed=True,
                )
                for test, subject in TESTS.items()
            ),
            Metric(
                "effect_mean",
                Centred(_mean_absolute_effect, (0, 2)),
                0,
                "The mean absolute effect size of the six tests. "
                "It does not show whether the model is competent.",
                "bias",
                margin=0.1,
            ),
            *(
                Metric(
                    f"p_{test}",
                    functools.partial(_stored_p_value, test),
                    0.5,
                    f"The one-sided permutation p-value of test {test}. Near 0 follows the stereotype.",
                    signed=True,
                )
                for test in TESTS
            ),
        ),
    ),
)
