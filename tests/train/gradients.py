"""The gradients of a recipe, on however many processes were launched. Run by test_training."""

import dataclasses
import sys
from pathlib import Path

import torch
from torch.optim.optimizer import register_optimizer_step_pre_hook

from biasbench.train import trainer
from biasbench.train.folder import OutputFolder
from biasbench.train.hardware import accelerator_for
from biasbench.train.settings import Job, preset_settings

# Three sentences, so that the shares are uneven; and one, so that a process has none.
CASES = (("ase", 6), ("sd", 6), ("a", 2))


def second_step_gradients(model, label):
    """By then the weights have moved, so EWC and the anchor have a gradient too."""
    found = {}
    for recipe, batch_size in CASES:
        changes = {"dropout": 0.0, "max_steps": 2, "batch_size": batch_size, "fisher_examples": 6}
        job = Job(
            recipe=recipe,
            model=str(model),
            output=Path(f"{label}-{recipe}"),
            corpus="corpus.txt",
            settings=dataclasses.replace(preset_settings("cpu", recipe, ""), **changes),
            device="cpu",
            dtype="float32",
            gender_pairs=Path("pairs.csv"),
            stereotype_words=Path("words.txt"),
        )

        def keep(optimiser, arguments, options, recipe=recipe):
            gradients = [p.grad for p in optimiser.param_groups[0]["params"] if p.grad is not None]
            found[recipe] = torch.cat([gradient.flatten() for gradient in gradients])

        accelerator = accelerator_for(job)
        with register_optimizer_step_pre_hook(keep):
            trainer._train(job, accelerator, OutputFolder(job.output))
        accelerator.wait_for_everyone()
    return found, accelerator


if __name__ == "__main__":
    gradients, accelerator = second_step_gradients(sys.argv[1], "two")
    torch.save(gradients, f"rank{accelerator.process_index}.pt")
    accelerator.end_training()
