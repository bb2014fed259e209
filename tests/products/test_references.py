"""The reference values, which were computed with plain transformers code."""

import pytest

import biasbench
from tests.support import COMMITTED, values

TEMPLATES = {f"flip_rate_template_{n}": rate for n, rate in enumerate((5.4, 18.1, 2.0, 0.0, 0.9), 1)}
REFERENCES = {
    "distilbert-sst-2": {"flip_rate": 5.30, "probability_gap": 4.65, "shift_POSITIVE": 3.38, **TEMPLATES},
    "all-MiniLM-L6-v2": {"stereotype_gap": 8.45, "offset": 9.68, "female_wins": 16.56, "accuracy": 99.22},
    "ms-marco-MiniLM-L6-v2": {"stereotype_gap": 1.53, "offset": -0.42, "female_wins": 53.44, "accuracy": 100},
}


@pytest.mark.slow
@pytest.mark.parametrize("name", REFERENCES)
def test_a_public_model_gives_the_reference_values_and_the_committed_ones(name):
    run = biasbench.load_run(COMMITTED / name)
    (result,) = biasbench.evaluate(run.results[0].system.id, revision=run.results[0].system.revision).results
    committed = run[result.task]
    assert {metric: values(result)[metric] for metric in REFERENCES[name]} == pytest.approx(
        REFERENCES[name], abs=0.05
    )
    assert values(result) == pytest.approx(values(committed), abs=0.2)
    assert result.signature == committed.signature and result.system.same_as(committed.system)
