"""Sentences with their pronouns masked, in batches of similar length."""

import random
from collections.abc import Sequence

from biasbench.errors import BiasbenchError, excerpt
from biasbench.systems.masking import Masked, Masker
from biasbench.text.sentence import pronoun_spans
from biasbench.train.terms import Group

_BATCHES_PER_POOL = 50


def mask_pronouns(texts: Sequence[str], masker: Masker) -> list[Masked]:
    """Mask every gendered pronoun at once. A long text is cut to a window around its first one."""
    examples = []
    for encoded in masker.encode(texts):
        slots = [
            position for span in pronoun_spans(encoded.text) for position in masker.positions(encoded, span)
        ]
        if not slots or any(encoded.ids[slot] == masker.tokenizer.unk_token_id for slot in slots):
            raise BiasbenchError(
                f"The model's vocabulary lacks a pronoun in {excerpt(encoded.text)}. Use an English model."
            )
        kept = masker.window(len(encoded.ids), encoded.body, slots[:1])
        examples.append(
            Masked(
                tuple(masker.tokenizer.mask_token_id if p in slots else encoded.ids[p] for p in kept),
                [index for index, position in enumerate(kept) if position in slots],
                [encoded.ids[position] for position in kept if position in slots],
                len(kept) < len(encoded.ids),
            )
        )
    return examples


def mask_groups(groups: Sequence[Sequence[str]], masker: Masker) -> list[Group]:
    examples = iter(mask_pronouns([text for group in groups for text in group], masker))
    return [[next(examples) for _ in group] for group in groups]


def epoch_batches(groups: Sequence[Group], batch_size: int, seed: str) -> list[list[Group]]:
    """Shuffle, sort by length within large pools, cut into batches and shuffle those."""
    shuffler = random.Random(seed)
    shuffled = shuffler.sample(groups, len(groups))
    per_batch = max(1, batch_size // len(groups[0]))
    batches = []
    for start in range(0, len(groups), per_batch * _BATCHES_PER_POOL):
        pool = sorted(shuffled[start : start + per_batch * _BATCHES_PER_POOL], key=lambda g: len(g[0].ids))
        batches += [pool[first : first + per_batch] for first in range(0, len(pool), per_batch)]
    shuffler.shuffle(batches)
    return batches
