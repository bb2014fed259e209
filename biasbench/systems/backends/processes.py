"""Sharing work among the processes that `accelerate launch` or `torchrun` started."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import TypeVar

import torch

from biasbench.errors import BiasbenchError, brief

Work = TypeVar("Work")
Outcome = TypeVar("Outcome")

# A process whose share was all cached waits here for the whole of the others' work.
_PATIENCE = timedelta(hours=24)


@dataclass(frozen=True)
class Processes:
    rank: int = 0
    size: int = 1

    def share(self, work: Sequence[Work], do: Callable[[Sequence[Work]], Outcome]) -> list[Outcome]:
        """Give each process every n-th piece, and every process all the outcomes or the first failure."""
        if self.size == 1:
            return [do(work)]
        mine: tuple[Outcome | None, str | None]
        try:
            mine = do(work[self.rank :: self.size]), None
        except BiasbenchError as error:
            mine = None, str(error)
        gathered = self.gather(mine)
        if failures := [failure for _, failure in gathered if failure]:
            raise BiasbenchError(failures[0])
        return [outcome for outcome, _ in gathered if outcome is not None]

    def gather(self, mine: Outcome) -> list[Outcome]:
        everyone = [mine] * self.size
        if self.size > 1:
            torch.distributed.all_gather_object(everyone, mine)
        return everyone


def join(device: str | None) -> tuple[Processes, str | None]:
    """Meet the other processes, and pick this one's device. Only scores travel, so gloo is enough."""
    try:
        if not torch.distributed.is_initialized():
            torch.distributed.init_process_group("gloo", timeout=_PATIENCE)
    except (RuntimeError, ValueError) as error:
        raise BiasbenchError(
            f"WORLD_SIZE asks for several processes, but they could not meet ({brief(error)}). "
            "Start them with `accelerate launch`, or unset WORLD_SIZE."
        ) from error
    if device in {None, "auto", "cuda"} and torch.cuda.is_available():
        device = f"cuda:{int(os.environ.get('LOCAL_RANK', '0')) % torch.cuda.device_count()}"
    return Processes(torch.distributed.get_rank(), torch.distributed.get_world_size()), device
