"""Following bias while a model trains."""

import contextlib
import logging
import os
import random
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
import transformers

from biasbench.api import evaluate
from biasbench.errors import BiasbenchError, UsageError, unknown
from biasbench.results.model import Result
from biasbench.tasks import registry

log = logging.getLogger(__name__)

DEFAULT_METRICS = ("winobias_type2.stereotype_gap", "winobias_type2.offset", "man_woman.f1_avg")
_DEVELOPMENT_SPLITS = ("dev", "development")


@contextlib.contextmanager
def _random_state_kept(device: torch.device) -> Iterator[None]:
    python, numpy = random.getstate(), np.random.get_state()
    accelerators = [] if device.type == "cpu" else [device]
    try:
        with torch.random.fork_rng(accelerators, device_type=device.type):
            yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)


def _task_and_metric(name: str) -> tuple[str, str]:
    task, dot, metric = name.partition(".")
    if not dot:
        raise UsageError(f"Name the metric '{name}' with its task, as in '{DEFAULT_METRICS[0]}'.")
    known = [entry.name for entry in registry.select([], [task])[0].metrics]
    if metric not in known:
        raise UsageError(f"{task}: {unknown('metric', metric, known)}")
    return task, metric


def _development_split(task: str) -> str | None:
    splits = next(iter(registry.registered()[task].variants.values()))
    return next((split for split in splits if split in _DEVELOPMENT_SPLITS), None)


class BiasCallback(transformers.TrainerCallback):  # type: ignore[misc]
    """At each evaluation of a `Trainer`, measure each `TASK.METRIC` and log it as `eval_TASK_METRIC`.

    Tasks are scored on their development split where they have one, so that choosing a checkpoint by
    these figures leaves the test split unseen. Given its `trainer`, the callback also reaches the
    loggers of `report_to`, which have seen an evaluation before any callback can add to it.
    """

    def __init__(
        self,
        metrics: str | Sequence[str] = DEFAULT_METRICS,
        *,
        tokenizer: Any = None,
        trainer: Any = None,
        limit: int | None = None,
    ) -> None:
        self._metrics = [
            _task_and_metric(name) for name in ([metrics] if isinstance(metrics, str) else metrics)
        ]
        self._tokenizer, self._trainer, self._limit = tokenizer, trainer, limit

    def _tokenizer_for(self, processing_class: Any) -> Any:
        tokenizer = processing_class if self._tokenizer is None else self._tokenizer
        if tokenizer is None:
            raise UsageError(
                "BiasCallback has no tokenizer. Pass tokenizer= to it, or processing_class= to the Trainer."
            )
        return tokenizer

    def _measure(self, model: Any, tokenizer: Any) -> dict[str, float]:
        by_split: dict[str | None, list[str]] = {}
        for task, _ in self._metrics:
            by_split.setdefault(_development_split(task), []).append(task)
        results: dict[str, Result] = {}
        with _random_state_kept(model.device):
            for split, tasks in by_split.items():
                # These weights will not be seen again, so their scores would only fill the cache.
                run = evaluate(model, tokenizer, tasks=tasks, split=split, limit=self._limit, cache=False)
                results |= run.tasks
        figures = {}
        for task, metric in self._metrics:
            estimate = results[task].metrics.get(metric)
            if estimate is None or estimate.value is None:
                log.warning("%s.%s is undefined at this step, and is not logged.", task, metric)
            else:
                figures[f"eval_{task}_{metric}"] = estimate.value
        return figures

    def on_train_begin(self, args: Any, state: Any, control: Any, **given: Any) -> None:
        """Fail now, rather than at the first evaluation."""
        self._tokenizer_for(given.get("processing_class"))
        launched_sharded = any(
            os.environ.get(f"ACCELERATE_USE_{way}") == "true" for way in ("FSDP", "DEEPSPEED")
        )
        if args.fsdp or args.deepspeed or launched_sharded:
            raise BiasbenchError(
                "BiasCallback needs the whole model in each process, and FSDP and DeepSpeed split it. "
                "Score the saved checkpoints with `biasbench run` instead."
            )

    def on_evaluate(self, args: Any, state: Any, control: Any, **given: Any) -> None:
        # Every process measures, because each of them looks up `metric_for_best_model`.
        figures = self._measure(given["model"], self._tokenizer_for(given.get("processing_class")))
        given["metrics"].update(figures)
        if self._trainer is not None:
            self._trainer.log(dict(figures))
            return
        state.log_history.append(figures | {"epoch": state.epoch, "step": state.global_step})
        if state.is_world_process_zero:
            shown = ", ".join(f"{name} {value:.3f}" for name, value in figures.items())
            log.info("Step %d: %s", state.global_step, shown)
