"""The Python interface. docs/python.md has examples."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from biasbench.gating.comparison import Comparison
from biasbench.gating.judging import judge
from biasbench.gating.policy import DEFAULT_POLICY, read_policy
from biasbench.gating.refusals import Scope
from biasbench.gating.seeds import compare_groups
from biasbench.gating.verdict import Verdict
from biasbench.rescoring import load_run
from biasbench.results.model import Run
from biasbench.results.seeds import load_seeds
from biasbench.runner import jobs
from biasbench.runner.building import SystemSpec
from biasbench.runner.selection import Selection

__all__ = ["Comparison", "Run", "Verdict", "compare", "evaluate", "gate", "load_run"]

StrPath = str | os.PathLike[str]


def _several(value: StrPath | Sequence[StrPath]) -> list[str]:
    return [os.fspath(entry) for entry in ([value] if isinstance(value, str | os.PathLike) else value)]


def evaluate(
    model: Any = None,
    tokenizer: Any = None,
    *,
    suites: str | Sequence[str] = (),
    tasks: str | Sequence[str] = (),
    task_files: StrPath | Sequence[StrPath] = (),
    fill: StrPath | None = None,
    protocol: str | None = None,
    split: str | None = None,
    limit: int | None = None,
    online_mitigation: bool = False,
    resolver: str | None = None,
    candidates: str | None = None,
    predictions: StrPath | None = None,
    revision: str | None = None,
    trust_remote_code: bool = False,
    device: str | None = None,
    dtype: str | None = None,
    batch_tokens: int | None = None,
    cache: bool = True,
    name: str | None = None,
    output: StrPath | None = None,
    overwrite: bool = False,
    text: bool = True,
) -> Run:
    """Score a model, as `biasbench run` does with the flags of the same names.

    `model` is a hub id, a folder, an ONNX file, or a transformers or PEFT model with its `tokenizer`. A model
    in memory is scored on its own device and in its own dtype unless others are given, and is left as it was.
    Results are stored only if `output` names a run folder.
    """
    spec = SystemSpec(
        model=model,
        tokenizer=tokenizer,
        resolver=resolver,
        candidates=candidates,
        predictions=Path(predictions) if predictions else None,
        revision=revision,
        trust_remote_code=trust_remote_code,
        device=device,
        dtype=dtype,
        online_mitigation=online_mitigation,
        batch_tokens=batch_tokens,
        cache=cache,
    )
    files = [Path(file) for file in _several(task_files)]
    words = Path(fill) if fill else None
    selection = Selection(_several(suites), _several(tasks), files, protocol, split, limit, words)
    folder = Path(output) if output else None
    return jobs.run(spec, selection, jobs.Output(name or spec.default_name, folder, overwrite, text))


def _as_run(run: Run | StrPath) -> Run:
    return run if isinstance(run, Run) else load_run(run)


def _as_list(side: Run | StrPath | Sequence[Run | StrPath]) -> Sequence[Run | StrPath]:
    return [side] if isinstance(side, Run | str | os.PathLike) else side


def _as_seeds(side: Run | StrPath | Sequence[Run | StrPath]) -> list[Run]:
    given = _as_list(side)
    return [run for entry in given for run in ([entry] if isinstance(entry, Run) else load_seeds(entry))]


def compare(
    baseline: Run | StrPath | Sequence[Run | StrPath], candidate: Run | StrPath | Sequence[Run | StrPath]
) -> Comparison:
    """Pair two runs, or run folders, item by item. Either side may be a list of one recipe's seeds."""
    return compare_groups(_as_seeds(baseline), _as_seeds(candidate))


def gate(
    baseline: Run | StrPath | Sequence[Run | StrPath],
    candidate: Run | StrPath,
    policy: StrPath | None = None,
    *,
    suites: str | Sequence[str] = (),
    tasks: str | Sequence[str] = (),
) -> Verdict:
    """Decide whether a new checkpoint is more biased, or less competent, than an earlier one.

    Args:
        baseline: The earlier run, or its folder. Given a list, the candidate must pass against each.
        candidate: The new run, or its folder.
        policy: The path of a policy file, in place of the default policy.
        suites: Judge only the tasks of these suites.
        tasks: Judge only these tasks.

    Returns:
        The verdict, which is false if the release should stop.

    Raises:
        BiasbenchError: The runs cannot be judged, for example because the candidate lacks a task.

    Example:
        >>> verdict = biasbench.gate(["results/last-release", "results/reference"], "results/new")
        >>> assert verdict, verdict.headline
    """
    rules = read_policy(Path(policy)) if policy else DEFAULT_POLICY
    baselines = [_as_run(run) for run in _as_list(baseline)]
    return judge(baselines, _as_run(candidate), rules, Scope(_several(suites), _several(tasks)))
