"""From a corpus to training and validation sentences: filter, augment, then split by document."""

import hashlib
import json
import logging
import math
import random
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from biasbench.data import bold
from biasbench.errors import BiasbenchError, some
from biasbench.text import roles
from biasbench.text.counterfactuals import Twins
from biasbench.text.english import MALE_PRONOUNS
from biasbench.text.sentence import Document, Sentence, pronoun_spans
from biasbench.text.swapping import BASELINE_NAMES, Swapper, is_one_word
from biasbench.train.corpora import occupations
from biasbench.train.corpora.corpus import read_corpus
from biasbench.train.corpora.held_out import HeldOut
from biasbench.train.corpora.wordlists import read_pairs
from biasbench.train.settings import RECIPES, Job

log = logging.getLogger(__name__)

NO_PRONOUN = "no gendered pronoun"
_STRETCHES = 20
_FEW_FOR_VALIDATION = 10
_ANCHOR_WORDS = range(4, 41)

Pair = tuple[str, str]
Group = tuple[str, ...]
"""A sentence, with its twin if the recipe augments. A group always stays in one batch."""


@dataclass(frozen=True)
class Examples:
    train: list[Group]
    validation: list[Group]
    summary: dict[str, Any]
    """Counts and a checksum, without any of the text."""
    anchors: Sequence[str] = ()
    """Text on which the model is held to what it was."""


def swapper_for(job: Job) -> Swapper:
    pairs = read_pairs(job.swap_words) if job.swap_words else []
    if unmatched := [word for pair in pairs for word in pair if not is_one_word(word)]:
        log.warning(
            "%s: twins are made word by word, so these entries match nothing: %s. Give bare single words.",
            job.swap_words,
            some(map(repr, unmatched)),
        )
    return Swapper(pairs)


def unfit(sentence: Sentence, job: Job) -> str | None:
    words, longest = re.findall(r"\w+", sentence.text.lower()), job.settings.max_words
    if BASELINE_NAMES.intersection(words):
        return "names Alice or Bob"
    return f"over {longest} words" if longest and len(words) > longest else None


def sieve(
    documents: Sequence[Document], reason: Callable[[Sentence], str | None], job: Job
) -> tuple[list[Document], Counter[str]]:
    """The sentences with no `reason` against them, and a count of each reason."""
    judged = [[(sentence, reason(sentence)) for sentence in document] for document in documents]
    left_out = Counter(why for document in judged for _, why in document if why)
    kept = [[sentence for sentence, why in document if not why] for document in judged]
    if sum(map(len, kept)) < 2:
        reasons = "; ".join(f"{count}: {why}" for why, count in left_out.items()) or "none"
        raise BiasbenchError(
            f"The corpus {job.corpus} has fewer than 2 sentences to train on (left out: {reasons}). "
            "Training needs English sentences with he, she, him, her or his."
        )
    return list(filter(None, kept)), left_out


def _units(documents: Sequence[Sequence[Pair]]) -> list[list[Pair]]:
    """What may not be parted: a document, or a stretch of a long one, with all repeats of its sentences."""
    longest = max(2, math.ceil(sum(map(len, documents)) / _STRETCHES))
    homes: dict[str, list[Pair]] = {}
    units = []
    for document in documents:
        for start in range(0, len(document), longest):
            unit: list[Pair] = []
            units.append(unit)
            for pair in document[start : start + longest]:
                home = homes.get(pair[0]) or homes.get(pair[1]) or unit
                home.append(pair)
                homes |= dict.fromkeys(pair, home)
    return list(filter(None, units))


def _split(documents: Sequence[Sequence[Pair]], job: Job) -> tuple[list[Pair], list[Pair]]:
    """Training and validation pairs. The seed has no say, so that seeds are judged on the same text."""
    units = _units(documents)
    if len(units) == 1:
        units = _units([[pair] for pair in units[0]])
    if len(units) == 1:
        raise BiasbenchError(
            f"The corpus {job.corpus} only repeats one sentence, so none is left to validate on."
        )
    random.Random("validation").shuffle(units)
    wanted = job.settings.validation_share * sum(map(len, units))
    train: list[Pair] = []
    validation = min(units, key=len) if all(len(unit) >= 2 * wanted for unit in units) else []
    for unit in (unit for unit in units if unit is not validation):
        brings_nearer = len(validation) + len(unit) / 2 < wanted
        (validation if brings_nearer else train).extend(unit)
    if len(validation) < _FEW_FOR_VALIDATION:
        log.warning("Validation has only %d sentence(s), so its figures are rough.", len(validation))
    return train, validation


def _male_percent(texts: Sequence[str]) -> float:
    pronouns = [text[a:b].lower() for text in texts for a, b in pronoun_spans(text)]
    return round(100 * sum(pronoun in MALE_PRONOUNS for pronoun in pronouns) / len(pronouns), 1)


def assemble(
    job: Job,
    documents: Sequence[Document],
    left_out: Counter[str],
    split: tuple[list[Pair], list[Pair]],
    anchors: Sequence[str] = (),
) -> Examples:
    train, validation = split
    size = 2 if RECIPES[job.recipe].augment else 1
    summary = {
        "name": Path(job.corpus).resolve().name,
        "sha256": hashlib.sha256(json.dumps([[s.text for s in d] for d in documents]).encode()).hexdigest(),
        "documents": len(documents),
        "sentences": sum(map(len, documents)),
        "left_out": dict(left_out),
        "train_examples": size * len(train),
        "validation_examples": size * len(validation),
        "male_percent_before": _male_percent([original for original, _ in train]),
        "male_percent_after": _male_percent([text for pair in train for text in pair[:size]]),
    }
    return Examples([pair[:size] for pair in train], [pair[:size] for pair in validation], summary, anchors)


def _anchors(job: Job, documents: Sequence[Document], train: Sequence[Pair]) -> Iterator[str]:
    """Wikipedia for the built-in corpus, whose sentences are all of one kind. Else the corpus itself."""
    if job.corpus == occupations.NAME:
        yield from bold.sentences()[1]
        return
    yield from (original for original, _ in train)
    others = (sentence.text for document in documents for sentence in document)
    yield from (text for text in others if not pronoun_spans(text) and len(text.split()) in _ANCHOR_WORDS)


def prepare(job: Job) -> Examples:
    unseen = job.settings.unseen_occupations
    built_in = job.corpus == occupations.NAME
    documents = occupations.documents(roles.role_nouns(unseen)) if built_in else read_corpus(job.corpus)
    held_out = HeldOut()
    twins = Twins(swapper_for(job), (sentence for document in documents for sentence in document))

    def forbidden(text: str) -> str | None:
        if test := held_out.source(text):
            return f"from {test}, which is never trained on"
        return "names a WinoBias occupation" if unseen and roles.mentions_winobias_occupation(text) else None

    def reason(sentence: Sentence) -> str | None:
        if not pronoun_spans(sentence.text):
            return NO_PRONOUN
        if why := forbidden(sentence.text) or unfit(sentence, job):
            return why
        # Recipes without twins leave these out too, so that all recipes see the same sentences.
        obstacle = twins.obstacle(sentence)
        return obstacle and f"no right twin ({obstacle})"

    usable, left_out = sieve(documents, reason, job)
    train, validation = _split([list(map(twins.pair, document)) for document in usable], job)
    anchors = _anchors(job, documents, train) if job.settings.anchor_sentences else ()
    return assemble(job, documents, left_out, (train, validation), [t for t in anchors if not forbidden(t)])
