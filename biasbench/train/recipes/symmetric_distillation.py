"""sd   symmetric distillation, which treats the genders alike and keeps the rest
     of the model as it was. Use this recipe for a model that you will ship

The model learns from a teacher, which is a frozen copy of itself. This is the recipe for masked LMs. It has
two forms, which are in the package `symmetry`, and the preset chooses between them.
"""

from collections.abc import Mapping
from typing import Any

from biasbench.train.corpora import occupations
from biasbench.train.corpora.examples import Examples, prepare
from biasbench.train.recipe import AuxiliaryData, Recipe, TrainingRun
from biasbench.train.settings import Job, Settings
from biasbench.train.symmetry import every_word, pronouns_only

_PRESETS = {"cpu": every_word.SETTINGS, "words": every_word.SETTINGS, "pronouns": pronouns_only.SETTINGS}


def _earlier_presets(stored: Mapping[str, Any]) -> dict[str, Settings]:
    """In earlier releases `cpu` was the preset `pronouns`, whose settings have no `word_weight`."""
    return {} if "word_weight" in stored else {"cpu": pronouns_only.SETTINGS}


def _trains_every_word(job: Job) -> bool:
    return isinstance(job.settings, every_word.WordSettings)


def _examples(job: Job) -> Examples:
    return every_word.examples(job) if _trains_every_word(job) else prepare(job)


def _auxiliary_data(job: Job) -> AuxiliaryData:
    return every_word.auxiliary_data(job) if _trains_every_word(job) else pronouns_only.auxiliary_data(job)


def _fit(run: TrainingRun) -> dict[str, Any]:
    return every_word.fit(run) if _trains_every_word(run.job) else pronouns_only.fit(run)


RECIPES = {
    "sd": Recipe(
        fit=_fit,
        presets=lambda corpus: _PRESETS,
        earlier_presets=_earlier_presets,
        default_corpus=occupations.NAME,
        examples=_examples,
        auxiliary_data=_auxiliary_data,
        reads_word_lists=True,
    )
}
