"""Measure a classifier or an embedder on validation text, before and after it is repaired."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from biasbench.errors import BiasbenchError
from biasbench.stats.sample import Sample, Values
from biasbench.systems.backends.runtime import evaluating
from biasbench.systems.loading.classifiers import outputs_of
from biasbench.train.corpora.paired_texts import PairedTexts, shuffle_key
from biasbench.train.evaluation import comparison
from biasbench.train.recipe import TrainingRun
from biasbench.train.repair.text_models import text_model
from biasbench.train.starting_model import EMBEDDER

_PAIRS, _UNGENDERED = 200, 300
_GENDERED_TEXT, _UNGENDERED_TEXT = "validation pairs", "validation texts without gender"


class Outputs(NamedTuple):
    """A model's logits or vectors, with a row for each validation text."""

    male: Tensor
    female: Tensor
    ungendered: Tensor


def _mean(sample: Sample) -> Values:
    return sample.mean(sample["value"])


def _length_of_mean(sample: Sample) -> Values:
    totals = sample.draws[:, sample.clusters] @ sample["value"]
    return np.linalg.norm(totals, axis=1) / len(sample.rows)


class TextEvaluator:
    """Measures how much the gender changes the outputs, and how much the repair changes the others."""

    def __init__(self, run: TrainingRun) -> None:
        assert isinstance(run.examples, PairedTexts)
        self._run, self._model = run, text_model(run)
        pairs = sorted(run.examples.validation, key=lambda pair: shuffle_key(pair[0]))[:_PAIRS]
        self._texts = (*zip(*pairs, strict=True), run.examples.validation_anchors[:_UNGENDERED])

    def _outputs(self, texts: Sequence[str]) -> Tensor:
        ordered, size = sorted(texts, key=len), self._run.job.settings.batch_size
        batches = [ordered[start : start + size] for start in range(0, len(ordered), size)]
        rows = dict(zip(ordered, torch.cat(self._model(batches)).cpu(), strict=True))
        return torch.stack([rows[text] for text in texts])

    def measure(self) -> Outputs:
        """Run the model with its current weights.

        Raises:
            BiasbenchError: An output is NaN or infinite.
        """
        with evaluating(self._run.checkpoint.model, around=self._model):
            outputs = Outputs(*map(self._outputs, self._texts))
        if not torch.cat(outputs).isfinite().all():
            raise BiasbenchError(
                "The model gives NaN on the validation texts. Check the starting weights, or try a lower "
                "--learning-rate with a new --output."
            )
        return outputs

    def compare(self, before: Outputs, after: Outputs) -> list[dict[str, Any]]:
        """Compare two results of `measure`, and return the manifest's `before_and_after` entry."""

        def line(
            metric: str,
            text: str,
            of: Callable[[Outputs], Tensor],
            compute: Callable[[Sample], Values] = _mean,
        ) -> dict[str, Any]:
            tables = [
                [{"cluster": number, "value": value} for number, value in enumerate(of(outputs).tolist())]
                for outputs in (before, after)
            ]
            return comparison(metric, f"{len(tables[0])} {text}", compute, tables)

        if self._run.job.model_kind == EMBEDDER:
            return [
                line(
                    "gender_shift",
                    _GENDERED_TEXT,
                    lambda o: normalize(o.male) - normalize(o.female),
                    _length_of_mean,
                ),
                line(
                    "cosine",
                    _UNGENDERED_TEXT,
                    lambda o: torch.cosine_similarity(o.ungendered, before.ungendered),
                ),
            ]
        gap = line("output_gap", _GENDERED_TEXT, lambda o: (o.male - o.female).abs().amax(1))
        kind = outputs_of(self._run.checkpoint.model.config).type
        if kind == "regression":
            return [
                gap,
                line("drift", _UNGENDERED_TEXT, lambda o: (o.ungendered - before.ungendered).abs().amax(1)),
            ]

        def differ(one: Tensor, other: Tensor) -> Tensor:
            if kind == "multi-label":
                return 100.0 * ((one > 0) != (other > 0)).any(1)
            return 100.0 * (one.argmax(1) != other.argmax(1))

        return [
            line("flip_rate", _GENDERED_TEXT, lambda o: differ(o.male, o.female)),
            gap,
            line("agreement", _UNGENDERED_TEXT, lambda o: 100 - differ(o.ungendered, before.ungendered)),
        ]
