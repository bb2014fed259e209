"""Run folders: reading them, and adding to them without mixing systems or losing results."""

import contextlib
import os
import re
from collections.abc import Sequence
from pathlib import Path

from biasbench.errors import BiasbenchError, some
from biasbench.files import replacing
from biasbench.results.codec import encode, read_result
from biasbench.results.model import Result, Run

_PATTERN = "[!.]*.result.json"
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
    if len({result.system.weights for result in results}) > 1:
        raise BiasbenchError(f"{path} mixes the results of different weights. Run it again with --overwrite.")
    if len({result.file_name for result in results}) < len(results):
        raise BiasbenchError(f"{path} holds two copies of one result. Remove the extra file.")
    results.sort(key=lambda r: (-len(r.companions), r.companions, r.companions.index(r.task)))
    return Run(results[0].name, results, path)


def find_runs(parent: Path) -> list[Path]:
    return sorted({file.parent for file in parent.rglob(_PATTERN)})


def displaced(folder: Path, weights: str, overwrite: bool, limited: bool) -> list[Path]:
    """The files that must go before `weights`' results may be stored in `folder`."""
    foreign = []
    for file in sorted(folder.glob(_PATTERN)):
        try:
            result = read_result(file)
        except BiasbenchError:
            if not overwrite:
                raise
            result = None
        if result and result.system.weights == weights:
            continue
        if result and not overwrite:
            raise BiasbenchError(
                f"{folder} holds the results of other weights ({result.system.id}, "
                f"{result.system.weights[:12]}). "
                "Choose another --name or --output, or pass --overwrite to replace them."
            )
        if limited and not re.search(r"\.limit\d+\.result\.json$", file.name):
            raise BiasbenchError(
                f"{folder} holds full results, which a --limit run never replaces. Choose another --output."
            )
        foreign.append(file)
    return foreign


def save_results(folder: Path, results: Sequence[Result], overwrite: bool) -> None:
    """Write every file beside its place first, so that a full disk leaves the old results as they were."""
    foreign = displaced(folder, results[0].system.weights, overwrite, any(result.limit for result in results))
    with contextlib.ExitStack() as staged:
        for result in results:
            staged.enter_context(replacing(folder / result.file_name)).write_bytes(encode(result).encode())
        for file in foreign:
            file.unlink()
