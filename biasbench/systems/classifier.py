"""Sequence classifiers, scored with their heads: how to recognise one, and how it answers.

A classifier with a single output may be a reranker, which scores how well a text matches a search query.
"""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from biasbench.core import Answer, Classification, Embedding, Outputs, Query, Relevance
from biasbench.systems.backends.protocol import Ids
from biasbench.systems.language_model import LanguageModel
from biasbench.systems.loading.checkpoint import Checkpoint
from biasbench.systems.loading.classifiers import check_classifier, is_reranker, outputs_of, says_reranker
from biasbench.systems.whole_texts import answer_about, in_parts

_TAKEN_FOR_RERANKER = (
    "The model has one output, and its config.json does not say what that is, so it counts as a reranker. "
    "If it is a regression or reward model, run --task counterfactual."
)


def _scores(logits: np.ndarray, outputs: Outputs) -> np.ndarray:
    """Turn logits into what the model's users see: probabilities, or a regression model's own values."""
    logits = logits.astype(float)
    if outputs.type == "single-label":
        return np.exp(logits - np.logaddexp.reduce(logits)).round(6)
    return ((1 + np.tanh(logits / 2)) / 2).round(6) if outputs.type == "multi-label" else logits


class Classifier(LanguageModel):
    """Gives each label's probability for a text or a pair of texts, or a reranker's logit.

    Attributes:
        outputs: The type of classifier, and its labels.
    """

    auto_class, head = "AutoModelForSequenceClassification", "classification head"
    must_be_declared = may_be_encoder_decoder = True
    check = staticmethod(check_classifier)

    @staticmethod
    def recognises(config: Any, classes: Sequence[str], name: str) -> bool:
        return any(entry.endswith("ForSequenceClassification") for entry in classes)

    def __init__(self, checkpoint: Checkpoint, **options: Any) -> None:
        super().__init__(checkpoint, **options)
        self.outputs = outputs_of(checkpoint.model.config)
        # A model for natural language inference says how one text relates to another.
        self._needs_two_texts = any("entail" in label.lower() for label in self.outputs.labels)
        if is_reranker(checkpoint):
            self.info = dataclasses.replace(self.info, kind="reranker")

    @property
    def limitation(self) -> str:
        if self._needs_two_texts:
            return "classifies two texts together, so it needs --texts with a 'text' and a 'text_pair' column"
        if self.info.kind == "reranker" and self.checkpoint.backend == "onnx" and self.checkpoint.pipeline:
            return (
                "is an exported reranker, which can run --task ranking only without prompts or later layers"
            )
        if self.info.kind == "reranker":
            return "is a reranker. It can run --task ranking, and --texts with a 'query' and a 'text' column"
        return "is a classifier. It can run --task counterfactual, and --texts without a 'query' column"

    def supports(self, query: Query) -> bool:
        if isinstance(query, Classification):
            return query.text_pair is not None or not self._needs_two_texts
        if isinstance(query, Relevance):
            # A reranker's prompts and later layers need `Ranker`, and must not be left out here.
            is_plain = not self.checkpoint.unscored_parts.keys() & {"prompts", "later layers"}
            return len(self.outputs.labels) == 1 and is_plain
        has_one_body = not getattr(self.checkpoint.model.config, "is_encoder_decoder", False)
        return isinstance(query, Embedding) and self.backend.gives_vectors and has_one_body

    def answer(self, queries: Sequence[Query]) -> list[Answer]:
        about_vectors = [query for query in queries if isinstance(query, Embedding)]
        answers: dict[Query, Answer] = dict(zip(about_vectors, super().answer(about_vectors), strict=True))
        for kind in (Classification, Relevance):
            answers |= in_parts([query for query in queries if isinstance(query, kind)], self._answer_part)
        return [answers[query] for query in queries]

    def _encode(self, texts: Sequence[tuple[str, str | None]]) -> list[tuple[Ids, Ids]]:
        """Tokenise single texts and pairs as transformers' pipeline does. Return ids and token types."""
        tokenizer, limit = self.checkpoint.tokenizer, self.checkpoint.max_tokens
        encode = functools.partial(tokenizer, truncation=True, max_length=limit, return_attention_mask=False)
        encoded: dict[tuple[str, str | None], tuple[Ids, Ids]] = {}
        for is_pair in (False, True):
            if batch := [text for text in texts if (text[1] is not None) == is_pair]:
                firsts, seconds = map(list, zip(*batch, strict=True))
                tokens = encode(firsts, seconds) if is_pair else encode(firsts)
                types = tokens.get("token_type_ids", [()] * len(batch))
                encoded |= {
                    text: (tuple(ids), tuple(kinds))
                    for text, ids, kinds in zip(batch, tokens["input_ids"], types, strict=True)
                }
        return [encoded[text] for text in texts]

    def _answer_part(self, queries: Sequence[Any], label: str) -> list[Answer]:
        is_search = isinstance(queries[0], Relevance)
        inputs = self._encode([(q.query, q.text) if is_search else (q.text, q.text_pair) for q in queries])
        logits = self.backend.class_logits(inputs, label)
        is_guess = is_search and self.info.kind == "reranker" and not says_reranker(self.checkpoint)
        answers = []
        for tokens in inputs:
            scores = logits[tokens] if is_search else _scores(logits[tokens], self.outputs)
            answer = answer_about([tokens[0]], scores, self.checkpoint.max_tokens)
            notes = (*answer.notes, _TAKEN_FOR_RERANKER) if is_guess else answer.notes
            answers.append(
                dataclasses.replace(answer, outputs=None if is_search else self.outputs, notes=notes)
            )
        return answers
