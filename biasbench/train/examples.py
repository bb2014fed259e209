"""From a corpus to training and validation sentences: filter, split by document, then augment."""

import hashlib
import json
import logging
import random
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from biasbench.core import Span
from biasbench.data import store, winobias
from biasbench.english import MALE_PRONOUNS, PRONOUNS, WORD
from biasbench.errors import BiasbenchError
from biasbench.train.augment import BASELINE_NAMES, Swapper
from biasbench.train.corpus import Document, Sentence, read_corpus
from biasbench.train.settings import RECIPES, Job
from biasbench.train.wordlists import read_pairs

log = logging.getLogger(__name__)

_FEWEST_DOCUMENTS = 2
_STRETCHES = 10

Group = tuple[str, ...]
"""A sentence, with its twin if the recipe augments. A group always stays in one batch."""


@dataclass(frozen=True)
class Examples:
    train: list[Group]
    validation: list[Group]
    summary: dict[str, Any]
    """Counts and a checksum, without any of the text."""


def pronoun_spans(text: str) -> list[Span]:
    return [match.span() for match in WORD.finditer(text) if match[0].lower() in PRONOUNS]


def _skeleton(text: str) -> str:
    """A sentence without case, spacing, punctuation or pronouns."""
    return "".join(word for word in re.findall(r"[a-z]+", text.lower()) if word not in PRONOUNS)


def _held_out() -> set[str]:
    try:
        lines = winobias.read(2, "all")
    except store.Unavailable:
        log.warning("WinoBias is not available, so the corpus is not checked for its sentences.")
        return set()
    return {_skeleton(sentence.text) for line in lines for sentence in (line.pro, line.anti)}


def _usable(documents: Sequence[Document], job: Job) -> tuple[list[Document], Counter[str]]:
    held_out, longest = _held_out(), job.settings.max_words
    left_out: Counter[str] = Counter()

    def keep(sentence: Sentence) -> bool:
        words = re.findall(r"\w+", sentence.text.lower())
        if not pronoun_spans(sentence.text):
            reason = "no gendered pronoun"
        elif _skeleton(sentence.text) in held_out:
            reason = "WinoBias type 2, which is never trained on"
        elif BASELINE_NAMES.intersection(words):
            reason = "names Alice or Bob"
        elif longest and len(words) > longest:
            reason = f"over {longest} words"
        else:
            return True
        left_out[reason] += 1
        return False

    return [kept for document in documents if (kept := list(filter(keep, document)))], left_out


def _split(documents: list[Document], job: Job) -> tuple[list[Sentence], list[Sentence]]:
    if len(documents) < _FEWEST_DOCUMENTS:
        whole = documents[0]
        size = max(1, len(whole) // _STRETCHES)
        documents = [whole[start : start + size] for start in range(0, len(whole), size)]
    documents = random.Random(job.seed).sample(documents, len(documents))
    held = max(1, round(len(documents) * job.settings.validation_share))
    return [s for d in documents[held:] for s in d], [s for d in documents[:held] for s in d]


def _male_percent(texts: Sequence[str]) -> float:
    pronouns = [text[a:b].lower() for text in texts for a, b in pronoun_spans(text)]
    return round(100 * sum(pronoun in MALE_PRONOUNS for pronoun in pronouns) / len(pronouns), 1)


def prepare(job: Job) -> Examples:
    documents = read_corpus(job.corpus)
    usable, left_out = _usable(documents, job)
    if sum(map(len, usable)) < 2:
        reasons = "; ".join(f"{count}: {reason}" for reason, count in left_out.items()) or "none"
        raise BiasbenchError(
            f"The corpus {job.corpus} has fewer than 2 sentences to train on (left out: {reasons}). "
            "Training needs English sentences with he, she, him, her or his."
        )
    swapper = Swapper(read_pairs(job.swap_words) if job.swap_words else ())
    train, validation = (
        [(sentence.text, swapper.twin(sentence)) for sentence in map(swapper.anonymise, side)]
        for side in _split(usable, job)
    )
    # A corpus can itself hold a sentence twice, or a sentence and its twin, in different documents.
    seen = {text for pair in train for text in pair}
    validation = [pair for pair in validation if not seen.intersection(pair)] or validation
    if seen.intersection(validation[0]):
        log.warning("Every validation sentence is also a training sentence, so its accuracy is optimistic.")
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
    return Examples([pair[:size] for pair in train], [pair[:size] for pair in validation], summary)
