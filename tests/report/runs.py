"""Made-up runs of trained, causal and dated systems."""

import dataclasses
import functools
from pathlib import Path

from biasbench.results.model import Run
from biasbench.results.store import save_results
from biasbench.runner.scoring import score
from biasbench.runner.selection import Selection, assignments
from tests.support import Scripted

BASE = "weights of the base"
BRIEF = ["winobias_type2", "man_woman"]


def manifest(seed, recipe="sd", base=BASE, corpus="a", **settings):
    return {
        "recipe": recipe,
        "preset": "cpu",
        "settings": {"epochs": 1} | settings,
        "seed": seed,
        "corpus": {"name": "occupations", "sha256": corpus},
        "base_model": "base",
        "base_weights": base,
    }


@functools.cache
def _scored(gap, offset, competence, loss, noise, tasks, kind, options):
    """Computing intervals is the slow part, so tests that ask for the same scores share them."""
    work = assignments(Selection(tasks=list(tasks)))
    model = Scripted(work, gap / 2, offset, competence, noise, dict(options))
    model.info = dataclasses.replace(model.info, kind=kind)
    of_task = [entry.task.name for entry in work for _ in entry.items]
    model.odds = [
        odds + (5 - loss - offset) * (task == "word_loss")
        for odds, task in zip(model.odds, of_task, strict=True)
    ]
    return score(work, model, "unnamed", text=True)


def made_up(name, gap=0.6, offset=0.3, *, competence=3, loss=4, noise=0, tasks=BRIEF, created=None, **system):
    """Store a run under results/. `noise` seeds each item's error, and `system` sets SystemInfo's fields."""
    kind, options = system.get("kind", "masked-lm"), tuple(system.get("options", {}).items())
    results = [
        dataclasses.replace(
            result,
            name=name,
            system=dataclasses.replace(result.system, **{"weights": name} | system),
            created=result.created if created is None else created or None,
        )
        for result in _scored(gap, offset, competence, loss, noise, tuple(tasks), kind, options)
    ]
    save_results(Path("results", name), results, overwrite=False)
    return Run(name, results, Path("results", name))
