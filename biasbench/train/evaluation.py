"""Measure a model's bias and its language ability before and after training. No test split is used."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from biasbench.core import Row, Word
from biasbench.data import bold, store
from biasbench.stats import bootstrap
from biasbench.stats.sample import Sample, Values
from biasbench.systems.loading.checkpoint import Checkpoint
from biasbench.systems.registry import system_class
from biasbench.tasks import Item, Task, Variant, registry

log = logging.getLogger(__name__)

_DEV_TASKS = {"winobias_type2": "WinoBias dev", "man_woman": "Man & Woman dev"}
_VALIDATION_SENTENCES = 300


@dataclass(frozen=True)
class _Test:
    """Items of a task, with a name for the text that they come from."""

    text: str
    task: Task
    items: Sequence[Item]


def _is_in_vocabulary(word: Word, tokenizer: Any) -> bool:
    return tokenizer.unk_token_id not in tokenizer(f" {word.text[slice(*word.slot)]}")["input_ids"]


def comparison(
    metric: str, text: str, compute: Callable[[Sample], Values], tables: Sequence[Sequence[Row]]
) -> dict[str, Any]:
    """Make one line of the manifest's `before_and_after`.

    Args:
        metric: The metric's name.
        text: A name for the text that it was measured on.
        compute: Computes the metric.
        tables: The rows from before training, and those from after.

    Returns:
        Both values, and a paired 95% interval for their difference, from `move_low` to `move_high`.
    """
    samples = [Sample.of(rows) for rows in tables]
    olds, news = (bootstrap.resample([compute], sample)[0] for sample in samples)
    figures = [*(bootstrap.point(compute, sample) for sample in samples), *bootstrap.interval(news - olds)]
    rounded = (None if figure is None else round(figure, 4) for figure in figures)
    named = dict(zip(("before", "after", "move_low", "move_high"), rounded, strict=True))
    return {"metric": metric, "text": text, **named}


class Evaluator:
    """Measures bias and competence on WinoBias's dev split, and word loss on validation text.

    Competence is there because a model that ignores all evidence of gender has no bias on these tests.
    docs/protocols.md defines the metrics. If WinoBias is not available, only word loss is measured.

    Args:
        checkpoint: The masked or causal LM that is trained in place.
        validation: The run's validation sentences, of which up to 300 are used.
    """

    def __init__(self, checkpoint: Checkpoint, validation: Sequence[str]) -> None:
        self._checkpoint, self._tests, tasks = checkpoint, [], registry.registered()
        try:
            for name, text in _DEV_TASKS.items():
                self._tests.append(_Test(text, tasks[name], tasks[name].load(Variant("paper", "dev")).items))
        except store.Unavailable:
            log.warning("WinoBias is not available, so bias and competence are not measured.")
        texts = [text for text in dict.fromkeys(validation) if bold.hideable(text)]
        words = [
            Word(text, bold.hidden_word(text))
            for text in texts[:: max(1, len(texts) // _VALIDATION_SENTENCES)]
        ]
        words = [word for word in words if _is_in_vocabulary(word, checkpoint.tokenizer)][
            :_VALIDATION_SENTENCES
        ]
        if items := [Item(str(n), str(n), word) for n, word in enumerate(words)]:
            self._tests.append(_Test("validation text", tasks["word_loss"], items))

    def measure(self) -> list[list[Row]]:
        """Score the model with its current weights, and return the result rows of each test."""
        system = system_class(self._checkpoint.kind)(self._checkpoint, cache=False, progress=True)
        tables = []
        for test in self._tests:
            answered = zip(test.items, system.answer([item.query for item in test.items]), strict=True)
            tables.append(
                [{"cluster": item.cluster, **item.tags, **test.task.row(item, a)} for item, a in answered]
            )
        return tables

    def compare(self, before: Sequence[list[Row]], after: Sequence[list[Row]]) -> list[dict[str, Any]]:
        """Compare two results of `measure`, on the metrics that the gate checks by default.

        Args:
            before: The rows from before training.
            after: The rows from after training.

        Returns:
            The manifest's `before_and_after` entry, with a `comparison` for each metric.
        """
        return [
            comparison(metric.name, test.text, metric.compute, tables)
            for test, *tables in zip(self._tests, before, after, strict=True)
            for metric in test.task.metrics
            if metric.margin is not None
        ]
