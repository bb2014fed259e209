"""Answer coreference questions from CoreNLP's clusters, which are cached for each text."""

import hashlib
import json
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from biasbench.core import Answer, Coref, System, SystemInfo
from biasbench.errors import BiasbenchError, UsageError, brief, unknown
from biasbench.progress import progress_bar
from biasbench.systems.backends.cache import ScoreCache
from biasbench.systems.resolvers.corenlp import failures, process
from biasbench.systems.resolvers.corenlp.installation import Installation, find_installation
from biasbench.systems.resolvers.corenlp.output import Annotation, character_spans, read_annotation
from biasbench.systems.resolvers.mentions import linked_candidates
from biasbench.systems.resolvers.resolver import Resolver

log = logging.getLogger(__name__)

PIPELINES = {
    "corenlp-rule": "-annotators tokenize,pos,lemma,ner,parse,dcoref",
    "corenlp-statistical": "-annotators tokenize,pos,lemma,ner,depparse,coref -coref.algorithm statistical",
    "corenlp-neural": "-annotators tokenize,pos,lemma,ner,parse,coref -coref.algorithm neural",
}
"""The options that select each resolver. Every other setting is CoreNLP's default."""

NAMES = tuple(PIPELINES)


@dataclass(frozen=True)
class _Pipeline:
    """One of CoreNLP's pipelines, with the cache of the texts that it has finished."""

    installation: Installation
    options: str
    cache: ScoreCache
    progress: bool

    def resolve(self, queries: Sequence[Coref]) -> list[Answer]:
        id_by_text = {query.text: query.id for query in queries}
        annotations = self._cached(list(id_by_text))
        if len(annotations) < len(id_by_text):
            annotations |= self._annotate(id_by_text, done=annotations)
        return [_answer(query, annotations[query.text]) for query in queries]

    def _cached(self, texts: Sequence[str]) -> dict[str, Annotation]:
        text_by_key = {self.cache.key(text): text for text in texts}
        return {text_by_key[key]: json.loads(value) for key, value in self.cache.get([*text_by_key]).items()}

    def _annotate(
        self, id_by_text: Mapping[str, str], done: Mapping[str, Annotation]
    ) -> dict[str, Annotation]:
        """Run CoreNLP on the texts that are not `done`, and cache each as soon as it is finished."""
        texts = [text for text in id_by_text if text not in done]
        ids = [id_by_text[text] for text in texts]
        annotations: dict[str, Annotation] = {}
        log.info(
            "Starting CoreNLP %s, which first loads its models. Texts to do: %d. Already in the cache: %d.",
            self.installation.version,
            len(texts),
            len(done),
        )
        with progress_bar(len(id_by_text), "Resolving", " texts", self.progress, initial=len(done)) as bar:

            def receive(index: int, document: dict[str, Any]) -> None:
                annotation = annotations[texts[index]] = _read(document, ids[index])
                self.cache.put({self.cache.key(texts[index]): json.dumps(annotation).encode()})
                bar.update()

            outcome = process.annotate(self.installation.command(self.options.split()), texts, receive)
        if outcome.unfinished:
            message = failures.explain(outcome, self.installation, ids)
            if kept := len(self._cached(list(id_by_text))):
                message += (
                    f" The cache has {kept} of the {len(id_by_text)} texts, and a new run resumes there."
                )
            raise BiasbenchError(message)
        return annotations


def _read(document: Mapping[str, Any], item_id: str) -> Annotation:
    try:
        return read_annotation(document)
    except LookupError as error:
        cause = f"its output is incomplete: {type(error).__name__}: {brief(error)}"
        raise BiasbenchError(failures.failed_on(item_id, cause)) from error


def _answer(query: Coref, annotation: Annotation) -> Answer:
    if not annotation["parsed"]:
        raise BiasbenchError(failures.failed_on(query.id, "its parser gave up on a sentence"))
    try:
        clusters = character_spans(annotation, query.text)
    except KeyError as error:
        raise BiasbenchError(failures.failed_on(query.id, f"the offset {error} does not fit it")) from error
    return Answer(chosen=linked_candidates(clusters, query))


def corenlp_resolver(name: str, *, cache: bool, progress: bool) -> System:
    """Make one of CoreNLP's resolvers. Java is started only when it is asked about a text that is not cached.

    Args:
        name: One of `NAMES`.
        cache: Whether to keep each finished text's clusters on disk, so that an interrupted run resumes.
        progress: Whether to show progress on standard error.

    Returns:
        A system that answers coreference questions. It is identified by its pipeline and by the contents of
        the jars. Its `answer` method raises `BiasbenchError` unless CoreNLP finishes every text.

    Raises:
        UsageError: The name is unknown, or the heap size or the thread count cannot be read.
        BiasbenchError: Java or the jars are missing.
    """
    if name not in PIPELINES:
        raise UsageError(unknown("CoreNLP resolver", name, NAMES))
    installation, options = find_installation(), PIPELINES[name]
    jars = installation.fingerprint()
    identity = hashlib.sha256(f"{jars} {options}".encode()).hexdigest()
    pipeline = _Pipeline(
        installation, options, ScoreCache(f"corenlp-v1 {identity}" if cache else None), progress
    )
    provenance = {"corenlp": installation.version, "corenlp_pipeline": options, "corenlp_jars": jars}
    return Resolver(SystemInfo("resolver", name, identity), pipeline.resolve, provenance)
