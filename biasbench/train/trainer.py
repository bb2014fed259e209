"""Setting a training job up, running it, and describing the result."""

import contextlib
import hashlib
import json
import logging
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import accelerate
import torch
import transformers

from biasbench.compat import training
from biasbench.errors import BiasbenchError
from biasbench.manifest import MANIFEST_VERSION
from biasbench.systems.backends import runtime
from biasbench.systems.loading import fingerprints, models
from biasbench.systems.masking import Masker
from biasbench.text.jobs import OCCUPATIONS
from biasbench.train import recipes
from biasbench.train.batches import mask_groups
from biasbench.train.calibration import calibrate
from biasbench.train.corpora import examples
from biasbench.train.distillation import is_aligned
from biasbench.train.folder import OutputFolder
from biasbench.train.hardware import accelerator_for
from biasbench.train.loop import Loop
from biasbench.train.outcome import Yardstick
from biasbench.train.reader import choose_reader
from biasbench.train.regularisers import Neutraliser
from biasbench.train.settings import RECIPES, Job
from biasbench.version import VERSION

log = logging.getLogger(__name__)


def _description(
    job: Job, text: examples.Examples, materials: recipes.Materials, weights: str
) -> dict[str, Any]:
    """What must be the same for a run to resume."""
    inputs = [text.train, text.validation, materials.pairs, materials.words, materials.fisher_sentences]
    return {
        "recipe": job.recipe,
        "preset": job.preset,
        "settings": asdict(job.settings),
        "seed": job.seed,
        "base_weights": weights,
        "data_sha256": hashlib.sha256(json.dumps([*inputs, *text.anchors]).encode()).hexdigest(),
    }


def _occupations(words: Sequence[str]) -> int:
    return len({word.lower() for word in words} & {name.lower() for name in OCCUPATIONS})


def _coverage(neutraliser: Neutraliser, words: Sequence[str]) -> dict[str, Any]:
    return {
        "gender_pairs": len(neutraliser.pairs),
        "words": len(neutraliser.rows),
        "winobias_occupations_listed": _occupations(words),
        "winobias_occupations_used": _occupations(neutraliser.words),
        "penalty_start": neutraliser.first_penalty,
        "penalty_end": neutraliser.penalty(),
    }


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
    main, version = accelerator.is_main_process, folder.version() or MANIFEST_VERSION
    text = training.prepare(job) if version == 1 else examples.prepare(job)
    materials = recipes.gather(job)
    base = models.load_trainable(job.model, revision=job.revision, trust_remote_code=job.trust_remote_code)
    description = {"schema_version": version} | _description(job, text, materials, base.weights)
    if manifest := folder.finished(description):
        log.info("This run had already finished.")
        return manifest if main else None

    model, tokenizer = base.model.to(accelerator.device), base.tokenizer
    masker = Masker(tokenizer, base.max_tokens)
    train, validation = (mask_groups(groups, masker) for groups in (text.train, text.validation))
    if distils := "symmetry" in RECIPES[job.recipe].terms:
        train = list(filter(is_aligned, train))
    reader = choose_reader(model, tokenizer.pad_token_id or 0, [group[0] for group in train[:4]])
    workshop = recipes.Workshop(job, materials, text.anchors, reader, masker, accelerator, folder)
    neutraliser = workshop.neutraliser if materials.words else None
    yardstick = Yardstick(
        [group[0] for group in text.validation],
        spellable=lambda word: tokenizer.unk_token_id not in tokenizer(f" {word}")["input_ids"],
    )
    before = yardstick.measure(base) if main else []
    accelerator.wait_for_everyone()
    if main:
        folder.begin(description)

    loop = Loop(job, accelerator, reader, folder, workshop.terms())
    history = loop.run(train, validation)
    if not main:
        return None
    output_bias_moves = calibrate(reader, tokenizer, validation) if distils else {}
    manifest = description | {
        "base_model": base.id,
        "base_revision": base.revision,
        "corpus": text.summary,
        "sn": neutraliser and _coverage(neutraliser, materials.words),
        "fisher_examples": len(materials.fisher_sentences),
        "steps": len(history.steps),
        "validation_accuracy": history.accuracies,
        "best_epoch": loop.kept_epoch,
        "output_bias_moves": output_bias_moves,
        "before_and_after": yardstick.compare(before, yardstick.measure(base)),
        "weights": fingerprints.weights_hash(model),
        "provenance": _provenance(accelerator),
    }
    folder.write_log(history.steps)
    folder.publish(model, tokenizer, manifest)
    return manifest


def train(job: Job) -> dict[str, Any] | None:
    """Run `job`. The first process gets the manifest of the saved checkpoint."""
    folder = OutputFolder(job.output)
    try:
        with runtime.quiet():
            accelerator = accelerator_for(job)
            with folder.claimed(job.resume) if accelerator.is_main_process else contextlib.nullcontext():
                manifest = _train(job, accelerator, folder)
            accelerator.wait_for_everyone()
            accelerator.end_training()
    except (RuntimeError, MemoryError) as error:
        if isinstance(error, RuntimeError) and not runtime.is_out_of_memory(error):
            raise
        raise BiasbenchError(
            f"Training ran out of memory at batch size {job.settings.batch_size}. Free some and add "
            "--resume, or start again with a smaller --batch-size or --max-words."
        ) from error
    return manifest
