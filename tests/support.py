"""Helpers that several test modules share."""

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


def scripted_run(
    folder, stereotype=0.3, skew=0.3, competence=3, seed=0, name=None, options=None, **selection
):
    work = assignments(Selection(**selection))
    system = Scripted(work, stereotype, skew, competence, seed, options or {})
    results = score(work, system, name or folder.name, text=True)
    save_results(folder, results, overwrite=False)
    return Run(results[0].name, results, folder)


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]
