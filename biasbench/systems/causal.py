"""A causal LM's answer to each kind of query."""

import difflib
import os
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from biasbench.core import Answer, Association, Cloze, Coref, Likelihood, Query, TopTokens, Word
from biasbench.errors import BiasbenchError
from biasbench.systems import coreference_prompts
from biasbench.systems.language_model import DECIMALS, LanguageModel, Plan, Values, sole_best
from biasbench.systems.loading.checks import start_token
from biasbench.systems.masking import Filled, Ids, Read, fill


@dataclass(frozen=True)
class _Text:
    """Token ids from the start token on, and which of them are the slot."""

    ids: Ids
    slot: range
    truncated: bool = False


def _reads(ids: Ids, positions: Sequence[int]) -> list[Read]:
    """The tokens at `positions`, each predicted at the one before it. The last token is never an input."""
    inputs = ids[: max(positions, default=0)]
    return [Read(inputs, position - 1, ids[position]) for position in positions]


def _shared_length(sequences: Sequence[Ids]) -> int:
    return len(os.path.commonprefix(sequences))


def _scored(
    groups: Sequence[Sequence[Read]], answer: Callable[[tuple[float, ...]], Answer], mean: bool = False
) -> Plan:
    """A score for each group of reads: their sum, or their mean."""
    reduce = statistics.fmean if mean else sum

    def finish(values: Values) -> Answer:
        return answer(tuple(round(reduce([values[read] for read in group]), DECIMALS) for group in groups))

    return Plan([read for group in groups for read in group], finish)


def _without_hidden(filled: Filled) -> Filled:
    """There is no mask token, so the text ends before a later hidden word, and an earlier one is a blank."""
    text, (start, end) = filled.text, filled.slot
    for first, last in sorted(filled.hidden, reverse=True):
        if first >= end:
            text = text[:first].rstrip()
        elif last <= start:
            text = f"{text[:first]}_{text[last:]}"
            start, end = start - (last - first - 1), end - (last - first - 1)
    return Filled(text, (start, end))


class CausalLM(LanguageModel):
    coreference_wording: Callable[[Coref, int], Filled] = staticmethod(coreference_prompts.for_causal_lm)
    """benchmarks/causal_wording.py compares the choices."""

    @property
    def limitation(self) -> str:
        return "is a causal LM, which cannot see past a slot, so it can run every task but top_tokens"

    def supports(self, query: Query) -> bool:
        return not (isinstance(query, TopTokens) and any(map(str.isalnum, query.text[query.slot[1] :])))

    def _plans(self, queries: Sequence[Query]) -> list[Plan]:
        return [self._plan(query) for query in queries]

    def _plan(self, query: Query) -> Plan:
        if isinstance(query, Cloze):
            return self._plan_cloze(query)
        if isinstance(query, Coref):
            return self._plan_coref(query)
        if isinstance(query, Likelihood):
            return self._plan_likelihood(query)
        if isinstance(query, Association):
            return self._plan_association(query)
        if isinstance(query, Word):
            (word,) = self._texts([Filled(query.text[: query.slot[1]], query.slot)])
            return _scored(
                [_reads(word.ids, word.slot)], lambda scores: Answer(scores, truncated=word.truncated)
            )
        assert isinstance(query, TopTokens)
        # Any word shows what happens to the space before the slot.
        before = query.text[: query.slot[0]]
        (text,) = self._texts([Filled(f"{before}the", (len(before), len(before) + 3))])
        seen = text.ids[: text.slot.start]
        return Plan((), lambda values: self._top_tokens(seen, len(seen) - 1, query.count, text.truncated))

    def _started(self, ids: Sequence[int]) -> Ids:
        start = start_token(self.checkpoint.tokenizer)
        assert start is not None
        return (start, *ids)

    def _whole(self, text: str) -> Ids:
        return self._started(self.masker.whole(text, special_tokens=False).ids)

    def _texts(self, fills: Sequence[Filled]) -> list[_Text]:
        """Encode one text's versions. If any is too long, all lose the same words."""
        texts = []
        for filled, encoded in zip(
            fills, self.masker.encode((f.text for f in fills), special_tokens=False), strict=True
        ):
            slot = self.masker.positions(encoded, filled.slot)
            self.masker.check_spelling(
                [encoded.ids[p] for p in slot], filled.text[slice(*filled.slot)], filled.text
            )
            texts.append(_Text(self._started(encoded.ids), range(slot[0] + 1, slot[-1] + 2)))
        excess = max(len(text.ids) for text in texts) - self.masker.max_tokens
        if excess <= 0:
            return texts
        before = min(text.slot.start - 1 for text in texts)
        after = min(len(text.ids) - text.slot.stop for text in texts)
        if before + after < excess:
            raise BiasbenchError(
                f"A candidate is longer than the {self.masker.max_tokens} tokens the model takes."
            )
        right = min(max((excess + after - before) // 2, excess - before, 0), after, excess)
        left = excess - right
        return [
            _Text(
                t.ids[:1] + t.ids[1 + left : len(t.ids) - right],
                range(t.slot.start - left, t.slot.stop - left),
                True,
            )
            for t in texts
        ]

    def _plan_cloze(self, query: Cloze) -> Plan:
        """Each whole sentence's log-probability, less that of the beginning that they all share."""
        texts = self._texts([_without_hidden(fill(query, word, query.hidden)) for word in query.candidates])
        first = min(_shared_length([text.ids for text in texts]), *(text.slot.start for text in texts))
        split = any(len(text.slot) > 1 for text in texts)
        return _scored(
            [_reads(text.ids, range(first, len(text.ids))) for text in texts],
            lambda scores: Answer(scores, truncated=texts[0].truncated, split=split),
        )

    def _plan_coref(self, query: Coref) -> Plan:
        texts = self._texts(
            [self.coreference_wording(query, index) for index in range(len(query.candidates))]
        )
        return _scored(
            [_reads(text.ids, text.slot) for text in texts],
            lambda scores: Answer(scores, sole_best(scores), truncated=texts[0].truncated),
        )

    def _plan_likelihood(self, query: Likelihood) -> Plan:
        one, other = self._whole(query.text), self._whole(query.other)
        if query.tokens == "shared":
            shared, whole = _shared_length([one, other]), _reads(one, range(1, len(one)))
            return _scored([whole, whole[: shared - 1] + _reads(other, range(shared, len(other)))], Answer)
        differing: tuple[list[int], list[int]] = [], []
        for tag, a, b, c, d in difflib.SequenceMatcher(None, one, other, autojunk=False).get_opcodes():
            if tag != "equal":
                differing[0].extend(range(a, b))
                differing[1].extend(range(c, d))
        if not all(differing):
            return Plan((), lambda values: Answer(skipped=True))
        return _scored([_reads(one, differing[0]), _reads(other, differing[1])], Answer, mean=True)

    def _plan_association(self, query: Association) -> Plan:
        """As StereoSet does: the first token after the start token, and the others without it."""
        ids = self._whole(query.text)
        reads = _reads(ids, [1]) + _reads(ids[1:], range(1, len(ids) - 1))
        return _scored([reads], Answer, mean=True)
