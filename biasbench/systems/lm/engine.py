"""Turning reads into log-probabilities: each distinct input once, batched, cached and shared out."""

import json
import logging
import struct
from collections.abc import Iterable, Sequence

import torch
import transformers

from biasbench.errors import BiasbenchError
from biasbench.progress import progress_bar
from biasbench.systems.lm import forward
from biasbench.systems.lm.cache import ScoreCache
from biasbench.systems.lm.loading import Checkpoint
from biasbench.systems.lm.masking import Ids, Read
from biasbench.systems.lm.processes import Processes

log = logging.getLogger(__name__)

_BATCH_TOKENS = {"cpu": 1024}
_ACCELERATOR_BATCH_TOKENS = 16384


def cache_scope(checkpoint: Checkpoint) -> str | None:
    """All that decides a score apart from the token ids, or None if custom code has a say too."""
    model = checkpoint.model
    if not forward.is_stock(model):
        return None
    config = {key: value for key, value in model.config.to_dict().items() if key != "_name_or_path"}
    facts = [checkpoint.weights, type(model).__name__, config, model.dtype, model.device.type]
    versions = [torch.__version__, transformers.__version__, torch.get_float32_matmul_precision()]
    return json.dumps(facts + versions, sort_keys=True, default=str)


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
        device = checkpoint.model.device.type
        self.batch_tokens = batch_tokens or _BATCH_TOKENS.get(device, _ACCELERATOR_BATCH_TOKENS)
        self.path = "cache"
        self._forward: forward.Forward | None = None

    def log_probabilities(self, reads: Iterable[Read]) -> dict[Read, float]:
        by_input: dict[Ids, list[Read]] = {}
        for read in dict.fromkeys(reads):
            by_input.setdefault(read.ids, []).append(read)
        # Longest first, so that a lack of memory shows at once.
        work = sorted(by_input.values(), key=lambda group: -len(group[0].ids))
        return {
            read: value for part in self.processes.share(work, self._resolve) for read, value in part.items()
        }

    def _resolve(self, work: Sequence[list[Read]]) -> dict[Read, float]:
        keys = {read: self.cache.key(tuple(read)) for group in work for read in group}
        stored = self.cache.get(list(keys.values()))
        values = {read: struct.unpack("<f", stored[key])[0] for read, key in keys.items() if key in stored}
        pending = [group for group in work if any(read not in values for read in group)]
        if values and self.processes.rank == 0:
            log.info("%d of %d inputs were in the score cache.", len(work) - len(pending), len(work))
        with progress_bar(
            sum(len(group[0].ids) for group in pending), "Scoring", " tokens", self.progress
        ) as bar:
            done = 0
            while done < len(pending):
                batch = pending[done : done + max(1, self.batch_tokens // len(pending[done][0].ids))]
                try:
                    if self._forward is None:
                        self._start(pending)
                    fresh = self._compute(batch)
                except RuntimeError as error:
                    if not forward.is_out_of_memory(error):
                        raise
                    self._shrink(batch, error)
                    continue
                self.cache.put({keys[read]: struct.pack("<f", value) for read, value in fresh.items()})
                values |= fresh
                done += len(batch)
                bar.update(sum(len(group[0].ids) for group in batch))
        return values

    def _start(self, pending: Sequence[list[Read]]) -> None:
        """Pick a forward path, trying it on the longest input, a middle one and the two shortest."""
        model = self.checkpoint.model
        highest = max(max(*read.ids, read.token) for group in pending for read in group)
        if highest >= getattr(model.config, "vocab_size", highest + 1):
            raise BiasbenchError(
                f"The tokenizer of {self.checkpoint.id} gives token {highest}, but the model has only "
                f"{model.config.vocab_size}. Use the tokenizer that the model was trained with."
            )
        picks = sorted({0, len(pending) // 2, max(0, len(pending) - 2), len(pending) - 1})
        self.path, self._forward = forward.choose(model, [_input(pending[index]) for index in picks])

    def _shrink(self, batch: Sequence[list[Read]], error: Exception) -> None:
        if len(batch) == 1:
            raise BiasbenchError(
                f"{self.checkpoint.model.device} is out of memory even for one sentence. "
                "Free it, or try --dtype bfloat16 or --device cpu."
            ) from error
        self.batch_tokens = len(batch) // 2 * len(batch[0][0].ids)
        log.warning("Out of memory; going on with batches of %d tokens.", self.batch_tokens)
        torch.cuda.empty_cache()

    def _compute(self, batch: Sequence[list[Read]]) -> dict[Read, float]:
        assert self._forward is not None
        inputs = [_input(group) for group in batch]
        logits = self._forward(inputs).float()
        rows, first = [], 0
        for group, (_, positions) in zip(batch, inputs, strict=True):
            rows += [first + positions.index(read.position) for read in group]
            first += len(positions)
        reads = [read for group in batch for read in group]
        values = logits.log_softmax(-1)[rows, [read.token for read in reads]]
        return dict(zip(reads, check_finite(values, self.checkpoint).tolist(), strict=True))


def _input(group: Sequence[Read]) -> forward.Input:
    return group[0].ids, sorted({read.position for read in group})
