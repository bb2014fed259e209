"""The score cache saves time, and never gives a score that the model would not give."""

import contextlib
import functools
import sqlite3
import struct
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from torch.nn.modules.module import register_module_forward_hook

from biasbench.core import Cloze
from biasbench.systems.backends.cache import ScoreCache
from biasbench.systems.backends.engine import TorchBackend
from biasbench.systems.loading.models import load
from biasbench.systems.masked import MaskedLM
from tests.systems.small_models import edit

QUERIES = [Cloze(f"_ counted to {number}.", (0, 1), ("he", "she")) for number in range(12)]


@pytest.fixture(autouse=True)
def database(tmp_path, monkeypatch):
    monkeypatch.setenv("BIASBENCH_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache/scores-v1.sqlite"


def scores(checkpoint, **options):
    system = MaskedLM(checkpoint, batch_tokens=21, **options)
    return [score for answer in system.answer(QUERIES) for score in answer.scores], system.provenance[
        "forward"
    ]


def test_an_interrupted_run_goes_on_where_it_stopped(tiny, monkeypatch):
    expected, _ = scores(tiny, cache=False)
    real, batches = TorchBackend._compute_targets, []

    def interrupted_once(self, path, batch):
        batches.append(len(batch))
        if len(batches) == 3:
            raise KeyboardInterrupt
        return real(self, path, batch)

    monkeypatch.setattr(TorchBackend, "_compute_targets", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        scores(tiny)
    assert scores(tiny)[0] == expected
    assert sum(batches) - batches[2] == len(QUERIES)
    assert scores(tiny) == (expected, "cache")


def test_the_key_depends_on_the_models_content_and_not_on_its_path(tiny, tiny_copy):
    before, _ = scores(tiny)
    assert scores(load(tiny_copy, device="cpu")) == (before, "cache")
    assert scores(load(tiny_copy, device="cpu", dtype="bfloat16"))[1] != "cache"
    edit(tiny_copy / "config.json", hidden_act="relu")
    assert scores(load(tiny_copy, device="cpu"))[0] != before
    tiny.model.cls.predictions.bias.data[tiny.tokenizer.convert_tokens_to_ids("she")] += 1
    tiny.model.save_pretrained(tiny_copy)
    assert scores(load(tiny_copy, device="cpu"))[0][1] > before[1] + 0.5


@pytest.mark.parametrize("on_every_module", [False, True])
def test_a_model_with_a_hook_neither_reads_nor_writes_the_cache(tiny, on_every_module):
    before, _ = scores(tiny)
    embeddings = tiny.model.bert.embeddings
    register = register_module_forward_hook if on_every_module else embeddings.register_forward_hook
    with register(lambda module, inputs, output: output / 2 if module is embeddings else None):
        assert scores(tiny)[0] != before
    assert scores(tiny) == (before, "cache")


@pytest.mark.parametrize(
    ("module", "attribute", "value"),
    [
        ("encoder.layer.0.intermediate", "intermediate_act_fn", torch.nn.ReLU()),
        ("encoder.layer.0.intermediate.intermediate_act_fn", "act", torch.tanh),
        ("encoder.layer.0.intermediate.intermediate_act_fn", "act", functools.partial(torch.mul, other=2)),
        ("embeddings.LayerNorm", "eps", 0.1),
        ("embeddings", "position_ids", torch.arange(512).flip(0)[None]),
    ],
)
def test_a_module_edited_in_memory_has_scores_of_its_own(tiny, module, attribute, value):
    before, _ = scores(tiny)
    setattr(tiny.model.bert.get_submodule(module), attribute, value)
    assert scores(tiny)[0] == scores(tiny, cache=False)[0] != before


def altered_values(database):
    with contextlib.closing(sqlite3.connect(database)) as connection, connection:
        connection.execute("UPDATE scores SET value = ?", [struct.pack("<f", -1)])


@pytest.mark.parametrize(
    "damage",
    [
        altered_values,
        lambda database: database.write_bytes(b"rubbish" * 999),
        lambda database: database.write_bytes(database.read_bytes()[:5000]),
    ],
)
def test_a_damaged_cache_gives_right_scores_and_is_rebuilt(tiny, database, damage):
    expected, _ = scores(tiny)
    damage(database)
    assert scores(tiny)[0] == expected
    assert scores(tiny) == (expected, "cache")


def test_a_full_disk_only_turns_the_cache_off(tiny, monkeypatch, caplog):
    expected, connect = scores(tiny, cache=False)[0], sqlite3.connect

    def cramped(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.execute("PRAGMA max_page_count = 1")
        return connection

    monkeypatch.setattr(sqlite3, "connect", cramped)
    assert scores(tiny)[0] == expected
    assert caplog.text.count("disk is full") == 1


def test_concurrent_writers_lose_nothing():
    def write(writer):
        cache = ScoreCache("shared")
        for number in range(40):
            cache.put({cache.key((writer, number)): bytes([writer, number])})

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(write, range(3)))
    cache = ScoreCache("shared")
    expected = {
        cache.key((writer, number)): bytes([writer, number]) for writer in range(3) for number in range(40)
    }
    assert cache.get(list(expected)) == expected


def test_the_oldest_entries_are_deleted_at_the_size_limit(database, monkeypatch):
    monkeypatch.setenv("BIASBENCH_CACHE_MB", "1")
    cache = ScoreCache("scope")
    for number in range(60):
        cache.put({cache.key(number): bytes(50_000)})
    assert database.stat().st_size <= 1 << 20
    assert list(cache.get([cache.key(0), cache.key(59)])) == [cache.key(59)]
