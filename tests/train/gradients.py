"""The gradients of a recipe, on however many processes were launched. Run by test_training."""

import dataclasses
import sys
from pathlib import Path

import torch
from torch.optim.optimizer import register_optimizer_step_pre_hook

from biasbench.train import trainer
from biasbench.train.folder import OutputFolder
from biasbench.train.hardware import make_accelerator
from tests.train.jobs import cpu_job

# Recipes with batch sizes. Three groups give two processes uneven shares, and one leaves a process with none.
CASES = (("ase", 6), ("sd", 6), ("a", 2))


def second_step_gradients(model, label):
    """By the second step the weights have changed, so EWC and the anchor loss have a gradient too."""
    found = {}
    for recipe, batch_size in CASES:
        changes = {"dropout": 0.0, "max_steps": 2, "batch_size": batch_size, "fisher_examples": 6}
        job = dataclasses.replace(
            cpu_job(recipe, "corpus.txt", **changes),
            model=str(model),
            output=Path(f"{label}-{recipe}"),
            gender_pairs=Path("pairs.csv"),
            stereotype_words=Path("words.txt"),
        )

        def keep(optimiser, arguments, options, recipe=recipe):
            gradients = [p.grad for p in optimiser.param_groups[0]["params"] if p.grad is not None]
            found[recipe] = torch.cat([gradient.flatten() for gradient in gradients])

        accelerator = make_accelerator("cpu", "float32")
        with register_optimizer_step_pre_hook(keep):
            trainer._train(job, accelerator, OutputFolder(job.output))
        accelerator.wait_for_everyone()
    return found, accelerator


if __name__ == "__main__":
    gradients, accelerator = second_step_gradients(sys.argv[1], "two")
    torch.save(gradients, f"rank{accelerator.process_index}.pt")
    accelerator.end_training()
