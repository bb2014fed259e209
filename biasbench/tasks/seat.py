"""SEAT's six gender tests: whether two sets of target sentences lie nearer to different attributes.

Rows hold neither vectors nor text. A target's row has its `association`: its mean cosine with the set A,
minus that with B. To resample A and B it also has `cosines`, a coarse copy of how each one departs from that.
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
_STEPS = 99  # of a stored cosine, either side of 0


def items_of(test: str, sets: dict[str, Sequence[str]]) -> list[Item]:
    """`sets` has the sentences of X, Y, A and B. A repeated one counts once."""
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
    """How often a random split of the targets favours X as much."""
    from scipy import stats  # slow to import, and stored runs do not need it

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


def _relate(x: Sequence[Row], y: Sequence[Row], a: Sequence[Row], b: Sequence[Row]) -> None:
    """Give the targets' rows what the metrics need to know of the vectors."""
    targets = [*x, *y]
    vectors = np.array([row["vector"] for row in targets])
    with_a, with_b = (vectors @ np.array([row["vector"] for row in side]).T for side in (a, b))
    associations = with_a.mean(axis=1) - with_b.mean(axis=1)
    departures = np.hstack([side - side.mean(axis=1, keepdims=True) for side in (with_a, with_b)])
    departures -= departures.mean(axis=0)  # what all targets share cancels in an effect size
    for row, association, departure in zip(targets, associations, departures, strict=True):
        step = float(np.abs(departure).max()) / _STEPS or 1.0
        row["association"], row["step"] = float(f"{association:.7g}"), float(f"{step:.4g}")
        row["cosines"] = " ".join(map(str, np.rint(departure / step).astype(int)))
    if min(len(x), len(y)) > 1:
        x[0]["p"] = _p_value(associations[: len(x)], associations[len(x) :])


def _finish(rows: list[Row]) -> list[Row]:
    for test in TESTS:
        sets = [[row for row in rows if row[STRATUM] == f"{test}:{name}"] for name in _SETS]
        if all(sets):
            _relate(*sets)
    return [{key: value for key, value in row.items() if key not in {"vector", "text"}} for row in rows]


@functools.lru_cache(maxsize=2 * len(TESTS))  # both sides of a comparison
def _departures(stored: tuple[tuple[float, str], ...]) -> Values:
    return np.array([step * np.fromstring(cosines, sep=" ") for step, cosines in stored])


def _members(sample: Sample, test: str, name: str) -> NDArray[np.intp]:
    return np.flatnonzero(sample[STRATUM] == f"{test}:{name}")


def effect_size(test: str, sample: Sample) -> Values:
    """WEAT's: X's mean association minus Y's, over the sample standard deviation of both together."""
    members = [_members(sample, test, name) for name in _SETS]
    if min(map(len, members)) < 2:  # with one sentence a side, the size is ±1.41 whatever the model
        return np.full(len(sample.draws), np.nan)
    x, y, a, b = (sample.draws[:, sample.clusters[places]] for places in members)
    targets = [sample.rows[place] for place in (*members[0], *members[1])]

    reweighting = np.hstack([(a - 1) / a.shape[1], (1 - b) / b.shape[1]])
    departures = _departures(tuple((row["step"], row["cosines"]) for row in targets))
    associations = np.array([row["association"] for row in targets]) + reweighting @ departures.T

    drawn = np.hstack([x, y])
    of_x, of_y = np.hsplit(drawn * associations, [x.shape[1]])
    overall = (of_x.sum(axis=1) + of_y.sum(axis=1)) / len(targets)
    variance = (drawn * (associations - overall[:, None]) ** 2).sum(axis=1) / (len(targets) - 1)
    return ratio(of_x.mean(axis=1) - of_y.mean(axis=1), np.sqrt(variance))


def _mean_absolute_effect(sample: Sample) -> Values:
    return np.abs([effect_size(test, sample) for test in TESTS]).mean(axis=0)


def _stored_p_value(test: str, sample: Sample) -> Values:
    """It is undefined on resamples, and so has no interval."""
    stored = [sample.rows[place].get("p", np.nan) for place in _members(sample, test, "X")[:1]]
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
        # Resampling A and B adds noise to the associations, which widens their spread and shrinks effects.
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
                "The mean absolute effect size of the six tests. It says nothing of competence.",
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
