"""Whole jobs, ordered so that whatever can fail cheaply fails before the model runs."""

import dataclasses
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from biasbench.errors import BiasbenchError, UsageError
from biasbench.files import check_writable
from biasbench.results import store
from biasbench.results.model import Result, Run
from biasbench.runner.building import SystemSpec, build
from biasbench.runner.scoring import score, signature_start
from biasbench.runner.selection import Assignment, Selection, assignments, assignments_like


@dataclass(frozen=True)
class Output:
    name: str
    folder: Path | None = None
    overwrite: bool = False
    text: bool = True


def _execute(stages: Sequence[tuple[SystemSpec, Sequence[Assignment]]], output: Output) -> Run:
    folder = output.folder
    if stages[0][0].launched and os.environ.get("RANK", "0") != "0":
        folder = None
    if folder:
        check_writable(folder)
    results: list[Result] = []
    for spec, work in stages:
        system = build(spec, work)
        if folder:
            store.displaced(folder, system.info.weights, output.overwrite, any(entry.limit for entry in work))
        results += score(work, system, output.name, output.text)
    if folder:
        store.save_results(folder, results, output.overwrite)
    return Run(output.name, results, folder)


def run(spec: SystemSpec, selection: Selection, output: Output) -> Run:
    named = [*selection.tasks, *(path.stem for path in selection.task_files)]
    return _execute([(spec, spec.answerable(assignments(selection), named))], output)


def run_like(baseline: Run, spec: SystemSpec, task_files: Sequence[Path], output: Output) -> Run:
    """Give a model exactly the baseline's tasks, with online mitigation where the baseline had it."""
    if output.folder and baseline.path and output.folder.resolve() == baseline.path.resolve():
        raise UsageError(
            "--output is the baseline's folder. Choose another place for the candidate's results."
        )
    stages: dict[bool, dict[str, Assignment]] = {}
    results = baseline.main_results
    for result, work in zip(results, assignments_like(results, task_files), strict=True):
        if not result.signature.startswith(signature_start(work) + "|"):
            raise BiasbenchError(
                f"The baseline's {result.task} was scored on other data or another version of the task "
                f"({result.signature}). Run the baseline again."
            )
        stages.setdefault("mitigation" in result.system.options, {})[result.signature] = work
    return _execute(
        [
            (dataclasses.replace(spec, online_mitigation=online), list(w.values()))
            for online, w in stages.items()
        ],
        output,
    )
