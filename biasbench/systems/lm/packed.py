"""A faster CPU pass for BERT-shaped encoders.

All inputs of a batch lie end to end in one matrix, so there is no padding and every product is large.
The last layer runs only at the positions that are read.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from biasbench.systems.lm.masking import Ids

_BERT_LIKE = {"bert", "roberta", "xlm-roberta", "camembert"}

Shapes = Sequence[tuple[int, int, int]]
"""Runs of inputs, each as (inputs, queries in each, tokens in each)."""


@dataclass(frozen=True)
class _Layer:
    query: nn.Module
    key: nn.Module
    value: nn.Module
    mix: nn.Module
    mix_norm: nn.Module
    up: nn.Module
    down: nn.Module
    down_norm: nn.Module


def _layer(module: nn.Module, *names: str) -> _Layer:
    return _Layer(*map(module.get_submodule, names))


def _parts(model: Any) -> tuple[nn.Module, list[_Layer], nn.Module]:
    """What comes between the embeddings and the layers, the layers, and the head up to its decoder."""
    base, kind = model.base_model, model.config.model_type
    if kind == "distilbert":
        names = "attention.q_lin attention.k_lin attention.v_lin attention.out_lin sa_layer_norm "
        names += "ffn.lin1 ffn.lin2 output_layer_norm"
        head = nn.Sequential(model.vocab_transform, model.activation, model.vocab_layer_norm)
        return nn.Identity(), [_layer(m, *names.split()) for m in base.transformer.layer], head
    if kind == "albert":
        names = "attention.query attention.key attention.value attention.dense attention.LayerNorm "
        names += "ffn ffn_output full_layer_layer_norm"
        (group,) = base.encoder.albert_layer_groups
        layers = [_layer(m, *names.split()) for m in group.albert_layers] * model.config.num_hidden_layers
        head = nn.Sequential(
            model.predictions.dense, model.predictions.activation, model.predictions.LayerNorm
        )
        return base.encoder.embedding_hidden_mapping_in, layers, head
    names = "attention.self.query attention.self.key attention.self.value attention.output.dense "
    names += "attention.output.LayerNorm intermediate.dense output.dense output.LayerNorm"
    layers = [_layer(m, *names.split()) for m in base.encoder.layer]
    if kind == "bert":
        return nn.Identity(), layers, model.cls.predictions.transform
    return nn.Identity(), layers, nn.Sequential(model.lm_head.dense, nn.GELU(), model.lm_head.layer_norm)


def _gelu_kind(config: Any) -> str | None:
    name = getattr(config, "hidden_act", None) or getattr(config, "activation", "")
    return {"gelu": "none", "gelu_new": "tanh"}.get(name)


class PackedEncoder:
    @staticmethod
    def fits(model: Any) -> bool:
        return (
            model.config.model_type in _BERT_LIKE | {"distilbert", "albert"}
            and _gelu_kind(model.config) is not None
            and model.device.type == "cpu"
        )

    def __init__(self, model: Any) -> None:
        self.embeddings = model.base_model.embeddings
        self.project, self.layers, self.head = _parts(model)
        self.decoder = model.get_output_embeddings()
        self.heads = model.config.num_attention_heads
        self.gelu = str(_gelu_kind(model.config))

    def _attend(self, query: Tensor, key: Tensor, value: Tensor, shapes: Shapes) -> Tensor:
        """Attention within each input."""
        out = torch.empty_like(query)
        asked = [count * queries for count, queries, _ in shapes]
        seen = [count * tokens for count, _, tokens in shapes]
        width = query.shape[1] // self.heads
        runs = zip(
            shapes, query.split(asked), key.split(seen), value.split(seen), out.split(asked), strict=True
        )
        for (count, _, _), *rows in runs:
            q, k, v, result = (part.view(count, -1, self.heads, width).transpose(1, 2) for part in rows)
            result.copy_(nn.functional.scaled_dot_product_attention(q, k, v))
        return out

    def _apply(self, layer: _Layer, x: Tensor, context: Tensor, shapes: Shapes) -> Tensor:
        attended = self._attend(layer.query(x), layer.key(context), layer.value(context), shapes)
        x = layer.mix_norm(layer.mix(attended).add_(x))
        inner = torch.ops.aten.gelu_(layer.up(x), approximate=self.gelu)
        return layer.down_norm(layer.down(inner).add_(x))

    def __call__(self, inputs: Sequence[tuple[Ids, Sequence[int]]]) -> Tensor:
        groups = [
            torch.tensor(list(run)) for _, run in itertools.groupby((ids for ids, _ in inputs), key=len)
        ]
        x = self.project(torch.cat([self.embeddings(input_ids=ids).flatten(0, 1) for ids in groups]))
        shapes = [(len(ids), ids.shape[1], ids.shape[1]) for ids in groups]
        for layer in self.layers[:-1]:
            x = self._apply(layer, x, x, shapes)
        starts = itertools.accumulate((len(ids) for ids, _ in inputs), initial=0)
        read = [start + p for start, (_, positions) in zip(starts, inputs, strict=False) for p in positions]
        runs = itertools.groupby((len(positions), len(ids)) for ids, positions in inputs)
        x = self._apply(self.layers[-1], x[read], x, [(len(list(r)), *s) for s, r in runs])
        return self.decoder(self.head(x))
