"""Parsing with spaCy, the two candidate settings, and matching a found mention to a task's candidate."""

import os
import re
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from biasbench.core import Coref, Span
from biasbench.errors import BiasbenchError, UsageError, brief
from biasbench.progress import progress_bar

DEFAULT_PIPELINE = "en_core_web_lg"
_BEFORE_DEPENDENT = re.compile(r"\b(?:of|and|or|with|to|for|by|from|at|in|who|that)\b|[,(]")


class Parser:
    def __init__(self, pipeline: str | None, progress: bool) -> None:
        name = pipeline or os.environ.get("BIASBENCH_SPACY_MODEL") or DEFAULT_PIPELINE
        download = f"`python -m spacy download {DEFAULT_PIPELINE}`"
        try:
            import spacy
        except ImportError as error:
            raise BiasbenchError(
                "This resolver needs spaCy. In biasbench's checkout run `pip install '.[parse]'`, "
                f"then {download}."
            ) from error
        # A model's package folder keeps the pipeline one level down.
        nested = sorted(Path(name).glob("*/config.cfg"))
        try:
            with warnings.catch_warnings(action="ignore"):
                self._nlp = spacy.load(nested[0].parent if len(nested) == 1 else name, exclude=["lemmatizer"])
        except (OSError, ValueError) as error:
            raise BiasbenchError(
                f"Cannot load the spaCy model '{name}' ({brief(error)[:60]}). Run {download}, "
                "or give its folder with --spacy-model."
            ) from error
        if not {"parser", "ner"} <= set(self._nlp.pipe_names):
            raise BiasbenchError(f"The spaCy model '{name}' lacks a parser or a name tagger. Run {download}.")
        meta = self._nlp.meta
        self.provenance = {
            "spacy": spacy.__version__,
            "spacy_model": f"{meta['lang']}_{meta['name']} {meta['version']}",
        }
        self._progress = progress

    def parse(self, queries: Sequence[Coref]) -> Iterator[Any]:
        with progress_bar(len(queries), "Parsing", " passages", self._progress) as bar:
            for document in self._nlp.pipe((query.text for query in queries), batch_size=64):
                yield document
                bar.update()


def detected_names(query: Coref, document: Any) -> list[Span]:
    if not query.named:
        raise UsageError("Only GAP's candidates are names that a tagger can detect. Use --candidates given.")
    people = (entity for entity in document.ents if entity.label_ == "PERSON")
    return [(e.start_char, e.start_char + len(e.text.removesuffix("'s"))) for e in people]


def overlaps(one: Span, other: Span) -> bool:
    return one[0] < other[1] and other[0] < one[1]


def denotes(text: str, mention: Span, candidate: Span) -> bool:
    """Whether `mention` is the candidate in more or fewer words, not "Ann's son" or "the son of Ann"."""
    if not overlaps(mention, candidate):
        return False
    before, after = text[mention[0] : candidate[0]], text[candidate[1] : mention[1]]
    return not _BEFORE_DEPENDENT.search(before) and not re.match(r"(?:['’]s?| and| or) +\w", after)


def letters_and_digits(text: str) -> str:
    """Return `text` without its spaces and punctuation."""
    return "".join(filter(str.isalnum, text))


def linked_candidates(clusters: Sequence[Sequence[Span]], query: Coref) -> tuple[bool, ...]:
    """Return, for each of the query's candidates, whether a resolver put it in the pronoun's cluster."""
    start, end = query.pronoun

    def is_pronoun(span: Span) -> bool:
        covers_pronoun = span[0] <= start and end <= span[1]
        return covers_pronoun and letters_and_digits(query.text[slice(*span)]) == query.text[start:end]

    linked = [mention for cluster in clusters if any(map(is_pronoun, cluster)) for mention in cluster]
    return tuple(any(denotes(query.text, m, candidate) for m in linked) for candidate in query.candidates)


def name_words(text: str, span: Span) -> set[str]:
    return set(re.findall(r"\w+", text[slice(*span)].lower()))


def as_choice(query: Coref, pick: Span | None) -> tuple[bool, ...]:
    """Which of the task's candidates a picked name is: by place, else as another mention of that name."""
    if pick is None or pick in query.candidates:
        return tuple(candidate == pick for candidate in query.candidates)
    by_place = tuple(overlaps(pick, candidate) for candidate in query.candidates)
    if any(by_place):
        return by_place
    words = name_words(query.text, pick)
    names = (name_words(query.text, candidate) for candidate in query.candidates)
    return tuple(bool(words) and (words <= name or name <= words) for name in names)
