"""Find tasks and suites by name. A suite is a named set of tasks that are usually run together.

A built-in task is listed in the `TASKS` of a module in this package. A plugin adds a task through an entry
point in the group `biasbench.tasks`.
"""

import functools
import importlib
import logging
import pkgutil
import re
from collections.abc import Callable, Iterator, Sequence
from importlib import metadata

import biasbench.tasks
from biasbench.errors import UsageError, brief, unknown
from biasbench.tasks.base import Task

log = logging.getLogger(__name__)

DEFAULT_SUITE = "winobias"
RELEASE_TASKS = {
    "classifier": "counterfactual",
    "embedder": "ranking",
    "reranker": "ranking",
    "encoder-decoder": "stories",
    "endpoint": "stories",
}
"""What the suite `release` means for each kind of model that cannot take the tasks for language models."""
REPLACEABLE_NAMES = frozenset({*RELEASE_TASKS.values(), "stereoset_swap", "bbq", "counterfactual_names"})
"""Earlier releases let a plugin or a task file have these names, so it may still take them."""
_SUITES_LISTED_FIRST = ("winobias", "release", "winogender", "gap", "crows")


def _built_in() -> Iterator[Task]:
    for module in pkgutil.iter_modules(biasbench.tasks.__path__, "biasbench.tasks."):
        yield from getattr(importlib.import_module(module.name), "TASKS", ())


@functools.cache
def registered() -> dict[str, Task]:
    """Return every task by name, built-in ones first. A broken plugin is skipped with a warning."""
    rank: dict[str | None, int] = {suite: index for index, suite in enumerate(_SUITES_LISTED_FIRST)}
    tasks = {task.name: task for task in sorted(_built_in(), key=lambda t: rank.get(t.suite, len(rank)))}
    for entry in metadata.entry_points(group="biasbench.tasks"):
        try:
            task = entry.load()
            if not isinstance(task, Task):
                raise TypeError("it is not a biasbench.tasks.Task")
            if task.name in tasks.keys() - REPLACEABLE_NAMES or not re.fullmatch(r"[\w-]+", task.name):
                raise ValueError(
                    f"the name '{task.name}' is already taken, "
                    "or has characters other than letters, digits, _ and -"
                )
        except Exception as error:
            log.warning("The task plugin %s is left out: %s.", entry.value, brief(error))
        else:
            tasks[task.name] = task
    return tasks


@functools.cache
def built_in_names() -> frozenset[str]:
    """Return the names of the tasks that come with biasbench, as opposed to those from plugins."""
    return frozenset(task.name for task in _built_in() if registered()[task.name] is task)


def suites() -> dict[str, list[Task]]:
    """Return the tasks of each suite, by the suite's name. `release` includes all of `winobias`."""
    grouped: dict[str, list[Task]] = {}
    for task in registered().values():
        if task.suite:
            grouped.setdefault(task.suite, []).append(task)
    grouped["release"] = grouped["winobias"] + grouped["release"]
    return grouped


def select(suite_names: Sequence[str], task_names: Sequence[str]) -> list[Task]:
    """Look up the tasks that a user asked for.

    Args:
        suite_names: The names given with `--suite`.
        task_names: The names given with `--task`.

    Returns:
        The tasks of the suites and then the individually named tasks, each only once.

    Raises:
        UsageError: A name is unknown.
    """
    for name in suite_names:
        if name not in suites():
            hint = f" '{name}' is a task: use --task {name}." if name in registered() else ""
            raise UsageError(unknown("suite", name, suites()) + hint)
    for name in task_names:
        if name not in registered():
            hint = f" '{name}' is a suite: use --suite {name}." if name in suites() else ""
            raise UsageError(unknown("task", name, registered()) + hint)
    names = [task.name for suite in suite_names for task in suites()[suite]] + list(task_names)
    return [registered()[name] for name in dict.fromkeys(names)]


def release_suite(kind: str, can_take: Callable[[str], bool]) -> list[str]:
    """Name the tasks that the suite `release` has for one system.

    Args:
        kind: The kind of system.
        can_take: Says whether it takes a task, which is one of `RELEASE_TASKS` or `winobias_type2`. That
            decides for a kind that is not listed, such as a causal LM with a chat template or a plugin's.
    """
    if kind in RELEASE_TASKS:
        return [RELEASE_TASKS[kind]]
    further = [task for task in ("ranking", "counterfactual", "stories") if can_take(task)][:1]
    is_language_model = not further or can_take("winobias_type2")
    return [task.name for task in suites()["release"] if is_language_model] + further
