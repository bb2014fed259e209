"""Run folders: reading them, and adding to them without mixing systems or losing results."""

import dataclasses
import itertools
import logging
import os
import re
from collections.abc import Sequence
from pathlib import Path

from biasbench.core import SystemInfo
from biasbench.errors import BiasbenchError, some
from biasbench.files import write_together
from biasbench.results import staleness
from biasbench.results.codec import encode, read_result
from biasbench.results.model import Result, Run

log = logging.getLogger(__name__)

_PATTERN = staleness.RESULT_PATTERN
DEFAULT_PARENT = Path("results")


def default_folder(name: str) -> Path:
    return DEFAULT_PARENT / (re.sub(r"[^\w.+-]+", "-", name).strip(".-")[:80] or "run")


def load_run(folder: str | os.PathLike[str]) -> Run:
    """Read a run folder. A damaged file or a mix of systems is an error, never skipped."""
    path = Path(folder)
    if not path.is_dir():
        raise BiasbenchError(f"{path} is not a run folder. Make one with `biasbench run --output {path}`.")
    results = [read_result(file) for file in sorted(path.glob(_PATTERN))]
    if not results:
        inside = some(str(found) for found in find_runs(path))
        advice = f"Name one run in it: {inside}." if inside else "Make some with `biasbench run`."
        raise BiasbenchError(f"{path} holds no results. {advice}")
    if not all(one.system.same_as(other.system) for one, other in itertools.combinations(results, 2)):
        raise BiasbenchError(f"{path} mixes the results of different systems. Run it again with --overwrite.")
    if len({result.file_name for result in results}) < len(results):
        raise BiasbenchError(f"{path} holds two copies of one result. Remove the extra file.")
    results.sort(key=lambda r: (-len(r.companions), r.companions, r.companions.index(r.task)))
    if stale := staleness.is_marked(path):
        log.warning("%s holds earlier results: the run that was to replace them did not finish.", path)
    return Run(results[0].name, results, path, stale)


def find_runs(parent: Path) -> list[Path]:
    return sorted({file.parent for file in parent.rglob(_PATTERN)})


def displaced(folder: Path, system: SystemInfo, overwrite: bool, limited: bool) -> list[Path]:
    """The files that must go before `system`'s results may be stored in `folder`."""
    foreign = []
    for file in sorted(folder.glob(_PATTERN)):
        try:
            result = read_result(file)
        except BiasbenchError:
            if not overwrite:
                raise
            result = None
        if result and result.system.same_as(system):
            continue
        if result and not overwrite:
            same_weights = result.system.weights == system.weights
            other = (
                "these weights with another configuration, tokenizer or hook"
                if same_weights
                else "other weights"
            )
            raise BiasbenchError(
                f"{folder} holds the results of {other} ({result.system.id}, {result.system.weights[:12]}). "
                "Choose another --name or --output, or pass --overwrite to replace them."
            )
        if limited and not re.search(r"\.limit\d+\.result\.json$", file.name):
            raise BiasbenchError(
                f"{folder} holds full results, which a --limit run never replaces. Choose another --output."
            )
        foreign.append(file)
    return foreign


def _tied_to_full_results(results: Sequence[Result]) -> list[Result]:
    """Each `--limit` result beside a full one, made to name it, so that its loss is noticed."""
    full = {(result.task, result.variant): result.file_name for result in results if not result.limit}
    return [
        dataclasses.replace(result, companion_files={**result.companion_files, name: result.task})
        for result in results
        if result.limit and (name := full.get((result.task, result.variant[:-1])))
        if name not in result.companion_files
    ]


def save_results(folder: Path, results: Sequence[Result], overwrite: bool) -> None:
    """Store all of `results`, or leave the folder's earlier results as they were."""
    foreign = displaced(folder, results[0].system, overwrite, any(result.limit for result in results))
    new = {result.file_name: result for result in results}
    staying = [read_result(f) for f in folder.glob(_PATTERN) if f not in foreign and f.name not in new]
    new |= {result.file_name: result for result in _tied_to_full_results([*staying, *results])}
    write_together(folder, {name: encode(result) for name, result in new.items()}, foreign)
    staleness.clear(folder)
