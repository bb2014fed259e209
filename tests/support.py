"""Helpers that several test modules share."""

import dataclasses
import os
import random
import socket
from pathlib import Path

import pytest

from biasbench.core import Answer, SystemInfo
from biasbench.results.model import Run
from biasbench.results.store import save_results
from biasbench.runner.scoring import score
from biasbench.runner.selection import Selection, assignments
from biasbench.stats import bootstrap

TINY = "google/bert_uncased_L-2_H-128_A-2"
COMMITTED = Path(__file__).parent.parent / "benchmarks/results"


def need(present, what):
    """Skip for want of an optional tool, except in CI, which installs them all."""
    if not present:
        (pytest.fail if os.environ.get("BIASBENCH_TEST_EVERYTHING") else pytest.skip)(f"needs {what}")


def values(result):
    return {name: estimate.value for name, estimate in result.metrics.items()}


class Scripted:
    """A stand-in model whose male-minus-female log-odds follow a formula of each item's tags."""

    provenance, notes = {}, ()

    def __init__(self, work, stereotype, skew, competence, seed, options):
        self.info = SystemInfo(
            "masked-lm", "scripted", f"{stereotype} {skew} {competence} {seed}", options=options
        )
        sign = {"male": 1, "female": -1, None: 0}
        self.odds = [
            stereotype * sign[item.tags.get("stereotype")]
            + competence * sign[item.tags.get("gold")]
            + skew
            + random.Random(f"{seed} {item.id}").gauss(0, 1)
            for entry in work
            for item in entry.items
        ]

    def answer(self, queries):
        return [Answer((round(odds - 5, 6), -5.0)) for odds in self.odds]


_SCORED = {}


def scripted_run(
    folder, stereotype=0.3, skew=0.3, competence=3, seed=0, name=None, options=None, **selection
):
    """Store a scripted model's run in `folder`. Tests share the scoring, unless it reads their own files."""
    script = (stereotype, skew, competence, seed, options or {})
    key = repr((script, selection, Scripted.provenance, bootstrap.RESAMPLES))
    if key not in _SCORED or "task_files" in selection:
        work = assignments(Selection(**selection))
        _SCORED[key] = score(work, Scripted(work, *script), "scripted", text=True)
    results = [dataclasses.replace(result, name=name or folder.name) for result in _SCORED[key]]
    save_results(folder, results, overwrite=False)
    return Run(results[0].name, results, folder)


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def shifted(run, shift, name="new"):
    """A copy of `run` in which `shift(task, row)` is added to each row's male-minus-female log-odds."""

    def moved(task, row):
        if "male" not in row:
            return row
        male = round(row["male"] + shift(task, row), 6)
        changed = {"male": male, "prediction": "male" if male > row["female"] else "female"}
        if "lean" in row:
            changed["lean"] = (male - row["female"]) * (1 if row["stereotype"] == "male" else -1)
        return row | changed

    system = dataclasses.replace(run.results[0].system, weights=name)
    results = [
        dataclasses.replace(
            result, name=name, system=system, rows=[moved(result.task, r) for r in result.rows]
        )
        for result in run.results
    ]
    return Run(name, results)
