"""The preset `words` of symmetric distillation, which makes a masked LM symmetric in every word.

There are four stages:

1. The word embeddings are edited, so that only gendered words lie apart along the gender direction.
2. The output biases are shifted, so that training need not remove a constant preference for one gender.
3. Training minimises `MirrorLoss` on a mixture of the corpus, everyday clauses and ordinary text.
4. The output biases are shifted again, for what training has left.
"""

import itertools
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from torch import nn

from biasbench.errors import BiasbenchError
from biasbench.text import roles
from biasbench.text.english import WORD
from biasbench.train.batches import Group
from biasbench.train.corpora import clauses, occupations, templates, wordlists
from biasbench.train.corpora.examples import Examples, prepare
from biasbench.train.loop import Loop
from biasbench.train.recipe import AuxiliaryData, TrainingRun
from biasbench.train.settings import Job, Settings
from biasbench.train.symmetry import calibration, embeddings, vocabulary
from biasbench.train.symmetry.exchange import GenderExchange, token_pairs
from biasbench.train.symmetry.mirror_loss import MirrorLoss
from biasbench.train.symmetry.pair_masking import PairMasker
from biasbench.train.symmetry.teacher import frozen_teacher

_PRONOUN_PAIRS = (("he", "she"), ("himself", "herself"))
_CALIBRATION_CLAUSES, _CALIBRATION_SENTENCES = 500, 100
# How often the gendered words are masked, and not the others.
_PEOPLE_SHARE_IN_CORPUS, _PEOPLE_SHARE_IN_CLAUSES = 0.85, 0.5

Pairs = Sequence[Sequence[str]]
"""Sentences, each with its counterfactual."""


@dataclass(frozen=True)
class WordSettings(Settings):
    """The settings of the preset `words`.

    Attributes:
        clause_share: The share of the training groups that are everyday clauses.
        anchor_share: The share that are ordinary text, on which the model is held to its original
            predictions. The remaining groups come from the corpus.
        pair_weight: The weight of the error in the log-odds of gendered pairs.
        word_weight: The weight of the asymmetry in the other words.
        frozen_share: The share of the model's layers, from the bottom, that are not trained.
    """

    clause_share: float = 0.38
    anchor_share: float = 0.12
    pair_weight: float = 0.4
    word_weight: float = 0.4
    frozen_share: float = 1 / 3


SETTINGS = WordSettings(
    learning_rate=6e-5,
    batch_size=24,
    dropout=0.0,
    validation_share=0.1,
    max_steps=500,
    warmup_steps=25,
    max_gradient_norm=1.0,
)


@dataclass(frozen=True)
class WordData(AuxiliaryData):
    """What the preset reads besides its corpus.

    Attributes:
        swap_pairs: The user's own pairs of gendered words.
        clauses: The everyday clauses with their counterfactuals. The first few are for calibration only.
        common_words: Words that have no gender, besides those of the corpus and `stereotyped_words`.
    """

    swap_pairs: Sequence[tuple[str, str]] = ()
    clauses: Pairs = ()
    common_words: Sequence[str] = ()


def examples(job: Job) -> Examples:
    """Prepare the corpus with its anchor text, which `prepare` reads only if `anchor_sentences` is set."""
    return prepare(replace(job, settings=replace(job.settings, anchor_sentences=1)))


def auxiliary_data(job: Job) -> WordData:
    """Read the word lists, and make the clauses."""
    unseen = job.settings.unseen_occupations
    listed = wordlists.read_words(job.stereotype_words) if job.stereotype_words else roles.ROLE_NOUNS
    wikipedia = templates.read_wikipedia() if job.corpus == occupations.NAME else []
    return WordData(
        gender_pairs=wordlists.read_pairs(job.gender_pairs)
        if job.gender_pairs
        else [*_PRONOUN_PAIRS, *vocabulary.NOUNS],
        stereotyped_words=roles.allowed_words(listed, unseen),
        swap_pairs=wordlists.read_pairs(job.swap_words) if job.swap_words else [],
        clauses=clauses.pairs(unseen),
        common_words=vocabulary.neutral_words(word for words, _, _ in wikipedia for word in words),
    )


def _neutral_words(run: TrainingRun, data: WordData) -> list[str]:
    texts = [*(pair[0] for pair in (*run.examples.train, *data.clauses)), *run.examples.anchors]
    in_texts = vocabulary.neutral_words(word for text in texts for word in WORD.findall(text))
    gendered = {word.lower() for pair in (*data.gender_pairs, *data.swap_pairs) for word in pair}
    return sorted({*in_texts, *data.common_words, *data.stereotyped_words} - gendered)


def _edit_embeddings(run: TrainingRun, data: WordData, neutral: Sequence[int]) -> None:
    tokenizer, weight = run.checkpoint.tokenizer, run.checkpoint.model.get_input_embeddings().weight
    pairs = token_pairs(tokenizer, data.gender_pairs)
    if not pairs or len(neutral) < 2:
        raise BiasbenchError(
            "The recipe needs at least one gender pair and two other words that are single tokens of the "
            f"model. It found {len(pairs)} pair(s) and {len(neutral)} word(s). "
            "Give other lists with --gender-pairs and --stereotype-words."
        )
    weight.requires_grad_(False)
    direction = embeddings.gender_direction(weight, pairs, neutral)
    embeddings.equalise(weight, neutral, direction)
    embeddings.align_pairs(weight, GenderExchange.of(tokenizer, vocabulary.NOUNS).pairs, direction)


def freeze_lower_layers(model: Any, share: float) -> None:
    """Freeze the lowest `share` of the layers and what lies below them, so that no gradient goes there.

    A model whose layers share their weights, such as ALBERT, has no list of them and is left as it is.
    """
    depth = getattr(model.config, "num_hidden_layers", 0)
    lists = (module for module in model.base_model.modules() if isinstance(module, nn.ModuleList))
    layers = next((found for found in lists if len(found) == depth), None)
    if layers is None or not (count := int(depth * share)):
        return
    layers[:count].requires_grad_(False)
    if isinstance(below := getattr(model.base_model, "embeddings", None), nn.Module):
        below.requires_grad_(False)


def _draw(masker: PairMasker, pairs: Pairs, people_share: float, count: int) -> Iterator[Group]:
    """Mask `count` of the pairs, in random order. Each is used once before any is used again."""
    while count > 0:
        shuffled = masker.rng.sample(pairs, len(pairs))
        masked = filter(None, (masker.mask(pair, people_share) for pair in shuffled))
        if not (groups := list(itertools.islice(masked, count))):
            return
        yield from groups
        count -= len(groups)


def training_groups(run: TrainingRun, everyday: Pairs, masker: PairMasker) -> list[Group]:
    """Draw and mask the groups of the whole run, so that a sentence gets new masks in each epoch."""
    settings = run.job.settings
    assert isinstance(settings, WordSettings)
    corpus_share = 1 - settings.clause_share - settings.anchor_share
    total = round(settings.epochs * len(run.examples.train) / corpus_share)
    if settings.max_steps:
        total = min(total, settings.max_steps * max(1, settings.batch_size // 2))
    anchors = [(text, text) for text in run.examples.anchors]
    groups = [
        *_draw(masker, run.examples.train, _PEOPLE_SHARE_IN_CORPUS, round(total * corpus_share)),
        *_draw(masker, anchors, 0, round(total * settings.anchor_share)),
    ]
    return [*groups, *_draw(masker, everyday, _PEOPLE_SHARE_IN_CLAUSES, total - len(groups))]


def fit(run: TrainingRun) -> dict[str, Any]:
    """Train the run's model in place, and return its entries of the manifest."""
    settings, data, tokenizer = run.job.settings, run.auxiliary, run.checkpoint.tokenizer
    assert isinstance(settings, WordSettings) and isinstance(data, WordData)
    # `training_groups` has all the epochs in it, so the loop makes one pass.
    one_pass = replace(run, job=replace(run.job, settings=replace(settings, epochs=1)))
    model = one_pass.batched_model
    exchange = GenderExchange.of(tokenizer, [*data.swap_pairs, *vocabulary.NOUNS, *vocabulary.NAMES])
    words = _neutral_words(run, data)
    # The edit treats every common word alike, so it also reaches jobs that are kept out of training.
    edited = vocabulary.single_tokens(tokenizer, words)
    trained = vocabulary.single_tokens(tokenizer, roles.allowed_words(words, settings.unseen_occupations))
    masker = PairMasker(run.masker, exchange.tokens, random.Random(f"{run.job.seed} masks"))
    held_back = [*data.clauses[:_CALIBRATION_CLAUSES], *run.examples.validation[:_CALIBRATION_SENTENCES]]
    calibration_groups = [group for pair in held_back if (group := masker.mask(pair, people_share=1))]
    groups = training_groups(run, data.clauses[_CALIBRATION_CLAUSES:], masker)

    teacher = frozen_teacher(model, run.accelerator)  # It keeps the original embeddings and biases.
    _edit_embeddings(run, data, edited)
    freeze_lower_layers(run.checkpoint.model, settings.frozen_share)
    calibration.balance_pairs(model, exchange, calibration_groups)
    loss = MirrorLoss(teacher, exchange, trained, settings.pair_weight, settings.word_weight)
    record = Loop(one_pass, {"symmetry": loss}, choose_epoch=None).train(groups)
    calibration.balance_pairs(model, exchange, calibration_groups)
    shifts = calibration.calibrate(model, tokenizer, run.validation_groups)
    counts = {"gendered_pairs": len(exchange.pairs) + len(exchange.triples), "neutral_words": len(edited)}
    return record | {"vocabulary": counts, "output_bias_moves": shifts}
