"""Run a training job: load its data and its model, let the recipe fit it, and save it with a manifest."""

import contextlib
import copy
import hashlib
import json
import logging
from dataclasses import asdict, astuple, replace
from typing import Any

import accelerate
import torch
import transformers

from biasbench.compat import training as format_1
from biasbench.errors import BiasbenchError
from biasbench.manifest import MANIFEST_VERSION
from biasbench.systems.backends import runtime
from biasbench.systems.loading import fingerprints, projections
from biasbench.systems.loading.checkpoint import ENCODER, MASKED
from biasbench.train import recipes
from biasbench.train.folder import OutputFolder
from biasbench.train.recipe import Recipe, TrainingRun
from biasbench.train.settings import Job
from biasbench.version import VERSION

log = logging.getLogger(__name__)

_DEFAULT_RECORD: dict[str, Any] = {
    "sn": None,
    "fisher_examples": 0,
    "steps": 0,
    "validation_accuracy": [],
    "best_epoch": None,
    "output_bias_moves": {},
}
"""Every manifest has these keys. They keep these values unless the recipe's `fit` returns others."""


def _description(run: TrainingRun) -> dict[str, Any]:
    """Return everything that must be unchanged for a run to be resumed."""
    data = [run.examples.train, run.examples.validation, *astuple(run.auxiliary), *run.examples.anchors]
    return {
        "recipe": run.job.recipe,
        **({} if run.job.model_kind == MASKED else {"model_kind": run.job.model_kind}),
        "preset": run.job.preset,
        "settings": asdict(run.job.settings),
        "seed": run.job.seed,
        "base_weights": run.checkpoint.weights,
        "data_sha256": hashlib.sha256(json.dumps(data).encode()).hexdigest(),
    }


def _own_word_lists(job: Job, recipe: Recipe) -> dict[str, str]:
    """Return the file name of each of the user's word lists that the recipe reads, by its flag."""
    files = {"--gender-pairs": job.gender_pairs, "--stereotype-words": job.stereotype_words}
    read = (files if recipe.reads_word_lists else {}) | {"--swap-words": job.swap_words}
    return {flag: file.name for flag, file in read.items() if file}


def _provenance(accelerator: Any) -> dict[str, Any]:
    return {
        "biasbench": VERSION,
        "torch": str(torch.__version__),
        "transformers": transformers.__version__,
        "accelerate": accelerate.__version__,
        "device": accelerator.device.type,
        "mixed_precision": accelerator.mixed_precision,
        "processes": accelerator.num_processes,
    }


def _train(job: Job, accelerator: Any, folder: OutputFolder) -> dict[str, Any] | None:
    recipe, stored = recipes.find(job.recipe, job.model_kind), folder.stored_run()
    version = stored["schema_version"] if stored else MANIFEST_VERSION  # A resumed run keeps its version.
    examples = format_1.prepare(job) if version == 1 else recipe.examples(job)
    auxiliary = recipe.auxiliary_data(job)
    checkpoint = recipe.load_model(job.model, revision=job.revision, trust_remote_code=job.trust_remote_code)
    run = TrainingRun(job, checkpoint, examples, auxiliary, accelerator, folder)
    description = {"schema_version": version} | _description(run)
    if manifest := folder.open_run(description):
        log.info("This run had already finished.")
        return manifest if accelerator.is_main_process else None

    word_lists = _own_word_lists(job, recipe)
    checkpoint.model.to(accelerator.device)
    # A tokenizer remembers how it last padded and cut its texts, and would be saved with those settings.
    unused_tokenizer = copy.deepcopy(checkpoint.tokenizer)
    evaluator = recipe.evaluator(run)
    before = evaluator.measure() if accelerator.is_main_process else []
    accelerator.wait_for_everyone()
    record = recipe.fit(run)
    if not accelerator.is_main_process:
        return None
    manifest = {
        **description,
        "base_model": checkpoint.id,
        "base_revision": checkpoint.revision,
        "corpus": examples.summary,
        **({"word_lists": word_lists} if word_lists else {}),
        **_DEFAULT_RECORD,
        **record,
        "before_and_after": evaluator.compare(before, evaluator.measure()),
        "weights": fingerprints.weights_hash(checkpoint.model, pooler=checkpoint.kind != ENCODER),
        "provenance": _provenance(accelerator),
    }
    if projections.has_projection(checkpoint.model):  # It is the recipe's, or came with the starting model.
        manifest["cautions"] = [*record.get("cautions", ()), projections.CAUTION]
    folder.publish(replace(checkpoint, tokenizer=unused_tokenizer), manifest)
    return manifest


def train(job: Job, accelerator: Any) -> dict[str, Any] | None:
    """Run a training job, or resume it, and save the trained model in `job.output`.

    Args:
        job: What to train.
        accelerator: The result of `hardware.make_accelerator`.

    Returns:
        The manifest of the saved checkpoint in the first process, and None in any other.

    Raises:
        BiasbenchError: The model, the data or the output folder is unusable, or training diverged or ran out
            of memory. The steps that were saved until then are kept.
    """
    folder = OutputFolder(job.output)
    try:
        with runtime.quiet():
            with folder.locked(job.resume) if accelerator.is_main_process else contextlib.nullcontext():
                manifest = _train(job, accelerator, folder)
            accelerator.wait_for_everyone()
            accelerator.end_training()
    except (RuntimeError, MemoryError) as error:
        if isinstance(error, RuntimeError) and not runtime.is_out_of_memory(error):
            raise
        raise BiasbenchError(
            f"Training ran out of memory at batch size {job.settings.batch_size}. Free some memory and add "
            "--resume, or start again with a smaller --batch-size or --max-words."
        ) from error
    return manifest
