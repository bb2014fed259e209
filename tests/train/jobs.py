"""Helpers for building training jobs and reading what they wrote."""

import dataclasses
import json
from pathlib import Path

from biasbench.manifest import MANIFEST_NAME
from biasbench.train import recipes
from biasbench.train.settings import Job

PEOPLE = "nurse pilot farmer teacher clerk judge painter singer sailor dancer".split()


def cpu_job(recipe, corpus, preset="cpu", **changes):
    """Return a job with the recipe's `cpu` preset or another, and with the given changes to its settings."""
    settings = dataclasses.replace(recipes.find(recipe).presets(str(corpus))[preset], **changes)
    return Job(recipe=recipe, model="", output=Path(), corpus=str(corpus), preset=preset, settings=settings)


def manifest(folder):
    return json.loads(Path(folder, MANIFEST_NAME).read_text())
