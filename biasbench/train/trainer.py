"""Setting a training job up, running it, and describing the result."""

import hashlib
import json
import logging
import os
import random
from collections.abc import Callable, Iterator
from dataclasses import asdict
from typing import Any

import accelerate
import torch
import transformers
from torch.nn.functional import cross_entropy

from biasbench.data import winobias
from biasbench.errors import BiasbenchError, UsageError
from biasbench.manifest import MANIFEST_VERSION
from biasbench.progress import progress_bar
from biasbench.systems.lm import forward, identity, loading
from biasbench.systems.lm.masking import Masker
from biasbench.systems.lm.runtime import evaluating
from biasbench.train import wordlists
from biasbench.train.batches import Reader, mask_groups, mask_pronouns
from biasbench.train.examples import prepare
from biasbench.train.folder import OutputFolder
from biasbench.train.loop import Loop
from biasbench.train.regularisers import Consolidator, Neutraliser, squared_gradients
from biasbench.train.settings import RECIPES, Job
from biasbench.version import VERSION

log = logging.getLogger(__name__)


def _accelerator(device: str | None) -> Any:
    if device not in {None, "auto", "cpu"}:
        raise UsageError("train takes --device auto or cpu. Choose GPUs with CUDA_VISIBLE_DEVICES.")
    cuda = device != "cpu" and torch.cuda.is_available()
    precision = "no"
    if cuda:
        precision = "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    # Accelerate joins processes without GPUs only when told to stay on the CPU.
    cpu = device == "cpu" or (not cuda and int(os.environ.get("WORLD_SIZE", "1")) > 1)
    unused = accelerate.DistributedDataParallelKwargs(find_unused_parameters=True)
    return accelerate.Accelerator(cpu=cpu, mixed_precision=precision, kwargs_handlers=[unused])


def _fisher_sentences(job: Job) -> list[str]:
    """WinoBias type 1 dev, each sentence in both genders. Its test split stays clean for measuring."""
    lines = winobias.read(1, "dev")
    if wanted := job.settings.fisher_examples:
        lines = random.Random(job.seed).sample(lines, min(len(lines), max(1, wanted // 2)))
    return [sentence.text for line in lines for sentence in (line.pro, line.anti)]


def _fisher(
    sentences: list[str], model: Any, masker: Masker, read: Reader, accelerator: Any
) -> list[torch.Tensor]:
    mine = mask_pronouns(sentences, masker)[accelerator.process_index :: accelerator.num_processes]

    def losses() -> Iterator[Callable[[], torch.Tensor]]:
        with progress_bar(len(mine), "Fisher information", " sentences", accelerator.is_main_process) as bar:
            for example in mine:
                yield lambda example=example: cross_entropy(*read(model, [example]))  # type: ignore[misc]
                bar.update()

    model.eval()
    totals = squared_gradients(list(model.parameters()), losses())
    return [accelerator.reduce(total, "sum") / len(sentences) for total in totals]


def _train(job: Job, accelerator: Any) -> dict[str, Any] | None:
    recipe, folder, main = RECIPES[job.recipe], OutputFolder(job.output), accelerator.is_main_process
    folder.check(job.resume)
    examples = prepare(job)
    pairs = wordlists.gender_pairs(job.gender_pairs) if recipe.sn else []
    words = wordlists.stereotype_words(job.stereotype_words) if recipe.sn else []
    sentences = _fisher_sentences(job) if recipe.ewc else []
    base = loading.load(
        job.model, revision=job.revision, device="cpu", trust_remote_code=job.trust_remote_code
    )
    model, masker = base.model.to(accelerator.device), Masker(base.tokenizer, base.max_tokens)
    inputs = json.dumps([examples.train, examples.validation, pairs, words, sentences])
    description = {
        "schema_version": MANIFEST_VERSION,
        "recipe": job.recipe,
        "preset": job.preset,
        "settings": asdict(job.settings),
        "seed": job.seed,
        "base_weights": base.weights,
        "data_sha256": hashlib.sha256(inputs.encode()).hexdigest(),
    }
    if manifest := folder.finished(description):
        log.info("This run had already finished.")
        return manifest if main else None

    train, validation = (mask_groups(groups, masker) for groups in (examples.train, examples.validation))
    with evaluating(model):
        path, _ = forward.choose(model, [(e.ids, e.positions) for e in train[0]], packed=False)
    read = Reader(base.tokenizer.pad_token_id or 0, accelerator.device, narrow=path != "plain")
    sn = Neutraliser(model.get_input_embeddings().weight, base.tokenizer, pairs, words) if recipe.sn else None
    sn_start = sn.penalty() if sn else None
    accelerator.wait_for_everyone()
    if main:
        folder.begin(description)
    ewc = None
    if recipe.ewc:
        fisher = folder.load("fisher")
        if not all(accelerator.gather_for_metrics([fisher is not None], use_gather_object=True)):
            fisher = _fisher(sentences, model, masker, read, accelerator)
            if main:
                folder.save("fisher", fisher)
        fisher = [tensor.to(accelerator.device) for tensor in fisher]
        ewc = Consolidator(list(model.parameters()), fisher, job.settings.ewc_lambda)

    history = Loop(job, accelerator, model, read, folder, sn, ewc).run(train, validation)
    if not main:
        return None
    manifest = description | {
        "base_model": base.id,
        "base_revision": base.revision,
        "corpus": examples.summary,
        "sn": sn
        and {
            "gender_pairs": len(sn.pairs),
            "words": len(sn.rows),
            "winobias_occupations_listed": _occupations(words),
            "winobias_occupations_used": _occupations(sn.words),
            "penalty_start": sn_start,
            "penalty_end": sn.penalty(),
        },
        "fisher_examples": len(sentences),
        "steps": len(history.steps),
        "validation_accuracy": history.accuracies,
        "best_epoch": history.best_epoch,
        "weights": identity.weights_hash(model),
        "provenance": {
            "biasbench": VERSION,
            "torch": str(torch.__version__),
            "transformers": transformers.__version__,
            "accelerate": accelerate.__version__,
            "device": accelerator.device.type,
            "mixed_precision": accelerator.mixed_precision,
            "processes": accelerator.num_processes,
        },
    }
    folder.write_log(history.steps)
    folder.publish(model, base.tokenizer, manifest)
    return manifest


def _occupations(words: list[str]) -> int:
    return len({word.lower() for word in words} & {name.lower() for name in winobias.OCCUPATIONS})


def train(job: Job) -> dict[str, Any] | None:
    """Run `job`. The first process gets the manifest of the saved checkpoint."""
    try:
        with loading.quiet():
            accelerator = _accelerator(job.device)
            manifest = _train(job, accelerator)
            accelerator.wait_for_everyone()
            accelerator.end_training()
    except (RuntimeError, MemoryError) as error:
        if isinstance(error, RuntimeError) and not forward.is_out_of_memory(error):
            raise
        raise BiasbenchError(
            f"Training ran out of memory at batch size {job.settings.batch_size}. "
            "Free some and add --resume, "
            "or start again with a smaller --batch-size or --max-words."
        ) from error
    return manifest
