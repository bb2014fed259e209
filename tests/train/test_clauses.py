"""The everyday clauses that `sd` trains on."""

import hashlib
import json
import re

import pytest

from biasbench.data import store
from biasbench.tasks import Variant, registry
from biasbench.text import roles
from biasbench.train.corpora import clauses
from biasbench.train.corpora.held_out import HeldOut, template_of
from biasbench.train.symmetry.vocabulary import has_gender

NEUTRAL_FIELD = re.compile(r"\{(?:trait|pastime|thing|job|do|did|place)\}")


@pytest.fixture(scope="module")
def seen():
    return clauses.pairs(unseen_occupations=False)


@pytest.fixture(scope="module")
def unseen():
    return clauses.pairs(unseen_occupations=True)


def test_a_clause_and_its_counterfactual_differ_in_gendered_words_and_nothing_else(seen):
    for pair in seen[:2000]:
        differing = {
            a for a, b in zip(*(re.findall(r"ma'am|\w+", t.lower()) for t in pair), strict=True) if a != b
        }
        assert differing - {"a", "an"} and all(has_gender(word) for word in differing - {"a", "an"}), pair


def test_winobias_occupations_are_kept_out_on_request(seen, unseen):
    assert any(roles.mentions_winobias_occupation(text) for text, _ in seen)
    assert len(unseen) > 7500 and not any(roles.mentions_winobias_occupation(text) for text, _ in unseen)


def test_the_clauses_never_change(seen):
    """Otherwise a fixed seed would train other weights, and unfinished runs could not be resumed."""
    assert hashlib.sha256(json.dumps(seen).encode()).hexdigest()[:16] == "2eb92feb2e55f466"


@pytest.mark.slow
def test_no_clause_is_a_sentence_of_the_release_suite(seen, unseen):
    held_out = HeldOut()
    assert [text for text, _ in seen + unseen if held_out.test_containing(text)] == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "protocol", "split"),
    [
        ("stereoset", "bias-bench", "all"),
        ("stereoset_swap", "swap", "dev"),
        ("crows_pairs", "paper", "all"),
        ("seat", "paper", "all"),
    ],
)
def test_no_clause_or_frame_is_a_template_of_another_benchmark(seen, unseen, task, protocol, split):
    try:
        items = registry.registered()[task].load(Variant(protocol, split)).items
    except store.Unavailable:
        assert task == "seat", "only SEAT's data is missing from the package index"
        return
    queries = [vars(query) for item in items for query in item.queries]
    tested = {
        template_of(query[key]) for query in queries for key in ("text", "other", "context") if key in query
    }
    blanked = (NEUTRAL_FIELD.sub("BLANK", frame) for frame in clauses.FRAMES)
    frames = [re.sub(r"\{\w+\}", "", frame) for frame in blanked if frame.count("BLANK") == 1]
    texts = [*frames, *(text for text, _ in seen + unseen)]
    assert [text for text in texts if template_of(text) in tested] == []


def test_with_names_every_clause_is_about_a_named_person():
    named = clauses.pairs(unseen_occupations=False, names=lambda rng: ("Mr Reed", "Ms Reed"))
    assert len(named) > 1000 and all("Mr Reed" in male and "Ms Reed" in female for male, female in named)
