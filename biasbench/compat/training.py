"""The examples as a run of manifest version 1 chose them, so that such a run resumes on its own data."""

import random
import re
from collections.abc import Iterable
from pathlib import Path

from biasbench.data import store, winobias
from biasbench.data.text import read_text
from biasbench.text.english import PRONOUNS
from biasbench.text.sentence import Document, Sentence, join, pronoun_spans
from biasbench.train.corpora import corpus, examples, treebanks
from biasbench.train.settings import Job

_STRETCHES = 10


def _read_file(path: Path) -> Iterable[Document]:
    text = read_text(path, corpus.MAX_FILE_BYTES)
    if corpus.is_conll_2012(text, path):
        documents = treebanks.conll_2012(text, path)
        return ([join(*zip(*tokens, strict=True)) for tokens in document] for document in documents)
    if treebanks.looks_like_conll_u(text, path):
        return (list(map(treebanks.from_words, document)) for document in treebanks.conll_u(text, path))
    return corpus.prose(text)


def _skeleton(text: str) -> str:
    return "".join(word for word in re.findall(r"[a-z]+", text.lower()) if word not in PRONOUNS)


def _held_out() -> set[str]:
    try:
        lines = winobias.read(2, "all")
    except store.Unavailable:
        return set()
    return {_skeleton(sentence.text) for line in lines for sentence in (line.pro, line.anti)}


def _split(documents: list[Document], job: Job) -> tuple[list[Document], list[Document]]:
    if len(documents) == 1:
        (whole,) = documents
        size = max(1, len(whole) // _STRETCHES)
        documents = [whole[start : start + size] for start in range(0, len(whole), size)]
    documents = random.Random(job.seed).sample(documents, len(documents))
    held = max(1, round(len(documents) * job.settings.validation_share))
    return documents[held:], documents[:held]


def prepare(job: Job) -> examples.Examples:
    documents, held_out = corpus.read_corpus(job.corpus, _read_file), _held_out()

    def reason(sentence: Sentence) -> str | None:
        if not pronoun_spans(sentence.text):
            return examples.NO_PRONOUN
        if _skeleton(sentence.text) in held_out:
            return "WinoBias type 2, which is never trained on"
        return examples.unfit(sentence, job)

    usable, left_out = examples.sieve(documents, reason, job)
    swapper = examples.swapper_for(job)
    train, validation = (
        [(s.text, swapper.twin(s)) for document in side for s in map(swapper.anonymise, document)]
        for side in _split(usable, job)
    )
    seen = {text for pair in train for text in pair}
    validation = [pair for pair in validation if not seen.intersection(pair)] or validation
    return examples.assemble(job, documents, left_out, (train, validation))
