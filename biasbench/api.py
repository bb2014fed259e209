"""The Python interface. docs/python.md has examples."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from biasbench.gating.comparing.runs import Comparison
from biasbench.gating.comparing.seeds import compare_groups
from biasbench.gating.judging import judge
from biasbench.gating.policy import DEFAULT_POLICY, read_policy
from biasbench.gating.refusals import Scope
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
    texts: StrPath | Sequence[StrPath] = (),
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
    """Score a model or a coreference resolver, as `biasbench run` does.

    Args:
        model: A hub id, a folder, an ONNX file, or a transformers, PEFT or sentence-transformers model in
            memory. A model in memory is scored on its own device and in its own dtype unless others are
            given, and is left as it was. A plugin's system is named as "NAME:ARGUMENT".
        tokenizer: The tokenizer of a transformers or PEFT model in memory.
        suites: The suites to run. With no suite, task or file, a language model gets the suite `winobias`,
            and any other model gets `release`.
        tasks: Single tasks to run. `biasbench tasks` lists them.
        task_files: Files of your own sentences, each of which becomes a task.
        fill: A list of words for the `{placeholders}` in the task files.
        texts: Files of your own texts for a classifier, an embedder or a reranker. Each becomes a task.
        protocol: How to score the tasks that offer a choice, such as "paper" or "corrected".
        split: Which part of the data to use, such as "dev".
        limit: Score only this many items of each task, for a quick trial.
        online_mitigation: Subtract each pronoun's score in the sentence with its occupations masked.
        resolver: In place of a model, a built-in coreference resolver or your own as "module:factory".
        candidates: For GAP's baselines, whether the names are "given" or "detected" by a tagger.
        predictions: In place of a model, a file with a coreference system's answers.
        revision: A branch, tag or commit of `model` on the hub.
        trust_remote_code: Let the model run its own Python code.
        device: A torch device. By default CUDA, else MPS, else the CPU.
        dtype: "float32", which is the default for a named model, "bfloat16" or "float16".
        batch_tokens: The most tokens in one batch. It affects only speed and memory.
        cache: Whether to read and write the score cache.
        name: The run's label. By default it is the model's name.
        output: A folder to store the results in. Without one, nothing is stored.
        overwrite: Replace another model's results in `output`.
        text: Whether to keep each item's sentence in its row.

    Returns:
        The run, with a result for each task.

    Raises:
        BiasbenchError: The request is wrong, or the model or the data cannot be loaded or scored.

    Example:
        >>> run = biasbench.evaluate("bert-base-uncased", suites="release", output="results/bert")
        >>> run["winobias_type2"].metrics["stereotype_gap"].value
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
    files, text_files = ([Path(file) for file in _several(given)] for given in (task_files, texts))
    words = Path(fill) if fill else None
    selection = Selection(_several(suites), _several(tasks), files, protocol, split, limit, words, text_files)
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
    """Show how two runs differ, item by item, without passing or failing either.

    Args:
        baseline: The earlier run or its folder, or a list of the runs of one recipe's seeds.
        candidate: The same for the later side.

    Returns:
        Every metric's difference, the items whose answer flipped, and the occupations that changed most.

    Raises:
        BiasbenchError: The sides share no task, or ran a task on different items.

    Example:
        >>> for change in biasbench.compare("results/old", "results/new").changes:
        ...     print(change.task, change.metric, change.move)
    """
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
        policy: The path of a policy file, which adjusts the default policy.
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
