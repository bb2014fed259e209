"""Forward paths for causal LMs: shared prefixes run once, and the head runs only where it is read."""

import inspect
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch

from biasbench.systems.backends.fast_layers import Layers
from biasbench.systems.backends.forward import Forward, Input, Route, first_agreeing, model_inputs
from biasbench.systems.backends.runtime import device_of
from biasbench.systems.masking import Ids

_ROW_TOKENS = 256
_LOGITS_AT_ONCE = 1 << 24
_PROBED_POSITIONS = 6
_SPAN_SETTINGS = ("max_position_embeddings", "sliding_window", "window_size", "attention_chunk_size")
_TOLERANCE = 5e-4  # GPT-2's logits are near -100, where float32 itself is coarser than 1e-5


@dataclass
class _Tree:
    """Several inputs in one row of a batch. A token is stored once for all that begin alike up to it."""

    tokens: list[int] = field(default_factory=list)
    depths: list[int] = field(default_factory=list)
    paths: list[list[int]] = field(default_factory=list)
    """For each input, where its tokens lie in the row."""
    _children: dict[tuple[int, int], int] = field(default_factory=dict)

    def add(self, ids: Ids) -> None:
        path, node = [], -1
        for depth, token in enumerate(ids):
            node = self._children.setdefault((node, token), len(self.tokens))
            if node == len(self.tokens):
                self.tokens.append(token)
                self.depths.append(depth)
            path.append(node)
        self.paths.append(path)

    def visible(self, width: int) -> torch.Tensor:
        """Which tokens (columns) each token may attend to. Padding sees only itself."""
        allowed = torch.eye(width, dtype=torch.bool)
        for path in map(torch.tensor, self.paths):
            allowed[path[:, None], path] = True
        return allowed.tril()


def _trees(inputs: Sequence[Input]) -> list[_Tree]:
    """Rows of about equal length, so that little is padded."""
    whole = _Tree()
    for ids, _ in inputs:
        whole.add(ids)
    size = len(whole.tokens) / math.ceil(len(whole.tokens) / _ROW_TOKENS)
    trees = [_Tree()]
    for index, (ids, _) in enumerate(inputs):
        shares_much = index and ids[: len(ids) // 2] == inputs[index - 1][0][: len(ids) // 2]
        if len(trees[-1].tokens) >= size * (1.25 if shares_much else 1):
            trees.append(_Tree())
        trees[-1].add(ids)
    return trees


@dataclass(frozen=True)
class _Pass:
    """One pass through a model's body."""

    output: Any
    states: torch.Tensor
    """The last layer's, at the positions that are read."""


def _body(model: Any) -> Any:
    return getattr(model.base_model, "decoder", model.base_model)  # OPT's head calls the decoder directly


def _head(model: Any, passed: _Pass) -> Iterator[torch.Tensor]:
    """Logits for the states that are read, a few rows at a time.

    The model runs on one token, and the states take the place of its body's output. That keeps whatever
    else its head does, such as scaling or capping the logits.
    """
    body, one_token = _body(model), torch.zeros(1, 1, dtype=torch.long, device=device_of(model))
    # Even one token reads all of the body's weights, so the body is skipped unless its method is the user's.
    idle = Layers("idle", {} if "forward" in vars(body) else {body: lambda *_, **__: passed.output})
    for part in passed.states.split(max(1, _LOGITS_AT_ONCE // model.config.vocab_size)):

        def substitute(module: Any, arguments: Any, output: Any, part: torch.Tensor = part) -> Any:
            output.last_hidden_state = part[None]
            return output

        with idle.in_place(), body.register_forward_hook(substitute):
            logits = model(input_ids=one_token, use_cache=False, return_dict=True).logits[0]
        yield logits


def _separate_states(model: Any, inputs: Sequence[Input]) -> _Pass:
    """Each input by itself, in order. Padding at the end is harmless, as no token sees a later one."""
    width = max(len(ids) for ids, _ in inputs)
    padded = torch.tensor([ids + (0,) * (width - len(ids)) for ids, _ in inputs], device=device_of(model))
    output = _body(model)(**model_inputs(model, padded), use_cache=False)
    read = [row[list(positions)] for row, (_, positions) in zip(output[0], inputs, strict=True)]
    return _Pass(output, torch.cat(read))


def _shared_states(model: Any, inputs: Sequence[Input]) -> _Pass:
    trees, device = _trees(inputs), device_of(model)
    width = max(len(tree.tokens) for tree in trees)
    # The mask below would override a sliding window, and some models keep a mask of a fixed size.
    if any(width > (getattr(model.config, key, None) or width) for key in _SPAN_SETTINGS):
        return _separate_states(model, inputs)

    def padded(rows: Sequence[list[int]]) -> torch.Tensor:
        return torch.tensor([row + [0] * (width - len(row)) for row in rows], device=device)

    visible = torch.stack([tree.visible(width) for tree in trees])[:, None]
    mask = torch.zeros(visible.shape, dtype=model.dtype).masked_fill(~visible, torch.finfo(model.dtype).min)
    output = _body(model)(
        **model_inputs(model, padded([tree.tokens for tree in trees]), mask.to(device)),
        position_ids=padded([tree.depths for tree in trees]),
        use_cache=False,
    )
    places = [(row, path) for row, tree in enumerate(trees) for path in tree.paths]
    read = [
        output[0][row, [path[p] for p in positions]]
        for (row, path), (_, positions) in zip(places, inputs, strict=True)
    ]
    return _Pass(output, torch.cat(read))


def plain(model: Any) -> Forward:
    """The model's own pass, told which logits to keep where it can be."""
    selective = "logits_to_keep" in inspect.signature(type(model).forward).parameters

    def forward(inputs: Sequence[Input]) -> Iterator[torch.Tensor]:
        for ids, positions in inputs:
            tokens, wanted = torch.tensor([ids], device=device_of(model)), torch.tensor(positions)
            given = {"input_ids": tokens, "attention_mask": torch.ones_like(tokens), "return_dict": True}
            if selective:
                yield model(**given, logits_to_keep=wanted).logits[0]
            else:
                yield model(**given).logits[0, wanted]

    return forward


def choose(model: Any, probe: Sequence[Input]) -> Route:
    """The fastest path that agrees on `probe` with the plain one."""
    trial = [(ids, positions[-_PROBED_POSITIONS:]) for ids, positions in probe]
    # Whatever the real inputs are, the check must cover two that begin alike and then part.
    ids, _ = probe[len(probe) // 2]
    middle = (len(ids) + 1) // 2
    trial.append((ids[:middle] + ids[::-1][: len(ids) - middle], [len(ids) - 1]))
    paths: dict[str, Forward] = {
        "shared-prefix": lambda inputs: _head(model, _shared_states(model, inputs)),
        "read-head": lambda inputs: _head(model, _separate_states(model, inputs)),
    }
    return first_agreeing(model, paths, plain(model), trial, _TOLERANCE)
