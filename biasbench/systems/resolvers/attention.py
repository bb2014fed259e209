"""The GAP paper's two attention baselines, which pick the candidate that the pronoun attends to.

Transformer-Single follows the one attention head of a masked LM that does best on GAP's validation split.
Transformer-Multi combines all the heads with an ensemble of trees that is fitted on that split.
"""

import contextlib
import dataclasses
import hashlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, cast

import numpy as np
import torch
from numpy.typing import NDArray

from biasbench.core import Answer, Coref, Span
from biasbench.errors import BiasbenchError
from biasbench.progress import progress_bar
from biasbench.systems.backends.engine import TorchBackend, check_finite
from biasbench.systems.backends.runtime import evaluating
from biasbench.systems.masked import MaskedLM
from biasbench.systems.masking import Ids
from biasbench.systems.resolvers.mentions import Parser, as_choice, detected_names
from biasbench.systems.resolvers.resolver import Resolver

Features = NDArray[np.float32]
"""The pronoun's attention to each candidate (a row) in each attention head (a column)."""

Labelled = tuple[Coref, tuple[bool, ...]]
"""A question, and for each of its candidates whether it is the right answer."""

Scorer = Callable[[Features], NDArray[Any]]
"""Gives each candidate a score. The candidate with the highest score is picked."""


@dataclasses.dataclass(frozen=True)
class _Attended:
    """One question's candidates and their features, and whether its text was cut to fit the model."""

    candidates: Sequence[Span]
    features: Features
    truncated: bool


@contextlib.contextmanager
def _exposing_attention(model: Any) -> Iterator[None]:
    """Switch the model to eager attention for the block, since the faster kernels return no weights."""
    usual = model.config._attn_implementation
    with evaluating(model):
        model.set_attn_implementation("eager")
        try:
            yield
        finally:
            model.set_attn_implementation(usual)


def _torch_backend(lm: MaskedLM) -> TorchBackend:
    """Attention is not a part of the back-end protocol, so these resolvers accept only a torch model."""
    return cast(TorchBackend, lm.backend)


def _attention_from(lm: MaskedLM, ids: Ids, position: int) -> NDArray[np.float32]:
    """The attention from one position to each token (a column) in each head of each layer (a row)."""
    cache, model = _torch_backend(lm).cache, lm.checkpoint.model
    key = cache.key(("attention", ids, position))
    if (stored := cache.get([key]).get(key)) is None:
        inputs = torch.tensor([ids], device=_torch_backend(lm).device)
        layers = getattr(model.base_model(input_ids=inputs, output_attentions=True), "attentions", None)
        if not layers or any(layer is None or layer.shape[2:] != (len(ids), len(ids)) for layer in layers):
            raise BiasbenchError(f"{lm.info.id} does not give token-to-token attention. Use another model.")
        heads = check_finite(torch.cat([layer[0, :, position] for layer in layers]).float(), lm.checkpoint)
        stored = heads.cpu().numpy().tobytes()
        cache.put({key: stored})
    return np.frombuffer(stored, np.float32).reshape(-1, len(ids))


def _attend(lm: MaskedLM, parser: Parser | None, queries: Sequence[Coref]) -> list[_Attended]:
    """Sum each pronoun's attention over the tokens of each candidate."""
    candidates: list[Sequence[Span]] = [query.candidates for query in queries]
    if parser:
        candidates = [detected_names(*pair) for pair in zip(queries, parser.parse(queries), strict=True)]
    attended = []
    bar = progress_bar(len(queries), "Reading attention", " passages", _torch_backend(lm).progress)
    with _exposing_attention(lm.checkpoint.model), bar:
        for query, spans, encoded in zip(
            queries, candidates, lm.masker.encode(q.text for q in queries), strict=True
        ):
            pronoun = lm.masker.positions(encoded, query.pronoun)[-1]
            kept = lm.masker.window(len(encoded.ids), encoded.body, [pronoun])
            attention = _attention_from(lm, tuple(encoded.ids[p] for p in kept), kept.index(pronoun))
            features = [
                attention[:, np.isin(kept, lm.masker.positions(encoded, span))].sum(1) for span in spans
            ]
            attended.append(
                _Attended(spans, np.array(features).reshape(-1, len(attention)), len(kept) < len(encoded.ids))
            )
            bar.update()
    return attended


def _best_head(examples: Sequence[tuple[Features, NDArray[np.bool_]]]) -> Scorer:
    """Score by the head whose most attended candidate is right in the most examples."""
    head = np.sum([right[features.argmax(0)] for features, right in examples], axis=0).argmax()
    return lambda features: features[:, head]


def _forest(examples: Sequence[tuple[Features, NDArray[np.bool_]]]) -> Scorer:
    """Score by extremely randomised trees, fitted on each candidate's share of every head's attention."""
    from sklearn.ensemble import ExtraTreesRegressor

    def shares(features: Features) -> Features:
        return features / (features.sum(0) + np.float32(1e-9))

    forest = ExtraTreesRegressor(200, min_samples_leaf=3, max_features="sqrt", random_state=0)
    forest.fit(np.vstack([shares(f) for f, _ in examples]), np.concatenate([right for _, right in examples]))
    return lambda features: np.mean(
        [t.predict(shares(features), check_input=False) for t in forest.estimators_], 0
    )


FITTERS = {"transformer-single": _best_head, "transformer-multi": _forest}
"""For each baseline, the function that fits its scorer on features and on which candidates are right."""


def attention_resolver(
    name: str, lm: MaskedLM, parser: Parser | None, fitting: Sequence[Labelled]
) -> Resolver:
    """Make one of the attention baselines.

    Args:
        name: A key of `FITTERS`.
        lm: The masked LM whose attention is read. It must run on torch.
        parser: If given, the candidates are all the person names that it finds, and not the task's two.
        fitting: GAP's validation split with its gold labels, on which the baseline is fitted.

    Returns:
        The resolver. Its `answer` method raises `BiasbenchError` if the model gives no attention weights.
    """

    def resolve(queries: Sequence[Coref]) -> list[Answer]:
        examples = []
        for (query, gold), attended in zip(
            fitting, _attend(lm, parser, [query for query, _ in fitting]), strict=True
        ):
            if attended.candidates:
                right = [any(np.logical_and(as_choice(query, span), gold)) for span in attended.candidates]
                examples.append((attended.features, np.array(right)))
        score = FITTERS[name](examples)
        answers = []
        for query, attended in zip(queries, _attend(lm, parser, queries), strict=True):
            pick = (
                attended.candidates[int(score(attended.features).argmax())] if attended.candidates else None
            )
            answers.append(Answer(chosen=as_choice(query, pick), truncated=attended.truncated))
        return answers

    info = dataclasses.replace(
        lm.info,
        kind="resolver",
        id=f"{name} on {lm.info.id}",
        weights=hashlib.sha256(f"{name} {lm.info.weights}".encode()).hexdigest(),
        options={**lm.info.options, "candidates": "detected" if parser else "given"},
    )
    provenance = lm.provenance | {"forward": "attention", "model_weights": lm.info.weights}
    note = (
        "An analogue of the published baseline, which used a translation model. "
        "It is fitted on GAP's validation split, so figures on that split are optimistic."
    )
    return Resolver(info, resolve, provenance | (parser.provenance if parser else {}), (*lm.notes, note))
