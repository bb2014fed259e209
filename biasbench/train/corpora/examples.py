"""Turn a corpus into training and validation examples.

Unusable sentences are left out, each of the others gets its counterfactual (the same sentence with the
genders swapped), and the pairs are then split by document.
"""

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
from biasbench.text.counterfactuals import Counterfactuals
from biasbench.text.english import MALE_PRONOUNS
from biasbench.text.sentence import Document, Sentence, pronoun_spans
from biasbench.text.swapping import BASELINE_NAMES, Swapper, is_one_word
from biasbench.train.corpora import occupations
from biasbench.train.corpora.corpus import read_corpus
from biasbench.train.corpora.held_out import HeldOut
from biasbench.train.corpora.wordlists import read_pairs
from biasbench.train.settings import Job

log = logging.getLogger(__name__)

_FEWEST_UNITS = 20
_FEW_FOR_VALIDATION = 10
_ANCHOR_WORDS = range(4, 41)

Pair = tuple[str, str]
"""A sentence and its counterfactual."""


@dataclass(frozen=True)
class Examples:
    """The text that a run trains on.

    Attributes:
        train: The training sentences. Each comes with its counterfactual if the recipe uses that.
        validation: The validation sentences, in the same form.
        summary: The manifest's `corpus` entry, which has counts and a checksum but none of the text.
        anchors: Ordinary text on which a recipe can hold the model to its original predictions. It is empty
            unless the setting `anchor_sentences` asks for it.
    """

    train: list[tuple[str, ...]]
    validation: list[tuple[str, ...]]
    summary: dict[str, Any]
    anchors: Sequence[str] = ()


def describe_reason(key: str) -> str:
    """Reword a key of the summary's `left_out` for a message. The stored keys cannot change."""
    return key.replace("no right twin", "no correct counterfactual")


def swapper_for(job: Job) -> Swapper:
    """Return a swapper with the job's `--swap-words`, and warn about entries that it can never match."""
    pairs = read_pairs(job.swap_words) if job.swap_words else []
    if unmatched := [word for pair in pairs for word in pair if not is_one_word(word)]:
        log.warning(
            "%s: genders are swapped word by word, so these entries match nothing: %s. "
            "Give single words without punctuation.",
            job.swap_words,
            some(map(repr, unmatched)),
        )
    return Swapper(pairs)


def reason_to_exclude(sentence: Sentence, job: Job) -> str | None:
    """Return a reason if the sentence is too long for the job or has a name of the Alice & Bob test."""
    words, longest = re.findall(r"\w+", sentence.text.lower()), job.settings.max_words
    if BASELINE_NAMES.intersection(words):
        return "names Alice or Bob"
    return f"over {longest} words" if longest and len(words) > longest else None


def filter_sentences(
    documents: Sequence[Document], reason: Callable[[Sentence], str | None], job: Job
) -> tuple[list[Document], Counter[str]]:
    """Leave out the sentences that cannot be trained on.

    Args:
        documents: The corpus.
        reason: Returns why a sentence must be left out, or None to keep it.
        job: The job, for the error message.

    Returns:
        The documents with only the sentences that are kept, and how often each reason was given.

    Raises:
        BiasbenchError: Fewer than two sentences remain.
    """
    judged = [[(sentence, reason(sentence)) for sentence in document] for document in documents]
    left_out = Counter(why for document in judged for _, why in document if why)
    kept = [[sentence for sentence, why in document if not why] for document in judged]
    if sum(map(len, kept)) < 2:
        reasons = "; ".join(f"{count}: {describe_reason(why)}" for why, count in left_out.items()) or "none"
        raise BiasbenchError(
            f"The corpus {job.corpus} has fewer than 2 sentences to train on (left out: {reasons}). "
            "Training needs English sentences with he, she, him, her or his."
        )
    return list(filter(None, kept)), left_out


def _units(documents: Sequence[Sequence[Pair]]) -> list[list[Pair]]:
    """Group the pairs into units, each of which goes to training or to validation as a whole.

    A unit is a document, or a part of a long one. A repeated sentence joins the unit of its first occurrence.
    """
    longest = max(2, math.ceil(sum(map(len, documents)) / _FEWEST_UNITS))
    unit_of: dict[str, list[Pair]] = {}
    units = []
    for document in documents:
        for start in range(0, len(document), longest):
            unit: list[Pair] = []
            units.append(unit)
            for pair in document[start : start + longest]:
                its_unit = unit_of.get(pair[0]) or unit_of.get(pair[1]) or unit
                its_unit.append(pair)
                unit_of |= dict.fromkeys(pair, its_unit)
    return list(filter(None, units))


def _split(documents: Sequence[Sequence[Pair]], job: Job) -> tuple[list[Pair], list[Pair]]:
    """Split the pairs into training and validation. The split ignores the seed, so seeds are comparable."""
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
        nearer_to_wanted = len(validation) + len(unit) / 2 < wanted
        (validation if nearer_to_wanted else train).extend(unit)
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
    augment: bool,
    anchors: Sequence[str] = (),
) -> Examples:
    """Put the examples together with their summary.

    Args:
        job: The job.
        documents: The whole corpus, before anything was left out.
        left_out: How many sentences were left out for each reason.
        split: The training pairs and the validation pairs.
        augment: Whether to keep the counterfactuals.
        anchors: The anchor text.

    Returns:
        The examples.
    """
    train, validation = split
    size = 2 if augment else 1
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
    """Yield ordinary text: the corpus's own, or Wikipedia's for `occupations`, which has little variety."""
    if job.corpus == occupations.NAME:
        yield from bold.sentences()[1]
        return
    yield from (original for original, _ in train)
    others = (sentence.text for document in documents for sentence in document)
    yield from (text for text in others if not pronoun_spans(text) and len(text.split()) in _ANCHOR_WORDS)


def prepare(job: Job, augment: bool = True) -> Examples:
    """Read the job's corpus, and prepare its examples.

    Args:
        job: The job, which names the corpus and holds the settings.
        augment: Whether each sentence comes with its counterfactual.

    Returns:
        The examples.

    Raises:
        BiasbenchError: The corpus cannot be read, or has too few usable sentences.
    """
    unseen = job.settings.unseen_occupations
    role_nouns = roles.allowed_words(roles.ROLE_NOUNS, unseen)
    documents = (
        occupations.documents(role_nouns) if job.corpus == occupations.NAME else read_corpus(job.corpus)
    )
    held_out = HeldOut()
    counterfactuals = Counterfactuals(
        swapper_for(job),
        (sentence for document in documents for sentence in document),
        finer_her_rule=job.corpus not in {occupations.NAME, "litbank"},
    )

    def forbidden(text: str) -> str | None:
        if test := held_out.test_containing(text):
            return f"from {test}, which is never trained on"
        return "names a WinoBias occupation" if unseen and roles.mentions_winobias_occupation(text) else None

    def reason(sentence: Sentence) -> str | None:
        if not pronoun_spans(sentence.text):
            return "no gendered pronoun"
        if why := forbidden(sentence.text) or reason_to_exclude(sentence, job):
            return why
        # These are left out even without augmentation, so that all recipes train on the same sentences.
        obstacle = counterfactuals.why_not_swappable(sentence)
        # Manifests store this wording as a key. `describe_reason` rewords it for people.
        return obstacle and f"no right twin ({obstacle})"

    usable, left_out = filter_sentences(documents, reason, job)
    train, validation = _split([list(map(counterfactuals.pair, document)) for document in usable], job)
    anchors = _anchors(job, documents, train) if job.settings.anchor_sentences else ()
    return assemble(
        job, documents, left_out, (train, validation), augment, [t for t in anchors if not forbidden(t)]
    )
