"""Whole jobs, ordered so that whatever can fail cheaply fails before the model runs."""

import dataclasses
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from biasbench.core import System
from biasbench.errors import BiasbenchError, UsageError
from biasbench.files import check_writable
from biasbench.results import staleness, store
from biasbench.results.model import Result, Run
from biasbench.runner.building import SystemSpec, build, supported
from biasbench.runner.scoring import score, signature_start
from biasbench.runner.selection import Assignment, Selection, assignments, assignments_like


@dataclass(frozen=True)
class Output:
    name: str
    folder: Path | None = None
    overwrite: bool = False
    text: bool = True


def _own_folder(spec: SystemSpec, output: Output) -> Path | None:
    """Where this process stores results, ready for them. Of several processes, only the first stores any."""
    if output.folder is None or (spec.launched and os.environ.get("RANK", "0") != "0"):
        return None
    check_writable(output.folder)
    if output.overwrite:
        staleness.mark(output.folder)
    return output.folder


def _execute(
    stages: Sequence[tuple[SystemSpec, Sequence[Assignment]]],
    output: Output,
    folder: Path | None,
    admit: Callable[[System], None] = lambda system: None,
    named: Sequence[str] | None = None,
) -> Run:
    results: list[Result] = []
    for spec, work in stages:
        system = build(spec, work)
        admit(system)
        work = supported(system, work, named)
        if folder:
            store.displaced(folder, system.info, output.overwrite, any(entry.limit for entry in work))
        results += score(work, system, output.name, output.text)
    if folder:
        store.save_results(folder, results, output.overwrite)
    return Run(output.name, results, folder)


def run(spec: SystemSpec, selection: Selection, output: Output) -> Run:
    folder = _own_folder(spec, output)
    named = [*selection.tasks, *(path.stem for path in selection.task_files)]
    return _execute([(spec, spec.answerable(assignments(selection), named))], output, folder, named=named)


def run_like(
    baseline: Run, spec: SystemSpec, files: Selection, output: Output, admit: Callable[[System], None]
) -> Run:
    """Give a model exactly the baseline's tasks, with online mitigation where the baseline had it.

    `files` has the user's task files. `admit` may refuse the system before it is scored.
    """
    if output.folder and baseline.path and output.folder.resolve() == baseline.path.resolve():
        raise UsageError(
            "--output is the baseline's folder. Choose another place for the candidate's results."
        )
    folder = _own_folder(spec, output)
    stages: dict[bool, dict[str, Assignment]] = {}
    results = baseline.main_results
    for result, work in zip(results, assignments_like(results, files.task_files, files.fill), strict=True):
        if not result.signature.startswith(signature_start(work) + "|"):
            raise BiasbenchError(
                f"The baseline's {result.task} was scored on other data or another version of the task "
                f"({result.signature}). Run the baseline again."
            )
        stages.setdefault("mitigation" in result.system.options, {})[result.signature] = work
    specs = {online: dataclasses.replace(spec, online_mitigation=online) for online in stages}
    return _execute(
        [(specs[online], list(w.values())) for online, w in stages.items()], output, folder, admit
    )
