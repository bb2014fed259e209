"""What a training run bought and what it cost, measured on text that no test split holds."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from biasbench.core import Row, Word
from biasbench.data import bold, store
from biasbench.stats import bootstrap
from biasbench.stats.sample import Sample
from biasbench.systems.loading.checkpoint import Checkpoint
from biasbench.systems.masked import MaskedLM
from biasbench.tasks import Item, Metric, Task, Variant, registry

log = logging.getLogger(__name__)

_VALIDATION_SENTENCES = 300


@dataclass(frozen=True)
class _Test:
    text: str
    task: Task
    items: Sequence[Item]

    @property
    def metrics(self) -> list[Metric]:
        return [metric for metric in self.task.metrics if metric.margin is not None]


class Yardstick:
    """The gap and the offset on WinoBias dev, and word loss on the run's validation text."""

    def __init__(self, validation: Sequence[str], spellable: Callable[[str], bool]) -> None:
        tasks, self._tests = registry.registered(), []
        try:
            dev = tasks["winobias_type2"].load(Variant("paper", "dev")).items
            self._tests.append(_Test("WinoBias dev", tasks["winobias_type2"], dev))
        except store.Unavailable:
            log.warning("WinoBias is not available, so the gap and the offset are not measured.")
        texts = [text for text in dict.fromkeys(validation) if bold.hideable(text)]
        words = [
            Word(text, bold.hidden_word(text))
            for text in texts[:: max(1, len(texts) // _VALIDATION_SENTENCES)]
        ]
        words = [word for word in words if spellable(word.text[slice(*word.slot)])][:_VALIDATION_SENTENCES]
        if items := [Item(str(n), str(n), word) for n, word in enumerate(words)]:
            self._tests.append(_Test("validation text", tasks["word_loss"], items))

    def measure(self, checkpoint: Checkpoint) -> list[list[Row]]:
        system, tables = MaskedLM(checkpoint, cache=False, progress=True), []
        for test in self._tests:
            answered = zip(test.items, system.answer([item.query for item in test.items]), strict=True)
            tables.append(
                [{"cluster": item.cluster, **item.tags, **test.task.row(item, a)} for item, a in answered]
            )
        return tables

    def compare(self, before: Sequence[list[Row]], after: Sequence[list[Row]]) -> list[dict[str, Any]]:
        """Each figure before and after, with a paired 95% interval on its move."""
        lines = []
        for test, *tables in zip(self._tests, before, after, strict=True):
            samples = [Sample.of(rows) for rows in tables]
            for metric in test.metrics:
                olds, news = (bootstrap.resample([metric.compute], sample)[0] for sample in samples)
                figures = [
                    *(bootstrap.point(metric.compute, s) for s in samples),
                    *bootstrap.interval(news - olds),
                ]
                rounded = (None if figure is None else round(figure, 4) for figure in figures)
                named = dict(zip(("before", "after", "move_low", "move_high"), rounded, strict=True))
                lines.append({"metric": metric.name, "text": test.text, **named})
        return lines
