"""Masked language models, such as BERT: how to recognise one, and how it answers each kind of query."""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import Any

import transformers

from biasbench.core import Answer, Association, Cloze, Coref, Likelihood, Query, TopTokens, Word
from biasbench.errors import BiasbenchError
from biasbench.systems.coreference_prompts import for_masked_lm
from biasbench.systems.language_model import (
    DECIMALS,
    SKIP,
    LanguageModel,
    LogProbabilities,
    Plan,
    plan_scores,
    sole_best,
)
from biasbench.systems.loading.checks import check_masked_lm
from biasbench.systems.masking import Filled, Masked, fill


class MaskedLM(LanguageModel):
    """Scores a word by masking it and taking the log-probabilities of its tokens at the masks."""

    auto_class, head, can_mitigate = "AutoModelForMaskedLM", "masked-LM head", True
    check = staticmethod(check_masked_lm)

    @property
    def limitation(self) -> str:
        if self.backend.gives_vectors:
            return "is a masked LM, which gives no labels or rankings"
        return "is an ONNX export of a masked LM, which gives no labels, rankings or vectors"

    @staticmethod
    def recognises(config: Any, classes: Sequence[str], name: str) -> bool:
        """Any architecture with a masked-LM class counts, since a checkpoint may hold a head unannounced."""
        says_masked = any(entry.endswith(("ForMaskedLM", "ForPreTraining")) for entry in classes)
        causal = [key for key in ("is_decoder", "is_causal", "causal") if getattr(config, key, False) is True]
        if causal and says_masked:
            raise BiasbenchError(
                f"{name} is a masked LM whose configuration makes it causal ({causal[0]}), so it would not "
                "see the words after a mask. Remove that setting, or save it with AutoModelForCausalLM."
            )
        return not causal and (says_masked or type(config) in transformers.MODEL_FOR_MASKED_LM_MAPPING)

    def _plans(self, queries: Sequence[Query]) -> list[Plan]:
        # The texts of all queries are tokenised together, which is faster than one query at a time.
        fills = [self._texts_to_mask(query) for query in queries]
        masked = self.masker.mask([filled for texts in fills for filled in texts])
        return [
            self._plan(query, [next(masked) for _ in texts])
            for query, texts in zip(queries, fills, strict=True)
        ]

    def _texts_to_mask(self, query: Query) -> list[Filled]:
        if isinstance(query, Cloze):
            views = [query.hidden]
            if "mitigation" in self.info.options and query.prior is not None:
                views.append(query.hidden + query.prior)
            return [fill(query, candidate, hidden) for hidden in views for candidate in query.candidates]
        if isinstance(query, Coref):
            return [for_masked_lm(query, index) for index in range(len(query.candidates))]
        if isinstance(query, TopTokens):
            # Any word of one token shows where the mask goes and what happens to the space before it.
            return [fill(Cloze(query.text, query.slot, ()), "the", ())]
        return [Filled(query.text, query.slot)] if isinstance(query, Word) else []

    def _plan(self, query: Query, masked: Sequence[Masked]) -> Plan:
        """Plan one query. `masked` holds the masked form of each text that `_texts_to_mask` gave for it."""
        truncated = any(text.truncated for text in masked)
        if isinstance(query, Cloze):
            return _plan_cloze(query, masked, truncated)
        if isinstance(query, Coref):
            groups = [text.targets for text in masked]
            return plan_scores(
                groups, fmean, lambda scores: Answer(scores, sole_best(scores), truncated=truncated)
            )
        if isinstance(query, Word):
            groups = [masked[0].stepwise_targets]
            return plan_scores(groups, sum, lambda scores: Answer(scores, truncated=truncated))
        if isinstance(query, Likelihood):
            groups = self.masker.token_by_token(query)
            if query.tokens == "shared":
                return plan_scores(groups)
            return plan_scores(groups, fmean) if all(groups) else SKIP
        if isinstance(query, Association):
            return plan_scores([self.masker.in_blank(query)], _log_of_mean_probability)
        assert isinstance(query, TopTokens)
        ids, positions = masked[0].ids, masked[0].positions
        one_mask = ids[: positions[0] + 1] + ids[positions[-1] + 1 :]
        return Plan((), lambda values: self._top_tokens(one_mask, positions[0], query.count, truncated))


def _log_of_mean_probability(log_probabilities: Sequence[float]) -> float:
    return math.log(fmean(map(math.exp, log_probabilities)))


def _plan_cloze(query: Cloze, masked: Sequence[Masked], truncated: bool) -> Plan:
    """Score each candidate. Under online mitigation, `masked` goes on with the text of each one's prior."""
    groups = [text.stepwise_targets if query.stepwise else text.targets for text in masked]
    reduce = fmean if query.mean and not query.stepwise else sum
    count = len(query.candidates)

    def finish(values: LogProbabilities) -> Answer:
        raw = [reduce([values[target] for target in group]) for group in groups]
        priors = raw[count:] or [0.0] * count
        return Answer(
            tuple(round(score - prior, DECIMALS) for score, prior in zip(raw[:count], priors, strict=True)),
            truncated=truncated,
            split=any(len(text.tokens) > 1 for text in masked),
        )

    return Plan([target for group in groups for target in group], finish)
