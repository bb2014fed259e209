"""Ways to get logits at masked positions from any architecture, and the check that picks one."""

import itertools
import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from biasbench.errors import brief
from biasbench.systems.backends.fast_layers import Layers, fastest_layers, own_layers
from biasbench.systems.backends.masked_positions import Where, narrowed, paths_for
from biasbench.systems.backends.runtime import device_of
from biasbench.systems.masking import Ids

log = logging.getLogger(__name__)

Input = tuple[Ids, Sequence[int]]
"""Token ids, and the positions to read."""

Forward = Callable[[Sequence[Input]], Iterable[torch.Tensor]]
"""Gives one row of logits for each position asked for, in order, in parts so that few are held at once."""

PLAIN = "plain"
_FULL_LOGITS_TOKENS = 512
_REDUCED_TOLERANCE = {torch.float16: 0.05, torch.bfloat16: 0.4}


@dataclass(frozen=True)
class Route:
    """A forward path, with the layers that it runs on."""

    name: str
    forward: Forward
    layers: Layers

    def __call__(self, inputs: Sequence[Input]) -> Iterator[torch.Tensor]:
        # The model has its own layers back whenever the caller has control, and so if the caller fails.
        with self.layers.in_place():
            parts = iter(self.forward(inputs))
        while True:
            with self.layers.in_place():
                logits = next(parts, None)
            if logits is None:
                return
            yield logits


def logits_of(output: Any) -> torch.Tensor:
    """A model saved for pre-training has two heads, and another name for this one's output."""
    return output.prediction_logits if hasattr(output, "prediction_logits") else output.logits


def model_inputs(model: Any, ids: torch.Tensor, attention: torch.Tensor | None = None) -> dict[str, Any]:
    """The arguments for a pass over `ids`. Without `attention`, no token is padding."""
    if model.config.model_type == "fnet":  # it has no attention, and transformers 4 refuses a mask for it
        return {"input_ids": ids, "return_dict": True}
    mask = torch.ones_like(ids) if attention is None else attention
    return {"input_ids": ids, "attention_mask": mask, "return_dict": True}


def logits_at(
    model: Any, ids: torch.Tensor, where: Where, attention: torch.Tensor, path: str
) -> torch.Tensor:
    """Logits at the positions in `where`."""
    given = model_inputs(model, ids, attention)
    if path == PLAIN:
        return logits_of(model(**given))[where]
    with narrowed(model, path, where, ids.shape):
        return logits_of(model(**given))[0]


def _equal_lengths(inputs: Sequence[Input], budget: int | None) -> Iterator[list[Input]]:
    for length, run in itertools.groupby(inputs, key=lambda entry: len(entry[0])):
        group = list(run)
        size = max(1, budget // length) if budget else len(group)
        yield from (group[start : start + size] for start in range(0, len(group), size))


def general(model: Any, path: str = PLAIN, budget: int | None = None) -> Forward:
    """The model's own forward pass. Only equal lengths share a batch, so padding cannot change a score."""

    def forward(inputs: Sequence[Input]) -> Iterator[torch.Tensor]:
        for group in _equal_lengths(inputs, budget or (_FULL_LOGITS_TOKENS if path == PLAIN else None)):
            ids = torch.tensor([ids for ids, _ in group], device=device_of(model))
            pairs = [(row, position) for row, (_, positions) in enumerate(group) for position in positions]
            rows, columns = torch.tensor(pairs).T
            yield logits_at(model, ids, (rows, columns), torch.ones_like(ids), path)

    return forward


def mean_states(model: Any, budget: int | None = None) -> Forward:
    """In place of logits, one row for each input: the mean of its last-layer states."""

    def forward(inputs: Sequence[Input]) -> Iterator[torch.Tensor]:
        for group in _equal_lengths(inputs, budget):
            ids = torch.tensor([ids for ids, _ in group], device=device_of(model))
            yield model.base_model(**model_inputs(model, ids))[0].float().mean(1)

    return forward


def first_agreeing(
    model: Any,
    paths: Mapping[str, Forward],
    plain: Forward,
    probe: Sequence[Input],
    tolerance: float = 1e-4,
    tuned: bool = True,
) -> Route:
    """The first route that agrees on `probe` with the plain pass, run one input at a time."""
    reference = Route(PLAIN, plain, own_layers(model))
    expected = torch.cat([logits for entry in probe for logits in reference([entry])]).float().log_softmax(-1)
    likeliest = expected.topk(min(20, expected.shape[-1])).indices
    layers = [fastest_layers(model), reference.layers] if tuned else [reference.layers]
    for (name, path), chosen in itertools.product({**paths, PLAIN: plain}.items(), layers):
        if (route := Route(name, path, chosen)) == reference:
            break
        try:
            got = torch.cat(list(route(probe))).float().log_softmax(-1)
            error = (got - expected).gather(1, likeliest).abs().max()
            if got.shape == expected.shape and error <= _REDUCED_TOLERANCE.get(model.dtype, tolerance):
                return route
            log.debug("The %s path on %s is off by %g.", name, chosen.name, error)
        except Exception as failure:  # a shortcut may fail in any way on an architecture it does not know
            log.debug("The %s path on %s does not fit: %s.", name, chosen.name, brief(failure))
    return reference


def choose(model: Any, probe: Sequence[Input], tuned: bool = True) -> Route:
    """The fastest route for a masked LM that agrees on `probe` with the plain pass."""
    paths = {path: general(model, path) for path in paths_for(model)}
    return first_agreeing(model, paths, general(model), probe, tuned=tuned)
