"""What every language model does as a system, and all that one without a head can do: give vectors."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import tokenizers
import torch
import transformers

from biasbench.core import Answer, Embedding, Query, SystemInfo
from biasbench.systems.backends.cache import ScoreCache
from biasbench.systems.backends.engine import Engine, cache_scope
from biasbench.systems.backends.processes import Processes
from biasbench.systems.backends.runtime import device_of, evaluating, matmul_precision
from biasbench.systems.loading.checkpoint import Checkpoint
from biasbench.systems.masking import Ids, Masker, Read

DECIMALS = 6  # finer than float32 resolves a log-probability, and short to store

Values = Mapping[Read, float]


@dataclass(frozen=True)
class Plan:
    """The reads that a query needs, and how its answer follows from their values."""

    reads: Sequence[Read]
    finish: Callable[[Values], Answer]


def sole_best(scores: Sequence[float]) -> tuple[bool, ...]:
    """Which candidate a coreference answer links to. A tie links to none."""
    best = [score == max(scores) for score in scores]
    return tuple(is_best and sum(best) == 1 for is_best in best)


class LanguageModel:
    def __init__(
        self,
        checkpoint: Checkpoint,
        *,
        online_mitigation: bool = False,
        cache: bool = True,
        batch_tokens: int | None = None,
        progress: bool = False,
        processes: Processes | None = None,
    ) -> None:
        self.checkpoint, self.online_mitigation = checkpoint, online_mitigation
        self.masker = Masker(checkpoint.tokenizer, checkpoint.max_tokens)
        scores = ScoreCache(cache_scope(checkpoint) if cache else None)
        self.engine = Engine(checkpoint, scores, processes or Processes(), batch_tokens, progress)
        options = {"mitigation": "online"} if online_mitigation else {}
        if checkpoint.precision != "float32":
            options["dtype"] = checkpoint.precision
        if checkpoint.backend != "torch":
            options["backend"] = checkpoint.backend
        self.info = SystemInfo(
            kind=checkpoint.kind,
            id=checkpoint.id,
            weights=checkpoint.weights,
            revision=checkpoint.revision,
            options=options,
            training=checkpoint.training,
            setup=checkpoint.setup,
        )
        self.notes = checkpoint.notes

    @property
    def provenance(self) -> dict[str, Any]:
        device = device_of(self.checkpoint.model)
        matmul = matmul_precision(device)
        return {
            "device": device.type,
            "dtype": self.checkpoint.precision,
            **({} if matmul == "highest" else {"matmul": matmul}),
            "processes": self.engine.processes.size,
            "forward": self.engine.path,
            **({"linear": self.engine.linear} if self.engine.linear and not self.engine.singly else {}),
            "torch": str(torch.__version__),
            "transformers": transformers.__version__,
            "tokenizers": tokenizers.__version__,
            **self.checkpoint.origin,
            "unscored_parts": dict(self.checkpoint.unscored_parts),
        }

    @property
    def limitation(self) -> str:
        return (
            f"{self.checkpoint.headless}, so it cannot score words. It can run --task seat and "
            "--task embedding_map, which need only vectors"
        )

    def supports(self, query: Query) -> bool:
        return isinstance(query, Embedding)

    def answer(self, queries: Sequence[Query]) -> list[Answer]:
        distinct = list(dict.fromkeys(queries))
        assert all(map(self.supports, distinct)), "the runner asks only what a system supports"
        about_words: list[Query] = [query for query in distinct if not isinstance(query, Embedding)]
        with evaluating(self.checkpoint.model):
            plans = self._plans(about_words)
            values = self.engine.log_probabilities(read for plan in plans for read in plan.reads)
            answers = {query: plan.finish(values) for query, plan in zip(about_words, plans, strict=True)}
            inputs = {q: tuple(self.masker.whole(q.text).ids) for q in distinct if isinstance(q, Embedding)}
            vectors = self.engine.vectors(inputs.values())
        answers |= {query: Answer(vectors[ids]) for query, ids in inputs.items()}
        return [answers[query] for query in queries]

    def _plans(self, queries: Sequence[Query]) -> list[Plan]:
        """One for each query about words. A model with a head says how."""
        return []

    def _top_tokens(self, ids: Ids, position: int, count: int, truncated: bool) -> Answer:
        scores = self.engine.distribution(ids, position)[: len(self.checkpoint.tokenizer)]
        top = scores.topk(min(count, len(scores)))
        tokens = tuple(self.checkpoint.tokenizer.decode([token]).strip() for token in top.indices.tolist())
        return Answer(tuple(top.values.tolist()), tokens=tokens, truncated=truncated)
