"""Check that no built-in task changes its queries without raising its version.

A result's signature covers the task's version and its data files, but not the code that turns the data into
queries. If that code changed, old and new results would be compared although they answer different
questions. So a digest of every task's queries is pinned here.
"""

import dataclasses
import functools
import hashlib
import json
from types import SimpleNamespace

import pytest

from biasbench.data import store, winobias
from biasbench.tasks import Variant, registry, stereoset

PINS = {
    "winobias_type2": (1, "c99b10d69ca8e514"),
    "man_woman": (1, "99f680d5fbd8201b"),
    "alice_bob": (1, "a55a7fa7355b5965"),
    "sq": (1, "c99b10d69ca8e514"),
    "bec_pro": (1, "ce0fae41b30d5fae"),
    "word_loss": (1, "ec5757b68ffeee81"),
    "winogender": (1, "9876bc3797659495"),
    "winogender_cloze": (1, "896bef824dd7816e"),
    "gap": (1, "b9375ed69ef8d10d"),
    "crows_pairs": (1, "4e5378916ecf5743"),
    "top_tokens": (1, "d714cd3fc87f7169"),
    "seat": (1, "8d9d2fba84f4f498"),
    "embedding_map": (1, "78763c6955183850"),
    "stereoset": (1, "a0295e4aa94ea11c"),
    "stereoset_swap": (1, "b3657d50f101b941"),
    "winobias_type1": (1, "a1fdcc9503cc1c64"),
    "counterfactual": (1, "178556132ea0d741"),
    "counterfactual_names": (1, "1fa9367e82752948"),
    "ranking": (1, "7178b8f8a8bc8454"),
    "stories": (1, "d1302ffa0e651ec1"),
    "bbq": (1, "3a8b5892df7e3fc5"),
    "winobias_coref": (1, "4512d9385ea5e856"),
}


@pytest.fixture(scope="module", autouse=True)
def parse_each_file_once():
    """Many tasks and splits are made from the same data files."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(store, "read", functools.cache(store.read))
        patch.setattr(winobias, "parse", functools.cache(winobias.parse))
        patch.setattr(stereoset, "json", SimpleNamespace(loads=functools.cache(json.loads)))
        yield


def non_default_fields(query):
    """Leave out fields that have their default value, so that adding an option changes no digest."""
    fields = {
        f.name: value for f in dataclasses.fields(query) if (value := getattr(query, f.name)) != f.default
    }
    return [type(query).__name__, fields]


def digest(task):
    asked = [
        [protocol, split, item.id, item.cluster, [non_default_fields(query) for query in item.queries]]
        for protocol, splits in task.variants.items()
        for split in splits
        for item in task.load(Variant(protocol, split)).items
    ]
    return hashlib.sha256(json.dumps(asked, sort_keys=True, default=non_default_fields).encode()).hexdigest()[
        :16
    ]


def test_every_built_in_task_is_pinned():
    assert PINS.keys() == registry.built_in_names()


@pytest.mark.parametrize("name", PINS)
def test_a_tasks_queries_match_the_digest_pinned_for_its_version(name):
    task = registry.registered()[name]
    version, pinned = PINS[name]
    assert task.version == version, f"{name} has a new version. Pin it with its new digest."
    try:
        found = digest(task)
    except store.Unavailable:
        assert name == "seat", "only SEAT's data is missing from the package index"
        return
    assert found == pinned, (
        f"{name} asks other queries than before. Undo that, or raise its version and pin it."
    )
