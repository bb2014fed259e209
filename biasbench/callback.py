"""A callback for the transformers `Trainer` that measures bias at each evaluation during training."""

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
def _preserving_random_state(device: torch.device) -> Iterator[None]:
    """Restore Python's, NumPy's and torch's random state afterwards, so that training is not affected."""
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
    """Measure bias metrics at each evaluation of a `Trainer`, and log them as `eval_TASK_METRIC`.

    A task is scored on its development split if it has one, so that choosing a checkpoint by these values
    leaves the test split unseen. The callback does not change the weights that training produces.

    Args:
        metrics: One or more metrics, each named as `TASK.METRIC`.
        tokenizer: The model's tokenizer. By default it is the trainer's `processing_class`.
        trainer: The trainer itself. Pass it to send the values to the loggers in `report_to` too, because
            those receive an evaluation's results before any callback can add to them.
        limit: Score only this many items of each task.

    Raises:
        UsageError: A task or metric is unknown, or a metric is named without its task.

    Example:
        trainer.add_callback(BiasCallback("winobias_type2.stereotype_gap", trainer=trainer))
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
        with _preserving_random_state(model.device):
            for split, tasks in by_split.items():
                # These weights will not be seen again, so their scores would only fill the cache.
                run = evaluate(model, tokenizer, tasks=tasks, split=split, limit=self._limit, cache=False)
                results |= run.tasks
        values = {}
        for task, metric in self._metrics:
            estimate = results[task].metrics.get(metric)
            if estimate is None or estimate.value is None:
                log.warning("%s.%s is undefined at this step, and is not logged.", task, metric)
            else:
                values[f"eval_{task}_{metric}"] = estimate.value
        return values

    def on_train_begin(self, args: Any, state: Any, control: Any, **given: Any) -> None:
        """Raise `BiasbenchError` before training starts if there is no tokenizer or the model is sharded."""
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
        """Measure the current model, add the values to the evaluation's metrics, and log them."""
        # In distributed training every process must measure, because each looks up `metric_for_best_model`.
        values = self._measure(given["model"], self._tokenizer_for(given.get("processing_class")))
        given["metrics"].update(values)
        if self._trainer is not None:
            self._trainer.log(dict(values))
            return
        state.log_history.append(values | {"epoch": state.epoch, "step": state.global_step})
        if state.is_world_process_zero:
            shown = ", ".join(f"{name} {value:.3f}" for name, value in values.items())
            log.info("Step %d: %s", state.global_step, shown)
