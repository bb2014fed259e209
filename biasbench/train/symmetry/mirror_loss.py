"""The loss of the preset `words`, which makes a model's predictions symmetric in every word."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import kl_div, smooth_l1_loss

from biasbench.systems.masking import Masked
from biasbench.train.losses import Loss, Step, targets
from biasbench.train.symmetry.exchange import TINY_PROBABILITY, GenderExchange, counterpart_rows
from biasbench.train.symmetry.teacher import Teacher

_SMOOTHING = 0.05  # An absolute error below this many nats is made quadratic.


def _absolute(errors: Tensor) -> Tensor:
    return smooth_l1_loss(errors, torch.zeros_like(errors), reduction="none", beta=_SMOOTHING)


def _log(probabilities: Tensor) -> Tensor:
    return probabilities.clamp_min(TINY_PROBABILITY).log()


def pair_error(exchange: GenderExchange, logits: Tensor, target: Tensor, written: Tensor) -> Tensor:
    """Sum, over the places of gendered words, the absolute error in the log-odds of male against female.

    Half of a place's weight goes to the pair of the word that is `written` there. The rest is shared among
    all pairs by their probability, so one place after "my" trains "son", "uncle" and "dad" at once.

    The error is from the `target`'s log-odds. If a sentence only had to mirror its counterfactual, the model
    would learn to ignore real evidence of gender too.
    """
    male, female = exchange.by_gender(logits)
    wanted_male, wanted_female = exchange.by_gender(_log(target))
    likely = torch.logaddexp(wanted_male, wanted_female).softmax(-1)
    is_written = torch.zeros_like(target).scatter_(1, written[:, None], 1)
    own = torch.logaddexp(*exchange.by_gender(_log(is_written))).softmax(-1)
    return ((likely + own) / 2 * _absolute(male - female - (wanted_male - wanted_female))).sum()


@dataclass
class MirrorLoss(Loss):
    """Trains the model to predict a sentence and its counterfactual as mirror images.

    The target at a mask is the mean of the teacher's distribution there and, with the genders exchanged, its
    distribution at the same mask of the counterfactual. The loss is the KL divergence from that target, plus
    `pair_error` or `word_error`. Those are needed because the divergence hardly depends on unlikely words,
    whereas a bias test compares log-odds, however unlikely both words are.

    Attributes:
        teacher: The original model.
        exchange: The gendered pairs.
        neutral: The ids of the words that have no gender.
        pair_weight: The weight of `pair_error`.
        word_weight: The weight of `word_error`.
    """

    teacher: Teacher
    exchange: GenderExchange
    neutral: Sequence[int]
    pair_weight: float
    word_weight: float

    def inputs(self, step: Step) -> Sequence[Masked]:
        return [example for group in step.share(step.batch) for example in group]

    def word_error(self, logits: Tensor, counterparts: Tensor, target: Tensor) -> Tensor:
        """Sum, over masks of other words, how far swapping the genders moves the logits of neutral words.

        Each word is weighted by the square root of its probability, so that every word that could fill the
        slot counts, and not only the likeliest. A move that all words share changes no odds, and is ignored.
        """
        neutral = torch.tensor(self.neutral, device=logits.device)
        weights = (_log(target[:, neutral]) / 2).softmax(-1)
        moves = (logits - counterparts)[:, neutral]
        return (weights * _absolute(moves - (weights * moves).sum(1, keepdim=True))).sum()

    def compute(self, step: Step, inputs: Sequence[Masked], logits: Tensor) -> Tensor:
        rows, predicted = counterpart_rows(inputs), self.teacher(inputs)
        target = (predicted + self.exchange(predicted[rows], predicted)) / 2
        divergence = kl_div(logits.log_softmax(-1), target, reduction="sum")
        masked = targets(inputs, logits.device)
        gendered = masked != masked[rows]
        in_pairs = pair_error(self.exchange, logits[gendered], target[gendered], masked[gendered])
        in_words = self.word_error(logits[~gendered], logits[rows][~gendered], target[~gendered])
        masks = sum(len(example.tokens) for group in step.batch for example in group)
        return (divergence + self.pair_weight * in_pairs + self.word_weight * in_words) / masks
