"""The training loop, which minimises whichever losses a recipe gives it, and can resume after a crash."""

import contextlib
import logging
import math
import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import torch

from biasbench.errors import BiasbenchError
from biasbench.progress import progress_bar
from biasbench.train.batches import epoch_batches
from biasbench.train.dropout import dropout_rate
from biasbench.train.losses import Loss, Step, targets
from biasbench.train.recipe import TrainingRun

log = logging.getLogger(__name__)

_RETRY = "To try a lower --learning-rate, give a new --output."


@dataclass
class History:
    """What a run has done so far. The field names are keys of the saved state, so they must not change.

    Attributes:
        steps: The number of each step, with the value of each loss.
        accuracies: The validation accuracy on masked pronouns after each epoch, in percent.
    """

    steps: list[dict[str, float]] = field(default_factory=list)
    accuracies: list[float] = field(default_factory=list)


@dataclass
class Loop:
    """Trains a run's model with Adam and a linearly decaying learning rate.

    Attributes:
        run: The run, which gives the model, the settings and the validation sentences.
        losses: The losses to add up, by the names that they get in the training log.
        choose_epoch: Takes the validation accuracies so far, and returns the epoch whose weights to keep,
            counting from 1. Only one epoch's weights are stored, so it must return either the latest epoch
            or the one that it chose before. By default the last epoch is kept. With None the last step is
            kept and no accuracy is measured, which suits a recipe that does not predict masked pronouns.
        batched_model: Takes a list of inputs for each loss, and returns a tensor of outputs for each. By
            default it is `run.batched_model`.
    """

    run: TrainingRun
    losses: Mapping[str, Loss]
    choose_epoch: Callable[[Sequence[float]], int] | None = len
    batched_model: torch.nn.Module | None = None

    def __post_init__(self) -> None:
        self.job, self.accelerator, self.model = self.run.job, self.run.accelerator, self.run.checkpoint.model
        fused = self.accelerator.device.type in {"cuda", "cpu"}
        optimiser = torch.optim.Adam(self.model.parameters(), self.job.settings.learning_rate, fused=fused)
        batched = self.batched_model or self.run.batched_model
        self.wrapped, self.optimiser = self.accelerator.prepare(batched, optimiser)
        self.history = History()

    def train(self, groups: Sequence[Sequence[Any]]) -> dict[str, Any]:
        """Train, starting from the state in the output folder if there is one.

        Afterwards, the first process's model has the weights of the chosen epoch.

        Args:
            groups: The training examples, as masked sentences or as strings. Usually `run.train_groups`.

        Returns:
            The manifest's entries `steps`, `validation_accuracy` and `best_epoch`.

        Raises:
            BiasbenchError: Training diverged, or its state cannot be saved or loaded.
        """
        settings, main = self.job.settings, self.accelerator.is_main_process
        epochs = [
            epoch_batches(groups, settings.batch_size, f"{self.job.seed} {e}") for e in range(settings.epochs)
        ]
        schedule = [batch for epoch in epochs for batch in epoch][: settings.max_steps]
        if main and len(schedule) < (settings.max_steps or 0):
            log.warning(
                "The corpus is so small that its epochs end after %d steps, and not %d. To train for longer, "
                "give more text or a higher --epochs.",
                len(schedule),
                settings.max_steps,
            )
        self._restore()
        done = len(self.history.steps)
        with (
            dropout_rate(self.model, settings.dropout),
            progress_bar(len(schedule), "Training", " steps", main, initial=done) as bar,
        ):
            for step, batch in enumerate(schedule[done:], done + 1):
                values = self._step(batch, step, self._learning_rate(step, len(schedule)))
                self.history.steps.append({"step": step, **values})
                bar.set_postfix({name: f"{value:.3f}" for name, value in values.items()}, refresh=False)
                bar.update()
                epoch_ends = step % len(epochs[0]) == 0 or step == len(schedule)
                if epoch_ends and self.choose_epoch:
                    bar.clear()
                    self._end_epoch()
                if main and (epoch_ends or step % self.job.checkpoint_every == 0):
                    self._save()
        chosen = self._chosen_epoch()
        if main:
            if chosen:
                self.model.load_state_dict(self.run.folder.load(f"epoch-{chosen}"))
            self.run.folder.write_log(self.history.steps)
        return {
            "steps": len(self.history.steps),
            "validation_accuracy": self.history.accuracies,
            "best_epoch": chosen,
        }

    def _chosen_epoch(self) -> int | None:
        return self.choose_epoch(self.history.accuracies) if self.choose_epoch else None

    def _learning_rate(self, step: int, steps: int) -> float:
        """Return the rate for a step. It rises linearly during the warm-up, and decays linearly to 0."""
        warmup = min(self.job.settings.warmup_steps, steps // 10)
        return self.job.settings.learning_rate * min(step / (warmup + 1), 1) * (1 - (step - 1) / steps)

    def _any_inputs(self, step: Step) -> Sequence[Any]:
        alone = Step(step.batch[:1], step.seed)
        return next(filter(None, (loss.inputs(alone) for loss in self.losses.values())), step.batch[0])

    def _backward(self, step: Step) -> dict[str, float]:
        """Give every process the gradient of the whole batch, and return the value of each loss."""
        requested = {name: inputs for name, loss in self.losses.items() if (inputs := loss.inputs(step))}
        # A process that has no inputs must still run the model, or the others would wait for it for ever.
        outputs = self.wrapped.train()(list(requested.values()) or [self._any_inputs(step)])
        shares = dict.fromkeys(self.losses, 0 * outputs[0][0, 0])
        for (name, inputs), logits in zip(requested.items(), outputs, strict=False):
            shares[name] = self.losses[name].compute(step, inputs, logits)
        stacked = torch.stack(list(shares.values()))
        # Accelerate averages the processes' gradients, so this factor turns their mean into their sum.
        self.accelerator.backward(stacked.sum() * step.processes)
        self.accelerator.unscale_gradients(self.optimiser)
        totals = self.accelerator.reduce(stacked.detach(), "sum").tolist()
        return {
            name: total + loss.add_gradient()
            for (name, loss), total in zip(self.losses.items(), totals, strict=True)
        }

    def _step(self, batch: Sequence[Sequence[Any]], number: int, rate: float) -> dict[str, float]:
        rank, seed = self.accelerator.process_index, f"{self.job.seed} {number}"
        # Each step has its own seed, so that dropout does not depend on where a run was resumed.
        torch.manual_seed(random.Random(f"{seed} {rank}").getrandbits(63))
        values = self._backward(Step(batch, seed, rank, self.accelerator.num_processes))
        if broken := [name for name, value in values.items() if not math.isfinite(value)]:
            raise BiasbenchError(
                f"The {broken[0]} loss is NaN or infinite at step {number}, so training stopped and that "
                f"step was not saved. Check the starting weights. {_RETRY}"
            )
        if max_norm := self.job.settings.max_gradient_norm:
            torch.nn.utils.clip_grad_norm_(self.model.parameters(), max_norm)
        for group in self.optimiser.param_groups:
            group["lr"] = rate
        with contextlib.ExitStack() as hooks:
            for loss in self.losses.values():
                hooks.enter_context(loss.around_update())
            self.optimiser.step()
        self.optimiser.zero_grad()
        return values

    def _validation_accuracy(self) -> float:
        """Return the percentage of masks at which the likeliest of all tokens is the right pronoun."""
        self.model.eval()
        batches = epoch_batches(self.run.validation_groups, self.job.settings.batch_size, "validation")
        counts = torch.zeros(3, device=self.accelerator.device)
        with torch.no_grad():
            for batch in batches[self.accelerator.process_index :: self.accelerator.num_processes]:
                examples = [example for group in batch for example in group]
                (logits,) = self.run.batched_model([examples])
                counts[0] += (logits.argmax(-1) == targets(examples, logits.device)).sum()
                counts[1] += len(logits)
                counts[2] += logits.isnan().any()
        right, total, broken = self.accelerator.reduce(counts, "sum").tolist()
        if broken:
            raise BiasbenchError(f"The model gives NaN on the validation sentences. {_RETRY}")
        return round(100 * right / total, 3)

    def _end_epoch(self) -> None:
        self.history.accuracies.append(self._validation_accuracy())
        epoch = len(self.history.accuracies)
        if self.accelerator.is_main_process:
            log.info("Epoch %d: validation pronoun accuracy %.2f%%.", epoch, self.history.accuracies[-1])
            if epoch == self._chosen_epoch():
                self.run.folder.save(f"epoch-{epoch}", self.model.state_dict())

    def _save(self) -> None:
        scaler = self.accelerator.scaler
        # Under LoRA nearly all the weights are frozen, and a resumed run has those already.
        frozen = {name for name, p in self.model.named_parameters() if not p.requires_grad}
        state = {
            "history": asdict(self.history),
            "model": {name: value for name, value in self.model.state_dict().items() if name not in frozen},
            "optimiser": self.optimiser.state_dict(),
            "scaler": scaler.state_dict() if scaler else None,
        }
        self.run.folder.save("state", state)
        self.run.folder.keep_only_epoch(self._chosen_epoch())
        self.run.folder.write_log(self.history.steps)

    def _restore(self) -> None:
        if state := self.run.folder.load("state"):
            self.history = History(**state["history"])
            self.model.load_state_dict(self.model.state_dict() | state["model"])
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
