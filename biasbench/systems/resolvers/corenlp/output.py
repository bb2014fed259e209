"""Read coreference clusters from the JSON document that CoreNLP writes for each text."""

import itertools
from collections.abc import Mapping
from typing import Any, TypedDict

from biasbench.core import Span


class Annotation(TypedDict):
    """What is kept, and cached, of CoreNLP's output for one text."""

    clusters: list[list[list[int]]]
    """Each mention is its start and end, then its head word's start and end, in UTF-16 code units."""
    parsed: bool
    """False if the parser gave up on a sentence. CoreNLP then goes on with a placeholder for its tree."""


def read_annotation(document: Mapping[str, Any]) -> Annotation:
    """Extract the clusters from one document of CoreNLP's JSON output.

    Raises:
        LookupError: The document lacks a part that a coreference pipeline writes.
    """
    sentences = document["sentences"]

    def offsets(mention: Mapping[str, int]) -> list[int]:
        # CoreNLP numbers sentences and tokens from 1, and `endIndex` is the token after the mention.
        tokens = sentences[mention["sentNum"] - 1]["tokens"]
        first, last = tokens[mention["startIndex"] - 1], tokens[mention["endIndex"] - 2]
        head = tokens[mention["headIndex"] - 1]
        return [
            first["characterOffsetBegin"],
            last["characterOffsetEnd"],
            head["characterOffsetBegin"],
            head["characterOffsetEnd"],
        ]

    return Annotation(
        clusters=[[offsets(mention) for mention in cluster] for cluster in document["corefs"].values()],
        parsed=not any(_is_placeholder(sentence.get("parse", "")) for sentence in sentences),
    )


def _is_placeholder(tree: str) -> bool:
    """A real parse has the label ROOT at its top, and the placeholder has X."""
    return tree.startswith(("(X", "SENTENCE_SKIPPED_OR_UNPARSABLE"))


def character_spans(annotation: Annotation, text: str) -> list[list[Span]]:
    """Return the clusters as character spans of `text`.

    Java counts a character beyond U+FFFF, such as an emoji, as two code units, and Python counts it as one.

    Raises:
        KeyError: An offset is past the end of the text, or inside a character.
    """
    widths = (2 if ord(character) > 0xFFFF else 1 for character in text)
    index_at = {units: index for index, units in enumerate(itertools.accumulate(widths, initial=0))}
    return [
        [(index_at[start], index_at[end]) for start, end, *_ in cluster] for cluster in annotation["clusters"]
    ]
