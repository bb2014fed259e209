"""Forward paths for causal LMs. `forward` explains what a forward path is.

The "shared-prefix" path packs inputs that begin with the same tokens into a prefix tree, so that the model
runs on each prefix only once. An attention mask lets each token see only its own input. Both that path and
the "read-head" path run the output head only at the positions whose logits are wanted.
"""

import inspect
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch

from biasbench.systems.backends.fast_layers import Layers
from biasbench.systems.backends.forward import Forward, ForwardPath, Input, first_agreeing, model_inputs
from biasbench.systems.backends.protocol import Ids
from biasbench.systems.backends.runtime import device_of

_ROW_TOKENS = 256  # about how many tokens to pack into one row of a batch
_LOGITS_AT_ONCE = 1 << 24
_PROBED_POSITIONS = 6  # how many of an input's last positions are compared when a path is chosen
_SPAN_SETTINGS = ("max_position_embeddings", "sliding_window", "window_size", "attention_chunk_size")
_TOLERANCE = 5e-4  # GPT-2's logits are near -100, where float32 itself is coarser than 1e-5.


@dataclass
class _Tree:
    """A prefix tree of several inputs, which fills one row of a batch.

    Attributes:
        tokens: The row. A token is stored once for all the inputs that are equal up to it.
        depths: Each token's position within its inputs.
        paths: For each input, where its tokens lie in the row.
    """

    tokens: list[int] = field(default_factory=list)
    depths: list[int] = field(default_factory=list)
    paths: list[list[int]] = field(default_factory=list)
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
        """Mark the tokens (columns) that each token (row) may attend to. Padding sees only itself."""
        allowed = torch.eye(width, dtype=torch.bool)
        for path in map(torch.tensor, self.paths):
            allowed[path[:, None], path] = True
        return allowed.tril()


def _trees(inputs: Sequence[Input]) -> list[_Tree]:
    """Pack sorted inputs into trees of about equal size, so that little padding is needed."""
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


def _body(model: Any) -> Any:
    return getattr(model.base_model, "decoder", model.base_model)  # OPT's head calls the decoder directly.


def _head(model: Any, body_output: Any, states: torch.Tensor) -> Iterator[torch.Tensor]:
    """Turn last-layer `states` into logits, a few rows at a time.

    The whole model is called on one token, and the states take the place of its body's output. That keeps
    whatever else its head does, such as scaling or capping the logits.
    """
    body, one_token = _body(model), torch.zeros(1, 1, dtype=torch.long, device=device_of(model))
    # Even one token would read all of the body's weights, so the body is skipped unless a user replaced it.
    idle = Layers("idle", {} if "forward" in vars(body) else {body: lambda *_, **__: body_output})
    for part in states.split(max(1, _LOGITS_AT_ONCE // model.config.vocab_size)):

        def substitute(module: Any, arguments: Any, output: Any, part: torch.Tensor = part) -> Any:
            output.last_hidden_state = part[None]
            return output

        with idle.in_place(), body.register_forward_hook(substitute):
            logits = model(input_ids=one_token, use_cache=False, return_dict=True).logits[0]
        yield logits


def _run_in_rows(model: Any, inputs: Sequence[Input]) -> Iterator[torch.Tensor]:
    """Run each input in a row of its own. Padding at the end is harmless, as no token sees a later one."""
    width = max(len(ids) for ids, _ in inputs)
    padded = torch.tensor([ids + (0,) * (width - len(ids)) for ids, _ in inputs], device=device_of(model))
    output = _body(model)(**model_inputs(model, padded), use_cache=False)
    wanted = [row[list(positions)] for row, (_, positions) in zip(output[0], inputs, strict=True)]
    return _head(model, output, torch.cat(wanted))


def _run_in_trees(model: Any, inputs: Sequence[Input]) -> Iterator[torch.Tensor]:
    """Run the inputs as prefix trees, one tree in each row."""
    trees, device = _trees(inputs), device_of(model)
    width = max(len(tree.tokens) for tree in trees)
    # The mask below would override a sliding window, and some models keep a mask of a fixed size.
    if any(width > (getattr(model.config, key, None) or width) for key in _SPAN_SETTINGS):
        return _run_in_rows(model, inputs)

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
    wanted = [
        output[0][row, [path[p] for p in positions]]
        for (row, path), (_, positions) in zip(places, inputs, strict=True)
    ]
    return _head(model, output, torch.cat(wanted))


def plain(model: Any) -> Forward:
    """Make the plain forward function: the model's own pass, on one input at a time."""
    selective = "logits_to_keep" in inspect.signature(type(model).forward).parameters

    def forward(inputs: Sequence[Input]) -> Iterator[torch.Tensor]:
        for ids, positions in inputs:
            tokens, wanted = torch.tensor([ids], device=device_of(model)), torch.tensor(positions)
            if selective:
                yield model(**model_inputs(model, tokens), logits_to_keep=wanted).logits[0]
            else:
                yield model(**model_inputs(model, tokens)).logits[0, wanted]

    return forward


def choose(model: Any, probe: Sequence[Input]) -> ForwardPath:
    """Pick the fastest path for a causal LM that agrees with the plain pass on the inputs in `probe`."""
    trial = [(ids, positions[-_PROBED_POSITIONS:]) for ids, positions in probe]
    # Whatever the real inputs are, the check must cover two that share a prefix and then differ.
    ids, _ = probe[len(probe) // 2]
    middle = (len(ids) + 1) // 2
    trial.append((ids[:middle] + ids[::-1][: len(ids) - middle], [len(ids) - 1]))
    paths: dict[str, Forward] = {
        "shared-prefix": lambda inputs: _run_in_trees(model, inputs),
        "read-head": lambda inputs: _run_in_rows(model, inputs),
    }
    return first_agreeing(model, paths, plain(model), trial, _TOLERANCE)
