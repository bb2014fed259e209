"""Recognise runs of models that were trained in the same way and differ only in their random seed.

Such runs are called seeds of one recipe. Reports and comparisons treat them as one group.
"""

import json
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from biasbench.core import SystemInfo
from biasbench.errors import BiasbenchError, some
from biasbench.results import store
from biasbench.results.model import Run

_SEED_IN_NAME = re.compile(r"[-_. ]+seed[-_= ]?(\d+)(?![^\W_])", re.IGNORECASE)


@dataclass(frozen=True)
class Seed:
    """How a run's model was trained.

    Attributes:
        recipe: A key that is equal for runs that differ in nothing but their seed.
        number: The random seed.
    """

    recipe: str
    number: int


def seed_of(name: str, system: SystemInfo) -> Seed | None:
    """Find a run's recipe and seed.

    A checkpoint from `biasbench train` records both in its training manifest. Any other checkpoint is
    recognised by a run name such as `mine-seed2`.

    Args:
        name: The run's name.
        system: The description of the system that is stored in the run's results.

    Returns:
        The recipe and seed, or None if they are unknown.
    """
    if training := system.training:
        recipe = [training.get(key) for key in ("recipe", "base_weights", "settings")]
        return Seed(json.dumps([*recipe, training["corpus"].get("sha256")], sort_keys=True), training["seed"])
    if named := _SEED_IN_NAME.search(name):
        return Seed(f"{system.kind} {_SEED_IN_NAME.sub('', name)}", int(named[1]))
    return None


def group_name(names: Sequence[str]) -> str:
    """Name a group of seeds by what their names have in common.

    Args:
        names: The names of one or more runs.

    Returns:
        `BERT-SD` for `BERT-SD-seed0` and `BERT-SD-seed1`, for example. A single name is returned unchanged,
        and names that do not start with the same word are joined with ` + `.
    """
    stems = [_SEED_IN_NAME.sub("", name) for name in names]
    if len(set(stems)) == 1:
        return names[0] if len(names) == 1 else stems[0]
    whole_words = re.match(r"(.*[^\W_])[-_. ]", os.path.commonprefix([f"{stem} " for stem in stems]))
    return whole_words[1] if whole_words else " + ".join(names)


def load_seeds(folder: str | os.PathLike[str]) -> list[Run]:
    """Read either one run, or all the seeds of one recipe.

    Args:
        folder: A run folder, or a folder whose run folders are all seeds of one recipe.

    Returns:
        The one run, or a run for each seed.

    Raises:
        BiasbenchError: A run cannot be read, or the runs are not known to be seeds of one recipe.
    """
    path = Path(folder)
    inside = store.find_runs(path) if path.is_dir() else []
    if len(inside) < 2 or path in inside:
        return [store.load_run(path)]
    runs = [store.load_run(run) for run in inside]
    seeds = [seed_of(run.name, run.results[0].system) for run in runs]
    if None in seeds or len({seed.recipe for seed in seeds if seed}) > 1:
        raise BiasbenchError(
            f"{path} holds several runs that are not known to be seeds of one recipe. "
            f"Name one run in it, or each seed: {some(map(str, inside))}."
        )
    return runs
