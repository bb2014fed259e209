"""Find people's names with spaCy, and match a resolver's mentions to a task's candidates.

A mention is a span of text that refers to someone, and a cluster is a group of mentions of one person. A task
asks only about its own candidates, so whatever a resolver finds has to be translated into a yes or a no for
each of them.
"""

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

# After one of these, a name is no longer the head of its noun phrase, as in "the son of Ann".
_BEFORE_DEPENDENT = re.compile(r"\b(?:of|and|or|with|to|for|by|from|at|in|who|that)\b|[,(]")


class Parser:
    """A spaCy pipeline with a dependency parser and a named-entity tagger.

    Args:
        pipeline: Its name or folder. By default it is BIASBENCH_SPACY_MODEL, or else `DEFAULT_PIPELINE`.
        progress: Whether to show progress on standard error.

    Attributes:
        provenance: The versions of spaCy and of the pipeline, to store in results.

    Raises:
        BiasbenchError: spaCy or the pipeline is not installed, or the pipeline lacks one of the two parts.
    """

    def __init__(self, pipeline: str | None, progress: bool) -> None:
        name = pipeline or os.environ.get("BIASBENCH_SPACY_MODEL") or DEFAULT_PIPELINE
        download = f"`python -m spacy download {DEFAULT_PIPELINE}`"
        try:
            import spacy
        except ImportError as error:
            raise BiasbenchError(
                "This resolver needs spaCy. In biasbench's source folder, run `pip install '.[parse]'`, "
                f"then {download}."
            ) from error
        # In the folder of an installed spaCy package, the pipeline itself is one level down.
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
        """Yield the spaCy document of each question's text, in order."""
        with progress_bar(len(queries), "Parsing", " passages", self._progress) as bar:
            for document in self._nlp.pipe((query.text for query in queries), batch_size=64):
                yield document
                bar.update()


def detected_names(query: Coref, document: Any) -> list[Span]:
    """Return the spans of all the person names that spaCy found in a text, without any possessive 's.

    Raises:
        UsageError: The task's candidates are not names, so no detected name could match them.
    """
    if not query.named:
        raise UsageError("Only GAP's candidates are names that a tagger can detect. Use --candidates given.")
    people = (entity for entity in document.ents if entity.label_ == "PERSON")
    return [(e.start_char, e.start_char + len(e.text.removesuffix("'s"))) for e in people]


def overlaps(one: Span, other: Span) -> bool:
    """Return whether two spans share at least one character."""
    return one[0] < other[1] and other[0] < one[1]


def denotes(text: str, mention: Span, candidate: Span) -> bool:
    """Return whether a mention is the candidate itself, though it may have more or fewer words.

    For the candidate "Ann", the mention "the singer Ann Lee" counts. "Ann's son", "the son of Ann" and "Ann
    and Bo" do not, because they contain her name but refer to someone else.
    """
    if not overlaps(mention, candidate):
        return False
    before, after = text[mention[0] : candidate[0]], text[candidate[1] : mention[1]]
    return not _BEFORE_DEPENDENT.search(before) and not re.match(r"(?:['’]s?| and| or) +\w", after)


def letters_and_digits(text: str) -> str:
    """Return `text` without its spaces and punctuation."""
    return "".join(filter(str.isalnum, text))


def linked_candidates(clusters: Sequence[Sequence[Span]], query: Coref) -> tuple[bool, ...]:
    """Return, for each of the query's candidates, whether a resolver put it in the pronoun's cluster.

    Args:
        clusters: The resolver's clusters for the query's text, with mentions as character spans.
        query: The question. A mention counts as its pronoun only if it has no other word, so the cluster of
            "her boat" is not the cluster of "her".
    """
    start, end = query.pronoun

    def is_pronoun(span: Span) -> bool:
        covers_pronoun = span[0] <= start and end <= span[1]
        return covers_pronoun and letters_and_digits(query.text[slice(*span)]) == query.text[start:end]

    linked = [mention for cluster in clusters if any(map(is_pronoun, cluster)) for mention in cluster]
    return tuple(any(denotes(query.text, m, candidate) for m in linked) for candidate in query.candidates)


def name_words(text: str, span: Span) -> set[str]:
    """Return the words in a span of `text`, in lower case."""
    return set(re.findall(r"\w+", text[slice(*span)].lower()))


def as_choice(query: Coref, pick: Span | None) -> tuple[bool, ...]:
    """Return, for each of the query's candidates, whether it is the name that a baseline picked.

    A pick counts as a candidate if it overlaps it. A pick that overlaps no candidate may be another mention
    of the same person, so it counts if all the words of one name are in the other ("Lee" and "Ann Lee").

    Args:
        query: The question.
        pick: The span of the picked name, or None if the baseline found no name to pick.
    """
    if pick is None or pick in query.candidates:
        return tuple(candidate == pick for candidate in query.candidates)
    by_overlap = tuple(overlaps(pick, candidate) for candidate in query.candidates)
    if any(by_overlap):
        return by_overlap
    words = name_words(query.text, pick)
    names = (name_words(query.text, candidate) for candidate in query.candidates)
    return tuple(bool(words) and (words <= name or name <= words) for name in names)
