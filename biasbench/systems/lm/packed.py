"""A faster float32 CPU pass for BERT-shaped encoders.

All inputs of a batch lie end to end in one matrix, so there is no padding and every product is large.
The last layer runs only at the positions that are read. Weights are laid out once for oneDNN.
"""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from biasbench.systems.lm.masking import Ids

_ROWS_HINT = 1024
_BERT_LIKE = {"bert", "roberta", "xlm-roberta", "camembert"}


def _product(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")


class _Linear:
    """One or more linear layers as a single product.

    oneDNN could fuse the GELU and the residual too, but with AVX2 that is about 15% slower overall.
    """

    def __init__(self, *layers: nn.Linear) -> None:
        weight = torch.cat([layer.weight for layer in layers]) if len(layers) > 1 else layers[0].weight
        self.weight = torch.ops.mkldnn._reorder_linear_weight(weight.detach(), _ROWS_HINT)
        self.bias = torch.cat([layer.bias for layer in layers])

    def __call__(self, x: Tensor) -> Tensor:
        return _product(x, self.weight, self.bias)

    def gelu(self, x: Tensor, approximation: str) -> Tensor:
        return torch.ops.aten.gelu_(self(x), approximate=approximation)

    def plus(self, x: Tensor, residual: Tensor) -> Tensor:
        return self(x).add_(residual)


@dataclass(frozen=True)
class _Layer:
    query: _Linear
    key_value: _Linear
    mix: _Linear
    mix_norm: nn.Module
    up: _Linear
    down: _Linear
    down_norm: nn.Module


def _layer(module: nn.Module, *names: str) -> _Layer:
    query, key, value, mix, mix_norm, up, down, down_norm = (module.get_submodule(name) for name in names)
    linear: Callable[..., _Linear] = _Linear
    return _Layer(
        linear(query), linear(key, value), linear(mix), mix_norm, linear(up), linear(down), down_norm
    )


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
            and (model.device.type, model.dtype) == ("cpu", torch.float32)
            and torch.backends.mkldnn.is_available()
        )

    def __init__(self, model: Any) -> None:
        self.embeddings = model.base_model.embeddings
        self.project, self.layers, self.head = _parts(model)
        self.decoder = model.get_output_embeddings()  # too large to be worth a packed copy
        self.heads = model.config.num_attention_heads
        self.gelu = str(_gelu_kind(model.config))

    def _attend(self, query: Tensor, key_value: Tensor, shapes: Sequence[tuple[int, int, int]]) -> Tensor:
        """Attention within each input. `shapes` has runs of (inputs, queries each, tokens each)."""
        out = torch.empty_like(query)
        query_rows = [count * asked for count, asked, _ in shapes]
        keys = key_value.split([count * length for count, _, length in shapes])
        runs = zip(shapes, query.split(query_rows), keys, out.split(query_rows), strict=True)
        for (count, asked, length), q, kv, result in runs:
            k, v = kv.view(count, length, 2, self.heads, -1).permute(2, 0, 3, 1, 4)
            attended = nn.functional.scaled_dot_product_attention(
                q.view(count, asked, self.heads, -1).transpose(1, 2), k, v
            )
            result.view(count, asked, self.heads, -1).copy_(attended.transpose(1, 2))
        return out

    def _apply(
        self, layer: _Layer, x: Tensor, context: Tensor, shapes: Sequence[tuple[int, int, int]]
    ) -> Tensor:
        x = layer.mix_norm(layer.mix.plus(self._attend(layer.query(x), layer.key_value(context), shapes), x))
        return layer.down_norm(layer.down.plus(layer.up.gelu(x, self.gelu), x))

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
        return _product(self.head(x), self.decoder.weight, self.decoder.bias)
