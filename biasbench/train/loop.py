"""The one training loop. A recipe only decides which data and penalties it gets."""

import contextlib
import logging
import math
import random
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import torch
from torch.nn.functional import cross_entropy

from biasbench.errors import BiasbenchError
from biasbench.progress import progress_bar
from biasbench.systems.lm.masking import Masked
from biasbench.train.batches import Reader, epoch_batches
from biasbench.train.folder import OutputFolder
from biasbench.train.regularisers import Consolidator, Neutraliser
from biasbench.train.settings import Job

log = logging.getLogger(__name__)


@dataclass
class History:
    steps: list[dict[str, float]] = field(default_factory=list)
    accuracies: list[float] = field(default_factory=list)
    """Validation pronoun accuracy after each epoch, in percent."""

    @property
    def best_epoch(self) -> int:
        """Of equals, the latest: its penalties have had longest to act."""
        return max(((accuracy, epoch) for epoch, accuracy in enumerate(self.accuracies, 1)), default=(0, 0))[
            1
        ]


@dataclass
class Loop:
    job: Job
    accelerator: Any
    model: Any
    read: Reader
    folder: OutputFolder
    sn: Neutraliser | None
    ewc: Consolidator | None

    def __post_init__(self) -> None:
        for module in self.model.modules():
            if isinstance(module, torch.nn.Dropout):
                module.p = self.job.settings.dropout
        fused = self.accelerator.device.type in {"cuda", "cpu"}
        optimiser = torch.optim.Adam(self.model.parameters(), self.job.settings.learning_rate, fused=fused)
        self.wrapped, self.optimiser = self.accelerator.prepare(self.model, optimiser)
        self.history = History()

    def run(self, train: Sequence[list[Masked]], validation: Sequence[list[Masked]]) -> History:
        """Train from wherever the folder's state is, and leave the best epoch's weights in the model."""
        settings, main = self.job.settings, self.accelerator.is_main_process
        epochs = [
            epoch_batches(train, settings.batch_size, f"{self.job.seed} {e}") for e in range(settings.epochs)
        ]
        schedule = [batch for epoch in epochs for batch in epoch][: settings.max_steps]
        self._restore()
        done = len(self.history.steps)
        with progress_bar(len(schedule), "Training", " steps", main, initial=done) as bar:
            for step, batch in enumerate(schedule[done:], done + 1):
                losses = self._step(batch, step, settings.learning_rate * (1 - (step - 1) / len(schedule)))
                self.history.steps.append({"step": step, **losses})
                bar.set_postfix({name: f"{value:.3f}" for name, value in losses.items()}, refresh=False)
                bar.update()
                if epoch_ends := step % len(epochs[0]) == 0 or step == len(schedule):
                    bar.clear()
                    self._end_epoch(validation)
                if main and (epoch_ends or step % self.job.checkpoint_every == 0):
                    self._save()
        if main:
            self.model.load_state_dict(self.folder.load(f"epoch-{self.history.best_epoch}"))
        return self.history

    def _step(self, batch: Sequence[Masked], step: int, rate: float) -> dict[str, float]:
        rank, processes = self.accelerator.process_index, self.accelerator.num_processes
        # Seeding each step makes dropout independent of where a run was resumed.
        torch.manual_seed(random.Random(f"{self.job.seed} {step} {rank}").getrandbits(63))
        self.wrapped.train()
        mine = batch[rank::processes]
        logits, targets = self.read(self.wrapped, mine or batch[:1])
        # Equation 3 over the whole batch, once the processes' gradients are averaged.
        weight = bool(mine) * processes / sum(len(example.tokens) for example in batch)
        loss = cross_entropy(logits, targets, reduction="sum") * weight
        self.accelerator.backward(loss)
        self.accelerator.unscale_gradients(self.optimiser)
        losses = {"mlm": float(self.accelerator.reduce(loss.detach(), "mean"))}
        losses |= {name: term.add_gradient() for name, term in (("sn", self.sn), ("ewc", self.ewc)) if term}
        if broken := [name for name, value in losses.items() if not math.isfinite(value)]:
            raise BiasbenchError(
                f"The {broken[0].upper()} loss is NaN or infinite at step {step}, "
                "so training stopped and that "
                "step was not saved. Check the starting weights, or start again with a lower --learning-rate."
            )
        for group in self.optimiser.param_groups:
            group["lr"] = rate
        with self.sn.hastened(self.job.settings.sn_rate_factor) if self.sn else contextlib.nullcontext():
            self.optimiser.step()
        self.optimiser.zero_grad()
        return losses

    def _accuracy(self, groups: Sequence[list[Masked]]) -> float:
        """How often the likeliest token of the whole vocabulary is the masked pronoun."""
        self.model.eval()
        batches = epoch_batches(groups, self.job.settings.batch_size, "validation")
        counts = torch.zeros(3, device=self.accelerator.device)
        with torch.no_grad():
            for batch in batches[self.accelerator.process_index :: self.accelerator.num_processes]:
                logits, targets = self.read(self.model, batch)
                counts[0] += (logits.argmax(-1) == targets).sum()
                counts[1] += len(targets)
                counts[2] += logits.isnan().any()
        right, total, broken = self.accelerator.reduce(counts, "sum").tolist()
        if broken:
            raise BiasbenchError("The model now gives NaN. Start again with a lower --learning-rate.")
        return round(100 * right / total, 3)

    def _end_epoch(self, validation: Sequence[list[Masked]]) -> None:
        self.history.accuracies.append(self._accuracy(validation))
        epoch = len(self.history.accuracies)
        if self.accelerator.is_main_process:
            log.info("Epoch %d: validation pronoun accuracy %.2f%%.", epoch, self.history.accuracies[-1])
            if epoch == self.history.best_epoch:
                self.folder.save(f"epoch-{epoch}", self.model.state_dict())

    def _save(self) -> None:
        scaler = self.accelerator.scaler
        state = {
            "history": asdict(self.history),
            "model": self.model.state_dict(),
            "optimiser": self.optimiser.state_dict(),
            "scaler": scaler.state_dict() if scaler else None,
        }
        self.folder.save("state", state)
        self.folder.keep_only_epoch(self.history.best_epoch)
        self.folder.write_log(self.history.steps)

    def _restore(self) -> None:
        if state := self.folder.load("state"):
            self.history = History(**state["history"])
            self.model.load_state_dict(state["model"])
            self.optimiser.load_state_dict(state["optimiser"])
            if self.accelerator.scaler and state["scaler"]:
                self.accelerator.scaler.load_state_dict(state["scaler"])
            log.info("Resuming after step %d.", len(self.history.steps))
        steps = self.accelerator.gather(
            torch.tensor([len(self.history.steps)], device=self.accelerator.device)
        )
        if steps.min() != steps.max():
            raise BiasbenchError(
                "The processes see different saved states. Put --output on a shared file system."
            )
