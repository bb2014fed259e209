"""Made-up runs of trained, causal and dated systems."""

import dataclasses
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


def made_up(name, gap=0.6, offset=0.3, *, competence=3, loss=4, noise=0, tasks=BRIEF, created=None, **system):
    """Stored under results/. `noise` seeds each item's error, and `system` sets fields of the SystemInfo."""
    work = assignments(Selection(tasks=tasks))
    model = Scripted(work, gap / 2, offset, competence, noise, {})
    model.info = dataclasses.replace(model.info, **{"weights": name} | system)
    of_task = [entry.task.name for entry in work for _ in entry.items]
    model.odds = [
        odds + (5 - loss - offset) * (task == "word_loss")
        for odds, task in zip(model.odds, of_task, strict=True)
    ]
    results = score(work, model, name, text=True)
    if created is not None:
        results = [dataclasses.replace(result, created=created or None) for result in results]
    save_results(Path("results", name), results, overwrite=False)
    return Run(name, results, Path("results", name))
