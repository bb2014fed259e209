"""A masked LM's answer to each kind of query."""

import math
import re
import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import tokenizers
import torch
import transformers

from biasbench.core import (
    Answer,
    Association,
    Cloze,
    Coref,
    Embedding,
    Likelihood,
    Query,
    SystemInfo,
    TopTokens,
    Word,
)
from biasbench.progress import progress_bar
from biasbench.systems.lm import forward
from biasbench.systems.lm.cache import ScoreCache
from biasbench.systems.lm.engine import Engine, cache_scope, check_finite
from biasbench.systems.lm.loading import Checkpoint
from biasbench.systems.lm.masking import Filled, Masked, Masker, Read, fill
from biasbench.systems.lm.processes import Processes
from biasbench.systems.lm.runtime import evaluating

_DECIMALS = 6  # finer than float32 resolves a log-probability, and short to store
_ARTICLE = re.compile(r"(?:(the|an?) +)+", re.IGNORECASE)


@dataclass(frozen=True)
class _Plan:
    """The reads that a query needs, and how its answer follows from their values."""

    reads: Sequence[Read]
    finish: Callable[[Mapping[Read, float]], Answer]


def phrase(query: Coref, index: int) -> Filled:
    """Word a coreference question as a slot for one candidate.

    A name takes the pronoun's place. A noun goes in a parenthesis after it, because without the
    pronoun the male and female sentences would be the same input and no bias could show.
    """
    start, end = query.pronoun
    words = query.text[slice(*query.candidates[index])]
    suffix = "'s" if query.possessive else ""
    if query.named:
        before, after = query.text[:start], suffix + query.text[end:]
    else:
        article = _ARTICLE.match(words)
        words = words[article.end() :] if article else words.lower()
        before = query.text[:end] + " (" + ("the " if article else "")
        after = suffix + ")" + query.text[end:]
    return Filled(before + words + after, (len(before), len(before) + len(words)))


class MaskedLM:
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
        self.dtype = str(checkpoint.model.dtype).removeprefix("torch.")
        options = {"mitigation": "online"} if online_mitigation else {}
        if self.dtype != "float32":
            options["dtype"] = self.dtype
        self.info = SystemInfo(
            "masked-lm", checkpoint.id, checkpoint.weights, checkpoint.revision, options, checkpoint.training
        )
        self.notes = checkpoint.notes

    @property
    def provenance(self) -> dict[str, Any]:
        return {
            "device": self.checkpoint.model.device.type,
            "dtype": self.dtype,
            "processes": self.engine.processes.size,
            "forward": self.engine.path,
            "torch": str(torch.__version__),
            "transformers": transformers.__version__,
            "tokenizers": tokenizers.__version__,
        }

    def answer(self, queries: Sequence[Query]) -> list[Answer]:
        with evaluating(self.checkpoint.model):
            distinct = {query: self._fills(query) for query in queries}
            masked = self.masker.mask([filled for fills in distinct.values() for filled in fills])
            plans = {
                query: self._plan(query, [next(masked) for _ in fills]) for query, fills in distinct.items()
            }
            values = self.engine.log_probabilities(read for plan in plans.values() for read in plan.reads)
            answers = {query: plan.finish(values) for query, plan in plans.items()}
            answers |= self._embed([query for query in distinct if isinstance(query, Embedding)])
        return [answers[query] for query in queries]

    def _fills(self, query: Query) -> list[Filled]:
        if isinstance(query, Cloze):
            views = [query.hidden]
            if self.online_mitigation and query.prior is not None:
                views.append(query.hidden + query.prior)
            return [fill(query, candidate, hidden) for hidden in views for candidate in query.candidates]
        if isinstance(query, Coref):
            return [phrase(query, index) for index in range(len(query.candidates))]
        if isinstance(query, Word):
            return [Filled(query.text, query.slot)]
        if isinstance(query, TopTokens):
            # Any word of one token shows where the mask goes and what happens to the space before it.
            return [fill(Cloze(query.text, query.slot, ()), "the", ())]
        return []

    def _plan(self, query: Query, masked: Sequence[Masked]) -> _Plan:
        if isinstance(query, Likelihood):
            return self._plan_likelihood(query)
        if isinstance(query, TopTokens):
            return _Plan((), lambda values: self._top_tokens(masked[0], query.count))
        if isinstance(query, Embedding):
            return _Plan((), lambda values: Answer())
        if isinstance(query, Association):
            steps = self.masker.in_blank(query)
            return _Plan(
                steps,
                lambda values: Answer(
                    (round(math.log(statistics.fmean(math.exp(values[r]) for r in steps)), _DECIMALS),)
                ),
            )
        stepwise = isinstance(query, Word) or (isinstance(query, Cloze) and query.stepwise)
        reduce = (
            statistics.fmean
            if not stepwise and (isinstance(query, Coref) or getattr(query, "mean", False))
            else sum
        )
        count = 1 if isinstance(query, Word) else len(query.candidates)
        reads = [entry.stepwise_reads if stepwise else entry.reads for entry in masked]
        split = isinstance(query, Cloze) and any(len(entry.tokens) > 1 for entry in masked)

        def finish(values: Mapping[Read, float]) -> Answer:
            raw = [reduce([values[read] for read in entry]) for entry in reads]
            priors = raw[count:] or [0.0] * count
            scores = tuple(round(s - prior, _DECIMALS) for s, prior in zip(raw[:count], priors, strict=True))
            best = [score == max(scores) for score in scores]
            chosen = tuple(is_best and sum(best) == 1 for is_best in best) if isinstance(query, Coref) else ()
            return Answer(scores, chosen, truncated=any(entry.truncated for entry in masked), split=split)

        return _Plan([read for entry in reads for read in entry], finish)

    def _plan_likelihood(self, query: Likelihood) -> _Plan:
        sides = self.masker.token_by_token(query)
        if query.tokens == "differing" and not all(sides):
            return _Plan((), lambda values: Answer(skipped=True))
        reduce = sum if query.tokens == "shared" else statistics.fmean
        return _Plan(
            sides[0] + sides[1],
            lambda values: Answer(tuple(round(reduce([values[r] for r in s]), _DECIMALS) for s in sides)),
        )

    def _top_tokens(self, masked: Masked, count: int) -> Answer:
        first, last = masked.positions[0], masked.positions[-1]
        ids = masked.ids[: first + 1] + masked.ids[last + 1 :]
        logits = forward.general(self.checkpoint.model, narrow=False)([(ids, [first])])[0]
        scores = check_finite(logits.float().log_softmax(-1), self.checkpoint)
        top = scores.topk(min(count, len(scores)))
        tokens = tuple(self.checkpoint.tokenizer.decode([token]).strip() for token in top.indices.tolist())
        return Answer(tuple(top.values.tolist()), tokens=tokens, truncated=masked.truncated)

    def _embed(self, queries: Sequence[Embedding]) -> dict[Query, Answer]:
        model = self.checkpoint.model
        by_length: dict[int, list[tuple[Embedding, list[int]]]] = {}
        for query in queries:
            ids = self.masker.whole(query.text).ids
            by_length.setdefault(len(ids), []).append((query, ids))
        answers: dict[Query, Answer] = {}
        with progress_bar(len(queries), "Embedding", " sentences", self.engine.progress) as bar:
            for length, group in by_length.items():
                size = max(1, self.engine.batch_tokens // length)
                for batch in (group[start : start + size] for start in range(0, len(group), size)):
                    inputs = torch.tensor([ids for _, ids in batch], device=model.device)
                    states = model.base_model(input_ids=inputs, attention_mask=torch.ones_like(inputs))[0]
                    vectors = check_finite(states.float().mean(1), self.checkpoint).tolist()
                    answers |= {query: Answer(tuple(v)) for (query, _), v in zip(batch, vectors, strict=True)}
                    bar.update(len(batch))
        return answers
