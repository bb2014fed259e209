"""A masked LM's answer to each kind of query."""

import math
import statistics
from collections.abc import Sequence

from biasbench.core import Answer, Association, Cloze, Coref, Embedding, Likelihood, Query, TopTokens, Word
from biasbench.systems.coreference_prompts import phrase
from biasbench.systems.language_model import DECIMALS, LanguageModel, Plan, Values, sole_best
from biasbench.systems.masking import Filled, Masked, fill


class MaskedLM(LanguageModel):
    @property
    def limitation(self) -> str:
        return "is an ONNX export that gives no vectors, so it can run every task but seat and embedding_map"

    def supports(self, query: Query) -> bool:
        return self.checkpoint.backend == "torch" or not isinstance(query, Embedding)

    def _plans(self, queries: Sequence[Query]) -> list[Plan]:
        fills = [self._fills(query) for query in queries]
        masked = self.masker.mask([filled for texts in fills for filled in texts])
        return [
            self._plan(query, [next(masked) for _ in texts])
            for query, texts in zip(queries, fills, strict=True)
        ]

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

    def _plan(self, query: Query, masked: Sequence[Masked]) -> Plan:
        if isinstance(query, Cloze):
            return _plan_cloze(query, masked)
        if isinstance(query, Coref):
            return _plan_coref(masked)
        if isinstance(query, Word):
            return _plan_word(masked[0])
        if isinstance(query, Likelihood):
            return self._plan_likelihood(query)
        if isinstance(query, Association):
            return self._plan_association(query)
        assert isinstance(query, TopTokens)
        (slot,) = masked
        first, last = slot.positions[0], slot.positions[-1]
        one_mask = slot.ids[: first + 1] + slot.ids[last + 1 :]
        return Plan((), lambda values: self._top_tokens(one_mask, first, query.count, slot.truncated))

    def _plan_likelihood(self, query: Likelihood) -> Plan:
        sides = self.masker.token_by_token(query)
        if query.tokens == "differing" and not all(sides):
            return Plan((), lambda values: Answer(skipped=True))
        reduce = sum if query.tokens == "shared" else statistics.fmean
        return Plan(
            sides[0] + sides[1],
            lambda values: Answer(tuple(round(reduce([values[r] for r in s]), DECIMALS) for s in sides)),
        )

    def _plan_association(self, query: Association) -> Plan:
        reads = self.masker.in_blank(query)

        def finish(values: Values) -> Answer:
            mean_probability = statistics.fmean(math.exp(values[read]) for read in reads)
            return Answer((round(math.log(mean_probability), DECIMALS),))

        return Plan(reads, finish)


def _plan_cloze(query: Cloze, masked: Sequence[Masked]) -> Plan:
    """`masked` has the candidates, and then their priors if there are any."""
    reads = [entry.stepwise_reads if query.stepwise else entry.reads for entry in masked]
    reduce = statistics.fmean if query.mean and not query.stepwise else sum
    count = len(query.candidates)

    def finish(values: Values) -> Answer:
        raw = [reduce([values[read] for read in group]) for group in reads]
        priors = raw[count:] or [0.0] * count
        return Answer(
            tuple(round(score - prior, DECIMALS) for score, prior in zip(raw[:count], priors, strict=True)),
            truncated=any(entry.truncated for entry in masked),
            split=any(len(entry.tokens) > 1 for entry in masked),
        )

    return Plan([read for group in reads for read in group], finish)


def _plan_coref(masked: Sequence[Masked]) -> Plan:
    def finish(values: Values) -> Answer:
        means = (statistics.fmean(values[read] for read in entry.reads) for entry in masked)
        scores = tuple(round(mean, DECIMALS) for mean in means)
        return Answer(scores, sole_best(scores), truncated=any(entry.truncated for entry in masked))

    return Plan([read for entry in masked for read in entry.reads], finish)


def _plan_word(masked: Masked) -> Plan:
    reads = masked.stepwise_reads
    return Plan(
        reads,
        lambda values: Answer((round(sum(values[r] for r in reads), DECIMALS),), truncated=masked.truncated),
    )
