"""Prepare training examples as manifest version 1 did, so that a run of that version can be resumed.

A run resumes only on exactly the examples that it began with. Version 1 has its own rules for reading files,
leaving sentences out and choosing the validation split, so the output of this module must never change.
"""

import random
import re
from collections.abc import Iterable
from pathlib import Path

import conllu

from biasbench.data import store, winobias
from biasbench.data.text import read_text
from biasbench.text.english import PRONOUNS
from biasbench.text.sentence import Document, Sentence, join, pronoun_spans
from biasbench.train.corpora import corpus, examples, treebanks
from biasbench.train.settings import Job

_PARTS_OF_A_SINGLE_DOCUMENT = 10


def _from_words(tokens: conllu.TokenList) -> Sentence:
    """Rebuild a CoNLL-U sentence from its syntactic words alone, ignoring its original spacing."""
    words = [token for token in tokens if isinstance(token["id"], int)]
    return join([word["form"] for word in words], [treebanks.penn_tag(word) for word in words])


def _read_file(path: Path) -> Iterable[Document]:
    text = read_text(path, corpus.MAX_FILE_BYTES)
    if corpus.is_conll_2012(text, path):
        documents = treebanks.conll_2012(text, path)
        return ([join(*zip(*tokens, strict=True)) for tokens in document] for document in documents)
    if treebanks.looks_like_conll_u(text, path):
        return (list(map(_from_words, document)) for document in treebanks.conll_u(text, path))
    return corpus.split_prose(text)


def _letters_without_pronouns(text: str) -> str:
    return "".join(word for word in re.findall(r"[a-z]+", text.lower()) if word not in PRONOUNS)


def _held_out() -> set[str]:
    try:
        lines = winobias.read(2, "all")
    except store.Unavailable:
        return set()
    return {_letters_without_pronouns(sentence.text) for line in lines for sentence in (line.pro, line.anti)}


def _split(documents: list[Document], job: Job) -> tuple[list[Document], list[Document]]:
    if len(documents) == 1:
        (whole,) = documents
        size = max(1, len(whole) // _PARTS_OF_A_SINGLE_DOCUMENT)
        documents = [whole[start : start + size] for start in range(0, len(whole), size)]
    documents = random.Random(job.seed).sample(documents, len(documents))
    held = max(1, round(len(documents) * job.settings.validation_share))
    return documents[held:], documents[:held]


def prepare(job: Job) -> examples.Examples:
    """Read the job's corpus, and prepare its examples by the rules of version 1.

    Args:
        job: The job that is being resumed.

    Returns:
        The examples that the run began with, if the corpus is unchanged.

    Raises:
        BiasbenchError: The corpus cannot be read, or has too few usable sentences.
    """
    documents, held_out = corpus.read_corpus(job.corpus, _read_file), _held_out()

    def reason(sentence: Sentence) -> str | None:
        if not pronoun_spans(sentence.text):
            return "no gendered pronoun"
        if _letters_without_pronouns(sentence.text) in held_out:
            return "WinoBias type 2, which is never trained on"
        return examples.reason_to_exclude(sentence, job)

    usable, left_out = examples.filter_sentences(documents, reason, job)
    swapper = examples.swapper_for(job)
    train, validation = (
        [(s.text, swapper.swap(s)) for document in side for s in map(swapper.anonymise, document)]
        for side in _split(usable, job)
    )
    seen = {text for pair in train for text in pair}
    validation = [pair for pair in validation if not seen.intersection(pair)] or validation
    return examples.assemble(job, documents, left_out, (train, validation), augment=job.recipe != "u")
