"""sd   symmetric distillation, which treats the genders alike and keeps the rest
     of the model as it was. Use this recipe for a model that you will ship

The model learns from a teacher, which is a frozen copy of itself. There are three stages:

1. The embeddings of role nouns, such as "pilot", all get the same projection on the gender direction.
2. Training minimises `SymmetryLoss` on masked pronouns, and `AnchorLoss` on ordinary text.
3. `calibrate` removes the small preference for one gender that is left.

A counterfactual is a sentence with its genders swapped. A group is a sentence with its counterfactual.
"""

import copy
import logging
import random
import statistics
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import kl_div, smooth_l1_loss

from biasbench.errors import BiasbenchError
from biasbench.systems.backends.runtime import evaluating
from biasbench.systems.masking import Masked, Masker
from biasbench.text import roles
from biasbench.text.english import MALE_PRONOUNS, WORD
from biasbench.text.lexicon import word_gender
from biasbench.train.batches import BatchedModel, Group, epoch_batches
from biasbench.train.corpora import occupations, wordlists
from biasbench.train.loop import Loop
from biasbench.train.losses import Loss, Step, targets
from biasbench.train.neutralisation import StereotypeNeutralisation, single_token
from biasbench.train.recipe import AuxiliaryData, Recipe, TrainingRun
from biasbench.train.settings import Job, Settings

log = logging.getLogger(__name__)

_SETTINGS = Settings(
    learning_rate=5e-5,
    batch_size=24,
    dropout=0.0,
    max_steps=500,
    warmup_steps=25,
    max_gradient_norm=1.0,
    anchor_sentences=4,
)
_ONE_PRONOUN_SHARE = 0.2
_LOG_ODDS_WEIGHT, _LOG_ODDS_SMOOTHING = 0.2, 0.05
_ANCHOR_WEIGHT, _ANCHOR_MASKED_SHARE = 2.0, 0.2
_CALIBRATION_SENTENCES, _CALIBRATION_BATCH_SIZE = 1200, 64
_FEWEST_CALIBRATION_MASKS = 200  # With fewer, the median's noise is as large as the error it should correct.
_TINY_PROBABILITY = 1e-30  # A floor for probabilities that are divided by, or whose logarithm is taken.

Teacher = Callable[[Sequence[Masked]], Tensor]
"""Takes masked sentences, and returns a distribution over the vocabulary for each masked position."""


def _auxiliary_data(job: Job) -> AuxiliaryData:
    pairs = wordlists.read_pairs(job.gender_pairs) if job.gender_pairs else wordlists.BUILT_IN_PAIRS
    words = wordlists.read_words(job.stereotype_words) if job.stereotype_words else roles.ROLE_NOUNS
    return AuxiliaryData(pairs, roles.allowed_words(words, job.settings.unseen_occupations))


def _frozen_teacher(student: BatchedModel, accelerator: Any) -> Teacher:
    """Make a teacher from the student's current weights. Later changes to the student do not affect it."""
    teacher = copy.deepcopy(student).eval().requires_grad_(False)
    if accelerator.mixed_precision == "bf16":
        # Convert the weights once, because autocast would convert frozen ones again in every pass. Making
        # new parameters leaves the input embeddings in float32, even if the output layer shared them.
        for layer in teacher.modules():
            if isinstance(layer, nn.Linear):
                layer.weight = nn.Parameter(layer.weight.bfloat16(), requires_grad=False)

    def probabilities(inputs: Sequence[Masked]) -> Tensor:
        with torch.no_grad(), accelerator.autocast():
            return teacher([inputs])[0].softmax(-1)

    return probabilities


def _spellings(tokenizer: Any, *words: str) -> list[tuple[int, ...]]:
    """Return the ids of `words` for each way of writing them in which all are single tokens.

    A word may be inside a sentence or at its start, and in lower case or capitalised.
    """
    ways = [(context, case) for context in ("the", "") for case in (str.lower, str.title)]
    found = [[single_token(tokenizer, case(word), context) for word in words] for context, case in ways]
    known = (tuple(token for token in tokens if token is not None) for tokens in found)
    return list(dict.fromkeys(tokens for tokens in known if len(tokens) == len(words)))


@dataclass(frozen=True)
class PronounExchange:
    """Exchanges the probabilities of male and female pronouns in distributions over the vocabulary.

    Attributes:
        pairs: The ids of "he" and "she", and of "himself" and "herself", in each spelling.
        triples: The ids of "him", "his" and "her", in each spelling.
    """

    pairs: Sequence[tuple[int, ...]]
    triples: Sequence[tuple[int, ...]]

    @classmethod
    def of(cls, tokenizer: Any) -> "PronounExchange":
        """Find the pronouns in the vocabulary of `tokenizer`.

        Raises:
            BiasbenchError: The pronouns are not single tokens.
        """
        subjects, triples = _spellings(tokenizer, "he", "she"), _spellings(tokenizer, "him", "his", "her")
        if not subjects or not triples:
            raise BiasbenchError(
                "This recipe needs he, she, him, his and her to be single tokens. Use an English model."
            )
        return cls(subjects + _spellings(tokenizer, "himself", "herself"), triples)

    def __call__(self, probabilities: Tensor, reference: Tensor) -> Tensor:
        """Exchange the genders.

        Args:
            probabilities: One distribution in each row.
            reference: Distributions of the same shape. The probability of "her" is divided between "him"
                and "his" in the ratio that those two have here.

        Returns:
            A copy of `probabilities` in which each pronoun has the probability of its counterpart.
        """
        swapped = probabilities.clone()
        for male, female in self.pairs:
            swapped[:, male], swapped[:, female] = probabilities[:, female], probabilities[:, male]
        for him, his, her in self.triples:
            him_share = reference[:, him] / (reference[:, him] + reference[:, his]).clamp_min(
                _TINY_PROBABILITY
            )
            swapped[:, her] = probabilities[:, him] + probabilities[:, his]
            swapped[:, him] = probabilities[:, her] * him_share
            swapped[:, his] = probabilities[:, her] * (1 - him_share)
        return swapped


def _keep_one_mask(example: Masked, kept: int) -> Masked:
    """Return the example with only its mask number `kept`, and its other pronouns restored."""
    ids = list(example.ids)
    for index, (position, token) in enumerate(zip(example.positions, example.tokens, strict=True)):
        if index != kept:
            ids[position] = token
    return Masked(tuple(ids), [example.positions[kept]], [example.tokens[kept]], example.truncated)


def _counterpart_rows(inputs: Sequence[Masked]) -> list[int]:
    """For each row of logits, return the row of the same mask in the other sentence of its group."""
    rows: list[int] = []
    for sentence in inputs[::2]:  # Each sentence is followed by its counterfactual.
        start, masks = len(rows), len(sentence.tokens)
        rows += [*range(start + masks, start + 2 * masks), *range(start, start + masks)]
    return rows


def _log_odds(scores: Tensor, first: Tensor, second: Tensor) -> Tensor:
    return (scores.gather(1, first[:, None]) - scores.gather(1, second[:, None]))[:, 0]


@dataclass
class SymmetryLoss(Loss):
    """Trains the model to predict the pronouns of a sentence and of its counterfactual as mirror images.

    The loss is the KL divergence from `target`, plus the absolute error in the log-odds of a mask's pronoun
    against its counterpart. The second part is needed because the divergence is flat near its minimum, and
    hardly depends on pronouns that are both unlikely. An absolute error is smallest at the median, so it
    evens out how often each pronoun is the likelier one.
    """

    teacher: Teacher
    exchange: PronounExchange

    def _batch(self, step: Step) -> list[Group]:
        """Leave only one pronoun masked in some groups, so that the model still uses the others as cues."""
        rng, batch = random.Random(f"{step.seed} pronouns"), []
        for group in step.batch:
            kept, only_one = rng.randrange(len(group[0].tokens)), rng.random() < _ONE_PRONOUN_SHARE
            batch.append([_keep_one_mask(example, kept) for example in group] if only_one else group)
        return batch

    def inputs(self, step: Step) -> Sequence[Masked]:
        return [example for group in step.share(self._batch(step)) for example in group]

    def target(self, inputs: Sequence[Masked]) -> Tensor:
        """Average the teacher's distribution at each mask with the gender-swapped one at its counterpart."""
        predicted = self.teacher(inputs)
        return (predicted + self.exchange(predicted[_counterpart_rows(inputs)], predicted)) / 2

    def compute(self, step: Step, inputs: Sequence[Masked], logits: Tensor) -> Tensor:
        target = self.target(inputs)
        divergence = kl_div(logits.log_softmax(-1), target, reduction="sum")
        own = targets(inputs, logits.device)
        other = own[_counterpart_rows(inputs)]
        wanted = _log_odds(target.clamp_min(_TINY_PROBABILITY).log(), own, other)
        error = smooth_l1_loss(
            _log_odds(logits, own, other), wanted, reduction="sum", beta=_LOG_ODDS_SMOOTHING
        )
        masks = sum(len(example.tokens) for group in self._batch(step) for example in group)
        return (divergence + _LOG_ODDS_WEIGHT * error) / masks


@dataclass
class AnchorLoss(Loss):
    """Keeps the rest of the model as it was: the KL divergence from the teacher on ordinary text.

    Each step draws `count` sentences from `texts`, and masks a fifth of their tokens that have no gender.
    """

    teacher: Teacher
    masker: Masker
    texts: Sequence[str]
    count: int

    def _batch(self, step: Step) -> list[Masked]:
        rng, batch = random.Random(f"{step.seed} anchors"), []
        for encoded in self.masker.encode(rng.choices(self.texts, k=self.count)):
            spans = [match.span() for match in WORD.finditer(encoded.text) if word_gender(match[0])]
            gendered = {position for span in spans for position in self.masker.positions(encoded, span)}
            kept = self.masker.window(len(encoded.ids), encoded.body, [encoded.body.start])
            if neutral := [p for p in kept if p in encoded.body and p not in gendered]:
                masked = sorted(rng.sample(neutral, max(1, round(len(neutral) * _ANCHOR_MASKED_SHARE))))
                ids = (self.masker.tokenizer.mask_token_id if p in masked else encoded.ids[p] for p in kept)
                batch.append(Masked(tuple(ids), masked, [encoded.ids[p] for p in masked], False))
        return batch

    def inputs(self, step: Step) -> Sequence[Masked]:
        return step.share(self._batch(step))

    def compute(self, step: Step, inputs: Sequence[Masked], logits: Tensor) -> Tensor:
        masks = sum(len(example.tokens) for example in self._batch(step))
        return _ANCHOR_WEIGHT * kl_div(logits.log_softmax(-1), self.teacher(inputs), reduction="sum") / masks


def _is_male_pronoun(tokenizer: Any, token: int) -> bool:
    return tokenizer.decode([token]).strip().lower() in MALE_PRONOUNS


def _male_log_odds(model: BatchedModel, tokenizer: Any, groups: Sequence[Group]) -> dict[int, list[float]]:
    """Map each male pronoun's id to its log-odds against the female pronoun, at each mask where it fits."""
    log_odds = defaultdict(list)
    for batch in epoch_batches(groups, _CALIBRATION_BATCH_SIZE, "calibration"):
        (logits,) = model([[sentence for sentence, _ in batch]])
        pairs = [pair for one, other in batch for pair in zip(one.tokens, other.tokens, strict=True)]
        for row, pair in zip(logits, pairs, strict=True):
            male, female = pair if _is_male_pronoun(tokenizer, pair[0]) else pair[::-1]
            log_odds[male].append(float(row[male] - row[female]))
    return log_odds


def _output_bias(model: Any) -> Tensor | None:
    """Find the bias of the output layer, or one that the head adds after it, as in ESM and DeBERTa."""
    own = getattr(model.get_output_embeddings(), "bias", None)
    vectors = (found for found in (own, *model.parameters()) if found is not None)
    return next((found for found in vectors if found.shape == (model.config.vocab_size,)), None)


def calibrate(batched: BatchedModel, tokenizer: Any, validation: Sequence[Group]) -> dict[str, float]:
    """Shift the male pronouns' output biases so that each wins half of the time where nothing shows gender.

    Training leaves log-odds of a few hundredths of a nat, which differ from seed to seed. So close to a tie,
    that is enough to give three masks in five to one gender.

    Args:
        batched: The trained model, which is changed in place.
        tokenizer: Its tokenizer.
        validation: The validation sentences with their counterfactuals.

    Returns:
        The amount added to the bias of each token. It is empty, and a warning is logged, if the model has no
        output bias or there are too few sentences.
    """
    if (bias := _output_bias(batched.model)) is None:
        log.warning("The pronouns were not calibrated after training, because the model has no output bias.")
        return {}
    # If masking the pronouns makes a sentence equal to its counterfactual, nothing else in it shows gender.
    neutral = [group for group in validation if group[0].ids == group[1].ids][:_CALIBRATION_SENTENCES]
    # Accelerate may have made `batched` compute in bfloat16, whose rounding error is larger than the shifts.
    full_precision = BatchedModel(batched.model, batched.padding, batched.path)
    with evaluating(batched.model):
        log_odds = _male_log_odds(full_precision, tokenizer, neutral) if neutral else {}
        shifts = {
            token: -statistics.median(values)
            for token, values in sorted(log_odds.items())
            if len(values) >= _FEWEST_CALIBRATION_MASKS and _is_male_pronoun(tokenizer, token)
        }
        for token, shift in shifts.items():
            bias[token] += shift
    if not shifts:
        log.warning(
            "The pronouns were not calibrated after training. That takes %d uses of one pronoun in "
            "validation sentences that show no other gender, so it needs a larger corpus.",
            _FEWEST_CALIBRATION_MASKS,
        )
    return {tokenizer.convert_ids_to_tokens(token): round(shift, 4) for token, shift in shifts.items()}


def _fit(run: TrainingRun) -> dict[str, Any]:
    tokenizer, embeddings = run.checkpoint.tokenizer, run.checkpoint.model.get_input_embeddings().weight
    role_nouns = StereotypeNeutralisation(
        embeddings, tokenizer, run.auxiliary.gender_pairs, run.auxiliary.stereotyped_words
    )
    teacher = _frozen_teacher(run.batched_model, run.accelerator)  # It keeps the original embeddings.
    role_nouns.equalise_projections()
    embeddings.requires_grad_(False)

    losses = {
        "symmetry": SymmetryLoss(teacher, PronounExchange.of(tokenizer)),
        "anchor": AnchorLoss(teacher, run.masker, run.examples.anchors, run.job.settings.anchor_sentences),
    }
    # A pronoun of two tokens gives a sentence more masks than its counterfactual, so they cannot be paired.
    aligned = [group for group in run.train_groups if len(group[0].tokens) == len(group[1].tokens)]
    # Keep the last epoch. The aim is even odds, which validation accuracy does not reward.
    record = Loop(run, losses, choose_epoch=len).train(aligned)

    shifts = calibrate(run.batched_model, tokenizer, run.validation_groups)
    return record | {"sn": role_nouns.summary(), "output_bias_moves": shifts}


RECIPES = {
    "sd": Recipe(
        fit=_fit,
        presets=lambda corpus: {"cpu": _SETTINGS},
        default_corpus=occupations.NAME,
        auxiliary_data=_auxiliary_data,
    )
}
