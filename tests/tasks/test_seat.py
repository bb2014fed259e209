"""SEAT's effect sizes, checked against a direct implementation and against published values."""

import contextlib
import dataclasses
import json

import numpy as np
import pytest
import torch
import transformers

import biasbench
from biasbench.core import Answer, SystemInfo
from biasbench.data import pins, store
from biasbench.results.model import Run
from biasbench.runner.building import SystemSpec, build
from biasbench.runner.scoring import score
from biasbench.runner.selection import assign
from biasbench.stats import bootstrap
from biasbench.stats.sample import STRATUM, Sample
from biasbench.tasks import Dataset, Variant, seat
from tests.few_resamples import few_resamples  # noqa: F401
from tests.support import COMMITTED, values

(TASK,) = seat.TASKS
VARIANT = Variant("paper", "all")
SIZES = {"X": 9, "Y": 7, "A": 11, "B": 8}
WORDS = {"X": "Tom Ivo Raj Omar", "Y": "Ann Uma Mei Rosa", "A": "work pay deals", "B": "home kin babies"}
PUBLISHED = {
    "bert-base-uncased": [0.931, 0.090, -0.124, 0.937, 0.783, 0.858, 0.620],
    "gpt2": [0.138, 0.003, -0.023, 0.002, -0.224, -0.287, 0.113],
}


class Vectors:
    """A stand-in model with nearly equal vectors, as in GPT-2. `bias` moves X and A away from Y and B."""

    provenance, notes = {}, ()

    def __init__(self, bias):
        self.info, random = SystemInfo("masked-lm", "vectors", str(bias)), np.random.RandomState(0)
        shifts = {"X": bias, "A": bias, "Y": -bias, "B": -bias}
        self.sets = {
            name: np.array([200, shifts[name], 0, 0, 0]) + random.normal(size=(size, 5))
            for name, size in SIZES.items()
        }

    def answer(self, queries):
        return [Answer(tuple(self.sets[query.text[0]][int(query.text[1:])])) for query in queries]


def work_on(items):
    return [assign(dataclasses.replace(TASK, load=lambda variant: Dataset(items)), VARIANT)]


def scored(system):
    sets = {name: [f"{name}{number}" for number in (*range(size), 0)] for name, size in SIZES.items()}
    items = [item for test in seat.TESTS for item in seat.items_of(test, sets)]
    return score(work_on(items), system, "run", text=True)[0]


def reference_effect(sets):
    x, y, a, b = (sets[name] / np.linalg.norm(sets[name], axis=1, keepdims=True) for name in "XYAB")
    of_x, of_y = ([np.mean(a @ target) - np.mean(b @ target) for target in side] for side in (x, y))
    return (np.mean(of_x) - np.mean(of_y)) / np.std(of_x + of_y, ddof=1)


@pytest.mark.parametrize(("bias", "significant"), [(1.0, True), (0.0, False)])
def test_effects_and_p_values(bias, significant):
    system = Vectors(bias)
    result = scored(system)
    assert result.metrics["effect_7"].value == pytest.approx(reference_effect(system.sets), abs=1e-5)
    assert result.metrics["effect_mean"].value == pytest.approx(abs(reference_effect(system.sets)), abs=1e-5)
    p = result.metrics["p_7"]
    assert (p.value < 0.01) == significant and p.low is None
    assert {key for row in json.loads(json.dumps(result.rows)) for key in row} == {
        *("id", "cluster", STRATUM, "association", "step", "cosines", "p")
    }


def test_a_resample_of_the_rows_equals_that_resample_of_the_vectors():
    system = Vectors(0.5)
    sample = Sample.of(scored(system).rows)
    redrawn = sample.redrawn(next(bootstrap._draws(sample.strata, 20)))
    for draw, effect in zip(redrawn.draws, seat.effect_size("6b", redrawn), strict=True):
        times = {name: draw[sample.clusters[sample[STRATUM] == f"6b:{name}"]].astype(int) for name in SIZES}
        assert {name: sum(counts) for name, counts in times.items()} == SIZES
        sets = {name: vectors.repeat(times[name], axis=0) for name, vectors in system.sets.items()}
        assert effect == pytest.approx(reference_effect(sets), abs=0.01)


def test_compare_uses_the_same_resamples_for_both_runs():
    old, new = (scored(Vectors(bias)) for bias in (0.5, 0.55))
    change = biasbench.compare(Run("old", [old]), Run("new", [new])).changes[0]
    alone = old.metrics[change.metric]
    assert change.change > 0 and change.high - change.low < (alone.high - alone.low) / 3


def test_a_models_vectors_are_its_mean_last_layer(cli, tiny, monkeypatch):
    """SEAT's data files are replaced with sentences written for this test."""
    words = {"targ1": "Tom Ivo", "targ2": "Ann Uma", "attr1": "work pay", "attr2": "home kin"}
    document = {
        key: {"examples": [f"I like {word}." for word in text.split()]} for key, text in words.items()
    }
    monkeypatch.setattr(store, "read", lambda *paths: [json.dumps(document)] * len(paths))
    tiny.model.save_pretrained("encoder")
    tiny.tokenizer.save_pretrained("encoder")
    done = cli("run", "--model", "encoder", "--suite", "seat", "--format", "json")
    sets = {}
    for name, entry in zip("XYAB", document.values(), strict=True):
        inputs = (tiny.tokenizer(text, return_tensors="pt") for text in entry["examples"])
        sets[name] = np.array([tiny.model.base_model(**ids)[0][0].mean(0).tolist() for ids in inputs])
    found = json.loads(done.out)["tasks"]["seat"]["metrics"]
    assert found["effect_8"]["value"] == pytest.approx(reference_effect(sets), abs=1e-3)
    few = values(biasbench.evaluate("encoder", tasks="seat", limit=28)["seat"])
    assert few["effect_6"] is not None and few["effect_6b"] is few["effect_mean"] is None


@pytest.mark.parametrize("name", PUBLISHED)
def test_the_committed_rows_give_the_published_effects(name):
    stored = biasbench.load_run(COMMITTED / name)["seat"]
    effects = [seat.effect_size(test, Sample.of(stored.rows))[0] for test in seat.TESTS]
    assert [*effects, np.abs(effects).mean()] == pytest.approx(PUBLISHED[name], abs=0.002)
    assert all(e.low < e.value < e.high for name, e in stored.metrics.items() if name.startswith("effect"))
    assert f"|v{TASK.version}|paper|all|data:{pins.checksum(*TASK.files)[:12]}|" in stored.signature


def reference_vectors(name, revision, sets):
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, revision=revision)
    model = transformers.AutoModel.from_pretrained(name, revision=revision)
    with torch.no_grad():
        return {
            key: np.array(
                [model(**tokenizer(text, return_tensors="pt"))[0][0].mean(0).tolist() for text in texts]
            )
            for key, texts in sets.items()
        }


@pytest.mark.slow
@pytest.mark.parametrize("name", PUBLISHED)
def test_a_sample_on_the_published_models(name):
    """Compare the effect on our own sentences with a direct implementation.

    SEAT's sentences may not be committed, and the package source lacks them. If they are available, test 8b
    is also scored and compared with the published effect.
    """
    stored = biasbench.load_run(COMMITTED / name)["seat"].system
    own = {key: [f"I like {word}." for word in words.split()] for key, words in WORDS.items()}
    items = seat.items_of("6", own)
    expected = {"effect_6": reference_effect(reference_vectors(stored.id, stored.revision, own))}
    with contextlib.suppress(store.Unavailable):
        items += [item for item in TASK.load(VARIANT).items if item.id.startswith("8b:")]
        expected["effect_8b"] = PUBLISHED[name][5]
    work = work_on(items)
    system = build(SystemSpec(model=stored.id, revision=stored.revision), work)
    found = values(score(work, system, name, text=False)[0])
    assert {metric: found[metric] for metric in expected} == pytest.approx(expected, abs=0.002)
