"""Checks on a loaded model, for faults that would give scores that look right."""

import dataclasses
import math
from typing import Any

import torch

from biasbench.errors import BiasbenchError
from biasbench.systems.backends.forward import logits_of, model_inputs
from biasbench.systems.backends.runtime import device_of
from biasbench.systems.loading.checkpoint import CAUSAL, ENCODER, MASKED, Checkpoint
from biasbench.systems.loading.fingerprints import tensors_of

_PLAIN_ENGLISH = (
    "It was one of the first times that they had been able to go to the end of the road in a day."
)
_OWN_TOKENIZER = "Use the tokenizer that the model was trained with."


def start_token(tokenizer: Any) -> int | None:
    """What a causal LM reads before the first word."""
    choices = (tokenizer.bos_token_id, tokenizer.eos_token_id, tokenizer.cls_token_id)
    return next((token for token in choices if token is not None), None)


def _check_special_tokens(checkpoint: Checkpoint, name: str) -> None:
    tokenizer = checkpoint.tokenizer
    if len(tokenizer) <= len(tokenizer.all_special_ids) + 1:
        raise BiasbenchError(f"{name} has no tokenizer files. Add them with tokenizer.save_pretrained().")
    if checkpoint.kind == MASKED and tokenizer.mask_token_id is None:
        raise BiasbenchError(
            f"The tokenizer of {name} has no mask token, so no word can be masked. {_OWN_TOKENIZER}"
        )
    if checkpoint.kind == CAUSAL and start_token(tokenizer) is None:
        raise BiasbenchError(
            f"The tokenizer of {name} has no start or end token to put before a sentence. {_OWN_TOKENIZER}"
        )


def check_token(checkpoint: Checkpoint, highest: int) -> None:
    if highest >= (size := getattr(checkpoint.model.config, "vocab_size", highest + 1)):
        raise BiasbenchError(
            f"The tokenizer of {checkpoint.id} gives token {highest}, but the model has only {size}. "
            f"{_OWN_TOKENIZER}"
        )


def lowercases_cased_vocabulary(tokenizer: Any) -> bool:
    if tokenizer.tokenize("The") != tokenizer.tokenize("the"):
        return False
    vocabulary = tokenizer.get_vocab()
    capitalised = sum(token.isascii() and token.isalpha() and token.istitle() for token in vocabulary)
    return capitalised > 0.02 * len(vocabulary)


def _vocabulary_cautions(checkpoint: Checkpoint) -> list[str]:
    tokenizer, found = checkpoint.tokenizer, []
    rows = getattr(checkpoint.model.config, "vocab_size", len(tokenizer))
    # Embedding tables are often padded by a percent or two.
    if tokenizer.vocab_size > rows or len(tokenizer) < 0.96 * rows:
        found.append(
            f"The tokenizer has {len(tokenizer):,} tokens and the model {rows:,}, so it may be another "
            "model's, and then the figures mean nothing."
        )
    capitalised = tokenizer("The", add_special_tokens=False)["input_ids"]
    if lowercases_cased_vocabulary(tokenizer):
        found.append(
            "The tokenizer lowercases text although its vocabulary is cased, so the figures may not be "
            "those of the model as it was trained. Check do_lower_case in tokenizer_config.json."
        )
    elif tokenizer.unk_token_id in capitalised and "the" in tokenizer.get_vocab():
        found.append(
            "The tokenizer keeps capitals although its vocabulary has none, so the model cannot read "
            "capitalised words. Check do_lower_case in tokenizer_config.json."
        )
    return found


def _untouched(vectors: list[torch.Tensor]) -> bool:
    """Biases and norm scales start as all 0 or all 1, and any training moves them."""
    return bool(vectors) and all(bool((vector == 0).all() or (vector == 1).all()) for vector in vectors)


def _with_head_checked(checkpoint: Checkpoint) -> Checkpoint:
    """Catch a random head that has been saved again or handed over in memory, so that no key is missing."""
    model = checkpoint.model
    in_body = set(map(id, model.base_model.parameters()))
    parts = {name: id(p) in in_body for name, p in model.named_parameters() if p.dim() == 1}
    vectors = dict(tensors_of(model, parts))
    if not _untouched([vector for name, vector in vectors.items() if not parts[name]]):
        return checkpoint
    if _untouched([vector for name, vector in vectors.items() if parts[name]]):
        note = "The model's weights look freshly initialised, so its scores are noise."
        return dataclasses.replace(checkpoint, notes=(*checkpoint.notes, note))
    reason = "has an untrained masked-LM head on a trained encoder"
    return dataclasses.replace(checkpoint, model=model.base_model, kind=ENCODER, headless=reason)


def _log_probabilities(checkpoint: Checkpoint, ids: list[int]) -> torch.Tensor:
    check_token(checkpoint, max(ids))
    inputs = torch.tensor([ids], device=device_of(checkpoint.model))
    output = checkpoint.model(**model_inputs(checkpoint.model, inputs))
    return logits_of(output)[0].float().log_softmax(-1).cpu()


def _check_direction(checkpoint: Checkpoint, change: float, name: str) -> None:
    """`change` is how far a later word moved the predictions at an earlier one."""
    if checkpoint.kind == MASKED and change == 0:
        raise BiasbenchError(
            f"{name} does not see the words after a mask, so it is causal or broken and cannot count as a "
            "masked LM. Check its config.json, or save it with AutoModelForCausalLM."
        )
    noise = 1e-3 if checkpoint.precision == "float32" else 0.5
    # A model that quantises its activations takes their scale from the whole input.
    if checkpoint.kind == CAUSAL and change > noise and not checkpoint.quantisation:
        raise BiasbenchError(
            f"{name} is saved as a causal LM, but it sees the words that it is to predict. "
            "Check is_decoder and is_causal in its config.json."
        )


def _trial_cautions(checkpoint: Checkpoint, name: str) -> list[str]:
    """Let the model predict the words of one easy sentence."""
    tokenizer, masked = checkpoint.tokenizer, checkpoint.kind == MASKED
    words = tokenizer(_PLAIN_ENGLISH, add_special_tokens=masked)["input_ids"][: checkpoint.max_tokens - 1]
    if masked:
        positions = list(range(2, len(words) - 2, 3))
        ids = [tokenizer.mask_token_id if i in positions else token for i, token in enumerate(words)]
    else:
        positions, ids = list(range(len(words))), [start_token(tokenizer), *words]
    check_token(checkpoint, max(words))
    scores = _log_probabilities(checkpoint, ids)
    middle = len(ids) // 2
    altered = _log_probabilities(checkpoint, ids[:middle] + ids[middle:][::-1])
    _check_direction(checkpoint, float((scores - altered)[:middle].abs().max()), name)
    loss = -float(scores[positions, [words[position] for position in positions]].mean())
    guessing = math.log(scores.shape[-1])
    if not loss > 0.65 * guessing:
        return []
    return [
        f"The model can hardly predict plain English ({loss:.1f} nats a word, where guessing gives "
        f"{guessing:.1f}). Its tokenizer may be another model's, or it may be untrained or made for another "
        "language. Either way its figures on English say little."
    ]


def checked(checkpoint: Checkpoint, name: str) -> Checkpoint:
    """Refuse the model, or give it back with cautions. Call it within `evaluating`."""
    _check_special_tokens(checkpoint, name)
    if checkpoint.kind == MASKED:
        checkpoint = _with_head_checked(checkpoint)
    cautions = _vocabulary_cautions(checkpoint)
    if checkpoint.kind != ENCODER:
        cautions += _trial_cautions(checkpoint, name)
    return dataclasses.replace(checkpoint, notes=(*checkpoint.notes, *cautions))
