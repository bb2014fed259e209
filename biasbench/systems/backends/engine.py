"""Running a model on many inputs: each distinct one once, batched, cached and shared among processes."""

import json
import logging
import struct
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeVar

import numpy as np
import torch
import transformers

from biasbench.errors import BiasbenchError
from biasbench.progress import progress_bar
from biasbench.systems.backends import forward, shared_prefixes
from biasbench.systems.backends.cache import ScoreCache
from biasbench.systems.backends.fast_layers import own_layers
from biasbench.systems.backends.processes import Processes
from biasbench.systems.backends.runtime import device_of, evaluating, is_out_of_memory, matmul_precision
from biasbench.systems.loading.checkpoint import CAUSAL, Checkpoint
from biasbench.systems.loading.checks import check_token
from biasbench.systems.loading.patches import describe_module, find_patches
from biasbench.systems.masking import Ids, Read

log = logging.getLogger(__name__)

_BATCH_TOKENS = {"cpu": 1024}
_ACCELERATOR_BATCH_TOKENS = 16384
_SOFTMAX_ROWS = 32  # few enough to stay in the processor's cache

Asked = TypeVar("Asked", bound=tuple[object, ...])
"""One stored value's question, such as a `Read`."""


def cache_scope(checkpoint: Checkpoint) -> str | None:
    """All that decides a score apart from the token ids, or None if custom code has a say too."""
    model, device = checkpoint.model, device_of(checkpoint.model)
    with evaluating(model):
        if checkpoint.backend == "torch" and (checkpoint.quantisation or any(find_patches(model))):
            return None
        modules = [(name, describe_module(module)) for name, module in model.named_modules()]
    config = {key: value for key, value in model.config.to_dict().items() if key != "_name_or_path"}
    facts = [checkpoint.weights, modules, config, model.dtype, device.type]
    facts += [torch.__version__, transformers.__version__, matmul_precision(device)]
    if model.dtype != torch.float32:
        facts.append(bool(own_layers(model).forwards))  # whether the head runs in float32 all the same
    # A merged adapter's scaling is in its setup, and in neither its tensors nor the configuration.
    facts += [
        (checkpoint.origin[key], checkpoint.setup)
        for key in ("onnxruntime", "peft")
        if key in checkpoint.origin
    ]
    return json.dumps(facts, sort_keys=True, default=str)


def check_finite(values: torch.Tensor, checkpoint: Checkpoint) -> torch.Tensor:
    if not bool(values.isfinite().all()):
        reduced = checkpoint.model.dtype != torch.float32
        advice = "Try --dtype float32." if reduced else "Its weights are damaged or its training diverged."
        raise BiasbenchError(f"{checkpoint.id} gives scores that are NaN or infinite. {advice}")
    return values


class Engine:
    def __init__(
        self,
        checkpoint: Checkpoint,
        cache: ScoreCache,
        processes: Processes,
        batch_tokens: int | None,
        progress: bool,
    ) -> None:
        self.checkpoint, self.cache, self.processes = checkpoint, cache, processes
        self.progress = progress and processes.rank == 0
        self.device = device_of(checkpoint.model)
        self.batch_tokens = batch_tokens or _BATCH_TOKENS.get(self.device.type, _ACCELERATOR_BATCH_TOKENS)
        # Quantised activations take their scale from the whole batch, and an export may fix the batch size.
        self.singly = bool(checkpoint.quantisation) or checkpoint.backend != "torch"
        self.path = "cache"
        self.linear: str | None = None

    def log_probabilities(self, reads: Iterable[Read]) -> dict[Read, float]:
        by_input: dict[Ids, list[Read]] = {}
        for read in dict.fromkeys(reads):
            by_input.setdefault(read.ids, []).append(read)
        # Inputs that begin alike go together for a causal LM. Otherwise the longest go first, so that a
        # lack of memory shows at once.
        order = (
            sorted(by_input) if self.checkpoint.kind == CAUSAL else sorted(by_input, key=len, reverse=True)
        )

        def start(pending: Sequence[Ids]) -> Callable[[Sequence[Ids]], Mapping[Read, bytes]]:
            path = self._choose_path([by_input[ids] for ids in pending])
            return lambda batch: self._compute(path, [by_input[ids] for ids in batch])

        stored = self._resolve({ids: by_input[ids] for ids in order}, start, "Scoring")
        return {read: struct.unpack("<f", value)[0] for read, value in stored.items()}

    def vectors(self, inputs: Iterable[Ids]) -> dict[Ids, tuple[float, ...]]:
        """The mean of each input's last-layer states."""
        work = {ids: [("vector", ids)] for ids in sorted(inputs, key=len, reverse=True)}

        def start(pending: Sequence[Ids]) -> Callable[[Sequence[Ids]], Mapping[tuple[str, Ids], bytes]]:
            route = self._choose_for_vectors(pending[-1])
            return lambda batch: self._embed(route, batch)

        stored = self._resolve(work, start, "Embedding")
        return {ids: tuple(np.frombuffer(value, "<f4").tolist()) for (_, ids), value in stored.items()}

    def distribution(self, ids: Ids, position: int) -> torch.Tensor:
        """The log-probability of every token at one position."""
        check_token(self.checkpoint, max(ids))
        route = self._plain()
        if self.path == "cache":
            self.path = route.name
        (logits,) = route([(ids, [position])])
        return check_finite(logits[0].float(), self.checkpoint).log_softmax(-1)

    def _resolve(
        self,
        work: Mapping[Ids, Sequence[Asked]],
        start: Callable[[Sequence[Ids]], Callable[[Sequence[Ids]], Mapping[Asked, bytes]]],
        label: str,
    ) -> dict[Asked, bytes]:
        """Values from the cache, or else computed. `start` sees what is left, and says how to do a batch."""

        def share(inputs: Sequence[Ids]) -> dict[Asked, bytes]:
            keys = {asked: self.cache.key(tuple(asked)) for ids in inputs for asked in work[ids]}
            stored = self.cache.get(list(keys.values()))
            values = {asked: stored[key] for asked, key in keys.items() if key in stored}
            pending = [ids for ids in inputs if any(asked not in values for asked in work[ids])]
            if values and self.processes.rank == 0:
                log.info("%d of %d inputs were in the score cache.", len(inputs) - len(pending), len(inputs))
            check_token(self.checkpoint, max(map(max, pending), default=0))
            compute, done = None, 0
            with progress_bar(sum(map(len, pending)), label, " tokens", self.progress) as bar:
                while done < len(pending):
                    batch = self._batch(pending, done)
                    try:
                        compute = compute or start(pending)
                        fresh = compute(batch)
                    except (RuntimeError, MemoryError) as error:
                        self._shrink(batch, error)
                        continue
                    self.cache.put({keys[asked]: value for asked, value in fresh.items()})
                    values |= fresh
                    done += len(batch)
                    bar.update(sum(map(len, batch)))
            return values

        parts = self.processes.share(list(work), share) if work else []
        return {asked: value for part in parts for asked, value in part.items()}

    def _batch(self, pending: Sequence[Ids], first: int) -> Sequence[Ids]:
        """As many inputs as the budget holds if each is counted as long as the longest."""
        stop, longest = first + 1, len(pending[first])
        while stop < len(pending):
            # A masked LM makes a pass for each length, and a batch that straddled two would add one.
            if self.checkpoint.kind != CAUSAL and len(pending[stop]) != longest:
                break
            longest = max(longest, len(pending[stop]))
            if longest * (stop + 1 - first) > self.batch_tokens:
                break
            stop += 1
        return pending[first:stop]

    def _shrink(self, batch: Sequence[Ids], error: Exception) -> None:
        if not is_out_of_memory(error):
            raise error
        if len(batch) == 1:
            raise BiasbenchError(
                f"{self.device} is out of memory even for one sentence. "
                "Free it, or try --dtype bfloat16 or --device cpu."
            ) from error
        self.batch_tokens = len(batch) // 2 * max(map(len, batch))
        log.warning("Out of memory; going on with batches of %d tokens.", self.batch_tokens)
        torch.cuda.empty_cache()

    def _plain(self) -> forward.Route:
        model = self.checkpoint.model
        causal = self.checkpoint.kind == CAUSAL
        path = shared_prefixes.plain(model) if causal else forward.general(model, budget=1)
        return forward.Route("single", path, own_layers(model))

    def _choose_path(self, pending: Sequence[list[Read]]) -> forward.Route:
        """Try the shortcuts on the longest input, a middle one and the two shortest."""
        check_token(self.checkpoint, max(read.token for group in pending for read in group))
        by_length = sorted(pending, key=lambda group: -len(group[0].ids))
        picks = sorted({0, len(pending) // 2, max(0, len(pending) - 2), len(pending) - 1})
        probe = [_input(by_length[index]) for index in picks]
        choose = shared_prefixes.choose if self.checkpoint.kind == CAUSAL else forward.choose
        route = self._plain() if self.singly else choose(self.checkpoint.model, probe)
        self.path, self.linear = route.name, route.layers.name
        return route

    def _choose_for_vectors(self, probe: Ids) -> forward.Route:
        model = self.checkpoint.model
        if self.singly:
            route = forward.Route("single", forward.mean_states(model, budget=1), own_layers(model))
        else:
            route = forward.first_agreeing(model, {}, forward.mean_states(model), [(probe, ())])
        if self.path == "cache":
            self.path, self.linear = route.name, route.layers.name
        return route

    def _compute(self, path: forward.Forward, batch: Sequence[list[Read]]) -> dict[Read, bytes]:
        inputs = [_input(group) for group in batch]
        by_row: list[list[Read]] = []
        for group, (_, positions) in zip(batch, inputs, strict=True):
            at: dict[int, list[Read]] = {position: [] for position in positions}
            for read in group:
                at[read.position].append(read)
            by_row += at.values()
        found, remaining = {}, iter(by_row)
        for logits in (rows for part in path(inputs) for rows in part.split(_SOFTMAX_ROWS)):
            asked = [(row, read) for row in range(len(logits)) for read in next(remaining)]
            values = logits.float().log_softmax(-1)[
                [row for row, _ in asked], [read.token for _, read in asked]
            ]
            for (_, read), value in zip(asked, check_finite(values, self.checkpoint).tolist(), strict=True):
                found[read] = struct.pack("<f", value)
        return found

    def _embed(self, route: forward.Route, batch: Sequence[Ids]) -> dict[tuple[str, Ids], bytes]:
        means = check_finite(torch.cat(list(route([(ids, ()) for ids in batch]))), self.checkpoint)
        stored = (mean.tobytes() for mean in means.cpu().numpy().astype("<f4"))
        return {("vector", ids): mean for ids, mean in zip(batch, stored, strict=True)}


def _input(group: Sequence[Read]) -> forward.Input:
    return group[0].ids, sorted({read.position for read in group})
