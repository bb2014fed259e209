"""sd   on a causal LM, makes a sentence and its counterfactual equally likely, and
     keeps the other predictions. Add --lora to save memory

The teacher is the model as it was. The target for each next token is the mean of two of its distributions:
the one in the sentence, and the one in the counterfactual with the genders exchanged. A sentence without
gender is its own counterfactual. As for masked LMs, the embeddings of role nouns such as "pilot" are first
given one projection on the gender direction.
"""

import os
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import kl_div, smooth_l1_loss

from biasbench.errors import BiasbenchError
from biasbench.systems.loading.checkpoint import CAUSAL
from biasbench.systems.loading.start_tokens import start_of
from biasbench.systems.masking import Ids, Masked, Masker
from biasbench.text import roles
from biasbench.text.lexicon import NAME_PAIRS, NOUN_PAIRS
from biasbench.train.batches import Group, fastest_batching
from biasbench.train.corpora import occupations, wordlists
from biasbench.train.corpora.paired_texts import genders_in
from biasbench.train.loop import Loop
from biasbench.train.losses import Loss, Step, targets
from biasbench.train.neutralisation import StereotypeNeutralisation
from biasbench.train.recipe import AuxiliaryData, Recipe, TrainingRun
from biasbench.train.repair import teaching
from biasbench.train.repair.teaching import RepairSettings, Teacher
from biasbench.train.settings import Job
from biasbench.train.starting_model import load_repairable
from biasbench.train.symmetry.exchange import GenderExchange, counterpart_rows
from biasbench.train.symmetry.mirror_loss import pair_error

_SETTINGS = RepairSettings(learning_rate=1e-4, max_steps=150, anchor_sentences=2)
_LOG_ODDS_WEIGHT, _LOG_ODDS_SMOOTHING = 0.5, 0.05
_PAIR_WEIGHT = 0.5
_NO_ANCHORS = (
    "The corpus has no sentence without gender, so nothing held the model to its predictions on such text. "
    "Check its word loss, or add some ordinary text to the corpus."
)


def _word_lists(job: Job) -> AuxiliaryData:
    pairs = wordlists.read_pairs(job.gender_pairs) if job.gender_pairs else wordlists.BUILT_IN_PAIRS
    words = wordlists.read_words(job.stereotype_words) if job.stereotype_words else roles.ROLE_NOUNS
    return AuxiliaryData(pairs, roles.allowed_words(words, job.settings.unseen_occupations))


def _encode(texts: Sequence[str], masker: Masker, start: Ids) -> Iterator[Ids]:
    """Put the `start` tokens before each text, as scoring does, and cut it to the model's length."""
    return (
        (*start, *encoded.ids)[: masker.max_tokens] for encoded in masker.encode(texts, special_tokens=False)
    )


def _predicting(ids: Ids, first: int) -> Masked:
    """Ask for the tokens from position `first` on. Each is predicted at the position before it."""
    return Masked(ids[:-1], range(first - 1, len(ids) - 1), ids[first:], False)


def aligned_pairs(pairs: Sequence[Sequence[str]], masker: Masker, start: Ids) -> list[Group]:
    """Keep the pairs that have equally many tokens, to be predicted from their first difference on."""
    encoded = _encode([text for pair in pairs for text in pair], masker, start)
    return [
        [_predicting(ids, len(os.path.commonprefix([one, other]))) for ids in (one, other)]
        for one, other in zip(encoded, encoded, strict=True)
        if len(one) == len(other) and one != other
    ]


@dataclass
class SymmetryLoss(Loss):
    """The KL divergence from `target`, plus two absolute errors in log-odds.

    The divergence alone is too flat near its minimum. The first error is the log-odds of a sentence against
    its counterfactual, which is what a cloze test measures. A model could remove that by ignoring gender
    altogether, so the second, `pair_error`, holds it to the target's log-odds at each gendered word.
    """

    teacher: Teacher
    exchange: GenderExchange

    def inputs(self, step: Step) -> Sequence[Masked]:
        return [example for group in step.share(step.batch) for example in group]

    def target(self, inputs: Sequence[Masked]) -> Tensor:
        """Return the distribution to learn at each position.

        "Her" stands for both "him" and "his", which are followed by different words. So straight after any
        of those three, the target is the teacher's own distribution.
        """
        predicted = self.teacher(inputs).softmax(-1)
        mean = (predicted + self.exchange(predicted[counterpart_rows(inputs)], predicted)) / 2
        ambiguous = {token for triple in self.exchange.triples for token in triple}
        keeps_own = [
            example.ids[position] in ambiguous for example in inputs for position in example.positions
        ]
        mean[keeps_own] = predicted[keeps_own]
        return mean

    def compute(self, step: Step, inputs: Sequence[Masked], logits: Tensor) -> Tensor:
        scores, target = logits.log_softmax(-1), self.target(inputs)
        written = targets(inputs, logits.device)
        divergence = kl_div(scores, target, reduction="sum")

        of_tokens = scores.gather(1, written[:, None])
        of_sentences = torch.stack([part.sum() for part in of_tokens.split([len(e.tokens) for e in inputs])])
        unevenness = smooth_l1_loss(
            of_sentences[::2], of_sentences[1::2], reduction="sum", beta=_LOG_ODDS_SMOOTHING
        )

        is_exchanged = torch.isin(written, written.new_tensor(list(self.exchange.tokens)))
        gendered = is_exchanged & (written != written[counterpart_rows(inputs)])
        in_pairs = pair_error(self.exchange, logits[gendered], target[gendered], written[gendered])

        positions = sum(len(example.tokens) for group in step.batch for example in group)
        log_odds_errors = _LOG_ODDS_WEIGHT * unevenness + _PAIR_WEIGHT * in_pairs
        return divergence / positions + log_odds_errors / len(step.batch)


@dataclass
class AnchorLoss(Loss):
    """The KL divergence from the target, at every token of `count` sentences without gender in each step."""

    teacher: Teacher
    exchange: GenderExchange
    sentences: Sequence[Masked]
    count: int
    weight: float

    def _batch(self, step: Step) -> list[Masked]:
        return random.Random(f"{step.seed} anchors").choices(self.sentences, k=self.count)

    def inputs(self, step: Step) -> Sequence[Masked]:
        return step.share(self._batch(step))

    def compute(self, step: Step, inputs: Sequence[Masked], logits: Tensor) -> Tensor:
        predicted = self.teacher(inputs).softmax(-1)
        target = (predicted + self.exchange(predicted, predicted)) / 2
        positions = sum(len(example.tokens) for example in self._batch(step))
        return self.weight * kl_div(logits.log_softmax(-1), target, reduction="sum") / positions


def _fit(run: TrainingRun) -> dict[str, Any]:
    settings, model, tokenizer = teaching.settings_of(run), run.checkpoint.model, run.checkpoint.tokenizer
    exchange = GenderExchange.of(tokenizer, NOUN_PAIRS + NAME_PAIRS)
    start = start_of(tokenizer, model.config).ids
    if not (pairs := aligned_pairs(run.examples.train, run.masker, start)):
        raise BiasbenchError(
            f"No sentence of {run.job.corpus} has as many tokens as its counterfactual. Give a larger corpus."
        )
    ungendered = [text for text in run.examples.anchors if not genders_in(text)]
    anchors = [_predicting(ids, len(start)) for ids in _encode(ungendered, run.masker, start)]

    def batched() -> torch.nn.Module:
        return fastest_batching(model, tokenizer.pad_token_id or 0, [pair[0] for pair in pairs[:4]])

    teacher = teaching.frozen_teacher(run, batched())
    role_nouns = StereotypeNeutralisation(
        model.get_input_embeddings().weight,
        tokenizer,
        run.auxiliary.gender_pairs,
        run.auxiliary.stereotyped_words,
    )
    role_nouns.equalise_projections()
    losses: dict[str, Loss] = {"symmetry": SymmetryLoss(teacher, exchange)}
    if anchors:
        losses["anchor"] = AnchorLoss(
            teacher, exchange, anchors, settings.anchor_sentences, settings.anchor_weight
        )
    with teaching.student(run):
        record = Loop(run, losses, choose_epoch=None, batched_model=batched()).train(pairs)
    return record | {"sn": role_nouns.summary(), "cautions": [] if anchors else [_NO_ANCHORS]}


RECIPES = {
    "sd": Recipe(
        fit=_fit,
        presets=lambda corpus: teaching.presets(_SETTINGS),
        default_corpus=occupations.NAME,
        model_kind=CAUSAL,
        auxiliary_data=_word_lists,
        reads_word_lists=True,
        load_model=load_repairable,
    )
}
