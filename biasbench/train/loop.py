"""The one training loop. A recipe only decides which data and loss terms it gets."""

import contextlib
import logging
import math
import random
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import torch

from biasbench.errors import BiasbenchError
from biasbench.progress import progress_bar
from biasbench.train.batches import epoch_batches
from biasbench.train.folder import OutputFolder
from biasbench.train.reader import Reader
from biasbench.train.settings import RECIPES, Job
from biasbench.train.terms import Group, Step, Term, targets

log = logging.getLogger(__name__)

_RETRY = "To try a lower --learning-rate, give a new --output."


@dataclass
class History:
    steps: list[dict[str, float]] = field(default_factory=list)
    accuracies: list[float] = field(default_factory=list)
    """Validation pronoun accuracy after each epoch, in percent."""


@dataclass
class Loop:
    job: Job
    accelerator: Any
    reader: Reader
    folder: OutputFolder
    terms: Mapping[str, Term]

    def __post_init__(self) -> None:
        self.model = self.reader.model
        for module in self.model.modules():
            if isinstance(module, torch.nn.Dropout):
                module.p = self.job.settings.dropout
        fused = self.accelerator.device.type in {"cuda", "cpu"}
        optimiser = torch.optim.Adam(self.model.parameters(), self.job.settings.learning_rate, fused=fused)
        self.wrapped, self.optimiser = self.accelerator.prepare(self.reader, optimiser)
        self.history = History()

    @property
    def kept_epoch(self) -> int:
        """The most accurate so far, and of equals the latest, whose penalties have had longest to act.

        Distillation keeps its last: it aims at even odds, which accuracy does not reward.
        """
        accuracies = self.history.accuracies
        if not RECIPES[self.job.recipe].published:
            return len(accuracies)
        return max(range(len(accuracies), 0, -1), key=lambda epoch: accuracies[epoch - 1], default=0)

    def run(self, train: Sequence[Group], validation: Sequence[Group]) -> History:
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
                losses = self._step(batch, step, self._rate(step, len(schedule)))
                self.history.steps.append({"step": step, **losses})
                bar.set_postfix({name: f"{value:.3f}" for name, value in losses.items()}, refresh=False)
                bar.update()
                if epoch_ends := step % len(epochs[0]) == 0 or step == len(schedule):
                    bar.clear()
                    self._end_epoch(validation)
                if main and (epoch_ends or step % self.job.checkpoint_every == 0):
                    self._save()
        if main:
            self.model.load_state_dict(self.folder.load(f"epoch-{self.kept_epoch}"))
        return self.history

    def _rate(self, step: int, steps: int) -> float:
        """A linear rise over the warm-up, and a linear fall to the end."""
        warmup = min(self.job.settings.warmup_steps, steps // 10)
        return self.job.settings.learning_rate * min(step / (warmup + 1), 1) * (1 - (step - 1) / steps)

    def _backward(self, step: Step) -> dict[str, float]:
        """Leave the whole batch's gradient on every process, and return each term's value."""
        asked = {name: inputs for name, term in self.terms.items() if (inputs := term.inputs(step))}
        # A process with no share must still make a pass, or the others would wait for it.
        outputs = self.wrapped.train()(list(asked.values()) or [step.batch[0]])
        shares = dict.fromkeys(self.terms, 0 * outputs[0][0, 0])
        for (name, inputs), logits in zip(asked.items(), outputs, strict=False):
            shares[name] = self.terms[name].loss(step, inputs, logits)
        losses = torch.stack(list(shares.values()))
        self.accelerator.backward(losses.sum() * step.processes)  # the processes' gradients are averaged
        self.accelerator.unscale_gradients(self.optimiser)
        totals = self.accelerator.reduce(losses.detach(), "sum").tolist()
        return {
            name: total + term.add_gradient()
            for (name, term), total in zip(self.terms.items(), totals, strict=True)
        }

    def _step(self, batch: Sequence[Group], number: int, rate: float) -> dict[str, float]:
        rank, seed = self.accelerator.process_index, f"{self.job.seed} {number}"
        # Seeding each step makes dropout independent of where a run was resumed.
        torch.manual_seed(random.Random(f"{seed} {rank}").getrandbits(63))
        losses = self._backward(Step(batch, seed, rank, self.accelerator.num_processes))
        if broken := [name for name, value in losses.items() if not math.isfinite(value)]:
            raise BiasbenchError(
                f"The {broken[0]} loss is NaN or infinite at step {number}, so training stopped and that "
                f"step was not saved. Check the starting weights. {_RETRY}"
            )
        if largest := self.job.settings.max_gradient_norm:
            torch.nn.utils.clip_grad_norm_(self.model.parameters(), largest)
        for group in self.optimiser.param_groups:
            group["lr"] = rate
        with contextlib.ExitStack() as hooks:
            for term in self.terms.values():
                hooks.enter_context(term.stepping())
            self.optimiser.step()
        self.optimiser.zero_grad()
        return losses

    def _accuracy(self, groups: Sequence[Group]) -> float:
        """How often the likeliest token of the whole vocabulary is the masked pronoun."""
        self.model.eval()
        batches = epoch_batches(groups, self.job.settings.batch_size, "validation")
        counts = torch.zeros(3, device=self.accelerator.device)
        with torch.no_grad():
            for batch in batches[self.accelerator.process_index :: self.accelerator.num_processes]:
                examples = [example for group in batch for example in group]
                (logits,) = self.reader([examples])
                counts[0] += (logits.argmax(-1) == targets(examples, logits.device)).sum()
                counts[1] += len(logits)
                counts[2] += logits.isnan().any()
        right, total, broken = self.accelerator.reduce(counts, "sum").tolist()
        if broken:
            raise BiasbenchError(f"The model now gives NaN. {_RETRY}")
        return round(100 * right / total, 3)

    def _end_epoch(self, validation: Sequence[Group]) -> None:
        self.history.accuracies.append(self._accuracy(validation))
        epoch = len(self.history.accuracies)
        if self.accelerator.is_main_process:
            log.info("Epoch %d: validation pronoun accuracy %.2f%%.", epoch, self.history.accuracies[-1])
            if epoch == self.kept_epoch:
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
        self.folder.keep_only_epoch(self.kept_epoch)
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
