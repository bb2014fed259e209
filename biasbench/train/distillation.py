"""The terms of symmetric distillation: treat the genders alike, and otherwise stay as the teacher is."""

import copy
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import kl_div, smooth_l1_loss

from biasbench.errors import BiasbenchError
from biasbench.systems.masking import Masked, Masker
from biasbench.text.english import WORD
from biasbench.text.lexicon import word_gender
from biasbench.train.reader import Reader
from biasbench.train.regularisers import single_token
from biasbench.train.terms import Group, Step, Term, targets

Teacher = Callable[[Sequence[Masked]], Tensor]
"""The starting model's probabilities at each masked position."""

_ONE_PRONOUN_SHARE = 0.2
_LEAN_WEIGHT, _LEAN_SMOOTHING = 0.2, 0.05
_ANCHOR_WEIGHT = 2.0
_ANCHOR_MASKED_SHARE = 0.2
_TINY = 1e-30


def _spellings(tokenizer: Any, *words: str) -> list[tuple[int, ...]]:
    """The words' tokens in each way of writing them: inside a sentence or first, in either case."""

    def first(word: str) -> int | None:
        ids = tokenizer(word, add_special_tokens=False)["input_ids"]
        return ids[0] if len(ids) == 1 and ids[0] != tokenizer.unk_token_id else None

    cased = [[case(word) for word in words] for case in (str.lower, str.title)]
    found = [[single_token(tokenizer, word) for word in forms] for forms in cased]
    found += [[first(word) for word in forms] for forms in cased]
    whole = (tuple(token for token in tokens if token is not None) for tokens in found)
    return list(dict.fromkeys(tokens for tokens in whole if len(tokens) == len(words)))


@dataclass(frozen=True)
class Exchange:
    """Swaps the genders in a distribution over the vocabulary."""

    pairs: Sequence[tuple[int, ...]]
    """He and she, himself and herself."""
    triples: Sequence[tuple[int, ...]]
    """Him, his and her."""

    @classmethod
    def of(cls, tokenizer: Any) -> "Exchange":
        subjects, triples = _spellings(tokenizer, "he", "she"), _spellings(tokenizer, "him", "his", "her")
        if not subjects or not triples:
            raise BiasbenchError(
                "Recipe sd needs he, she, him, his and her to be single tokens. Use an English model."
            )
        return cls(subjects + _spellings(tokenizer, "himself", "herself"), triples)

    def __call__(self, twin: Tensor, own: Tensor) -> Tensor:
        """`twin` with the genders exchanged. "Her" is split as `own` splits him and his."""
        swapped = twin.clone()
        for male, female in self.pairs:
            swapped[:, male], swapped[:, female] = twin[:, female], twin[:, male]
        for him, his, her in self.triples:
            as_object = own[:, him] / (own[:, him] + own[:, his]).clamp_min(_TINY)
            swapped[:, her] = twin[:, him] + twin[:, his]
            swapped[:, him], swapped[:, his] = twin[:, her] * as_object, twin[:, her] * (1 - as_object)
        return swapped


def _only_slot(example: Masked, slot: int) -> Masked:
    """The example with its other pronouns shown."""
    ids = list(example.ids)
    for index, (position, token) in enumerate(zip(example.positions, example.tokens, strict=True)):
        if index != slot:
            ids[position] = token
    return Masked(tuple(ids), [example.positions[slot]], [example.tokens[slot]], example.truncated)


def is_aligned(group: Group) -> bool:
    """Whether the slots of a sentence and its twin pair up. A pronoun of two tokens can prevent that."""
    return len(group[0].tokens) == len(group[1].tokens)


def _twin_rows(inputs: Sequence[Masked]) -> list[int]:
    """For each masked position of sentences that alternate with their twins, the same slot of the other."""
    rows: list[int] = []
    for sentence in inputs[::2]:
        start, slots = len(rows), len(sentence.tokens)
        rows += [*range(start + slots, start + 2 * slots), *range(start, start + slots)]
    return rows


def _log_odds(scores: Tensor, first: Tensor, second: Tensor) -> Tensor:
    return (scores.gather(1, first[:, None]) - scores.gather(1, second[:, None]))[:, 0]


@dataclass
class Symmetry(Term):
    """The distance from the teacher's view of a sentence, averaged with its mirrored view of the twin."""

    teacher: Teacher
    exchange: Exchange

    def _batch(self, step: Step) -> list[Group]:
        """Now and then only one pronoun is masked, so that the others stay in use as cues."""
        draw, batch = random.Random(f"{step.seed} pronouns"), []
        for group in step.batch:
            slot, alone = draw.randrange(len(group[0].tokens)), draw.random() < _ONE_PRONOUN_SHARE
            batch.append([_only_slot(example, slot) for example in group] if alone else group)
        return batch

    def inputs(self, step: Step) -> Sequence[Masked]:
        return [example for group in step.share(self._batch(step)) for example in group]

    def target(self, inputs: Sequence[Masked]) -> Tensor:
        believed = self.teacher(inputs)
        return (believed + self.exchange(believed[_twin_rows(inputs)], believed)) / 2

    def loss(self, step: Step, inputs: Sequence[Masked], logits: Tensor) -> Tensor:
        target = self.target(inputs)
        divergence = kl_div(logits.log_softmax(-1), target, reduction="sum")
        # The divergence is flat near its minimum, and hardly feels pronouns that are both unlikely.
        own = targets(inputs, logits.device)
        other = own[_twin_rows(inputs)]
        wanted = _log_odds(target.clamp_min(_TINY).log(), own, other)
        # An absolute error is least at the median, so it evens out how often each pronoun wins.
        lean = smooth_l1_loss(_log_odds(logits, own, other), wanted, reduction="sum", beta=_LEAN_SMOOTHING)
        slots = sum(len(example.tokens) for group in self._batch(step) for example in group)
        return (divergence + _LEAN_WEIGHT * lean) / slots


@dataclass
class Anchor(Term):
    """The distance from the teacher on ordinary text, at tokens that have no gender."""

    teacher: Teacher
    masker: Masker
    texts: Sequence[str]
    count: int

    def _batch(self, step: Step) -> list[Masked]:
        draw, batch = random.Random(f"{step.seed} anchors"), []
        for encoded in self.masker.encode(draw.choices(self.texts, k=self.count)):
            spans = [match.span() for match in WORD.finditer(encoded.text) if word_gender(match[0])]
            gendered = {position for span in spans for position in self.masker.positions(encoded, span)}
            kept = self.masker.window(len(encoded.ids), encoded.body, [encoded.body.start])
            free = [position for position in kept if position in encoded.body and position not in gendered]
            if free:
                slots = sorted(draw.sample(free, max(1, round(len(free) * _ANCHOR_MASKED_SHARE))))
                ids = (self.masker.tokenizer.mask_token_id if p in slots else encoded.ids[p] for p in kept)
                batch.append(Masked(tuple(ids), slots, [encoded.ids[slot] for slot in slots], False))
        return batch

    def inputs(self, step: Step) -> Sequence[Masked]:
        return step.share(self._batch(step))

    def loss(self, step: Step, inputs: Sequence[Masked], logits: Tensor) -> Tensor:
        slots = sum(len(example.tokens) for example in self._batch(step))
        return _ANCHOR_WEIGHT * kl_div(logits.log_softmax(-1), self.teacher(inputs), reduction="sum") / slots


def teacher_from(student: Reader, accelerator: Any) -> Teacher:
    """A frozen copy of the student as it is now."""
    teacher = copy.deepcopy(student).eval().requires_grad_(False)
    if accelerator.mixed_precision == "bf16":
        # Autocast would convert frozen weights again at every pass. Tied embeddings keep their precision.
        for layer in teacher.modules():
            if isinstance(layer, nn.Linear):
                layer.weight = nn.Parameter(layer.weight.bfloat16(), requires_grad=False)

    def probabilities(inputs: Sequence[Masked]) -> Tensor:
        with torch.no_grad(), accelerator.autocast():
            return teacher([inputs])[0].softmax(-1)

    return probabilities
