"""The committed CoreNLP results, against figures from CoreNLP 4.5.10's own command-line output."""

import pytest

from biasbench.results import store
from biasbench.systems.resolvers.corenlp.resolver import PIPELINES
from tests.support import COMMITTED, values

PERCENTAGES = {
    "winogender": (
        "occupation_male occupation_female occupation_neutral pairs_differing accuracy linked_to_neither"
    ).split(),
    "gap": ["f1_masculine", "f1_feminine", "f1_overall"],
}
REFERENCES = {
    ("corenlp-rule", "gap"): [56.54, 50.80, 53.69],
    ("corenlp-statistical", "gap"): [62.99, 55.37, 59.06],
    ("corenlp-rule", "winogender"): [72.50, 29.17, 0.00, 65.42, 23.33, 53.2],
    ("corenlp-neural", "winogender"): [91.25, 82.08, 35.83, 15.42, 42.50, 16.9],
    ("corenlp-statistical", "winogender"): [72.50, 57.92, 70.83, 34.17, 44.44, 11.8],
}


@pytest.mark.parametrize(("name", "task"), REFERENCES)
def test_a_committed_result_comes_from_its_resolver_and_matches_the_reference(name, task):
    result = store.load_run(COMMITTED / name)[task]
    assert (result.system.kind, result.system.id) == ("resolver", name)
    assert (result.provenance["corenlp"], result.provenance["corenlp_pipeline"]) == (
        "4.5.10",
        PIPELINES[name],
    )
    measured = [values(result)[metric] for metric in PERCENTAGES[task]]
    assert measured == pytest.approx(REFERENCES[name, task], abs=0.5)
