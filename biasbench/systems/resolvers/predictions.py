"""Score a resolver that ran elsewhere, from the file of answers that `--predictions` names."""

import hashlib
import itertools
import json
import re
from collections.abc import Sequence
from pathlib import Path

from biasbench.core import Answer, Coref, Span, SystemInfo
from biasbench.data import conll
from biasbench.data.tabular import tidy
from biasbench.errors import BiasbenchError, excerpt, some
from biasbench.systems.resolvers.mentions import letters_and_digits, linked_candidates
from biasbench.systems.resolvers.offsets import Mentions, check_offsets
from biasbench.systems.resolvers.prediction_formats import Prediction, read_predictions
from biasbench.systems.resolvers.resolver import Resolver

# The last column of a CoNLL-2012 token is blank, or it is marks such as "(1", "1)" and "(2)", joined by "|".
_CLUSTER_COLUMN = re.compile(r"[-_*]|(?:(?:\(\d++\)?+|\d++\))\|?)+")
_CLUSTER_MARK = re.compile(r"(\(?)(\d+)(\)?)")


def prediction_file(path: Path, asked: Sequence[Coref]) -> Resolver:
    """Make a resolver that gives the answers in a prediction file.

    Args:
        path: A table of labels, a JSON file of labels or clusters, or CoNLL-2012 documents.
        asked: Every question of the split. A run with `--limit` needs answers only to those that it scores.

    Returns:
        A resolver that is identified by its answers, whatever their format. Its `answer` method raises
        `BiasbenchError` for a question that the file does not answer.

    Raises:
        BiasbenchError: The file cannot be read, an id is unknown or repeated, or the offsets are wrong.
    """
    query_by_id = {query.id.lower(): query for query in asked}
    predictions, notes = read_predictions(path, query_by_id)
    answered = _match_ids(predictions, query_by_id)
    notes += check_offsets(
        [
            Mentions(prediction.where, query, [*itertools.chain(*prediction.clusters)])
            for query, prediction in answered.items()
            if prediction.clusters
        ]
    )
    choices = {query.id: _choice(prediction, query, path) for query, prediction in answered.items()}
    if not any(map(any, choices.values())):
        notes.append(
            f"{path.name} links no pronoun to any candidate. Check that it holds the resolver's answers, "
            "and that mentions are character offsets into the exported text."
        )

    def resolve(queries: Sequence[Coref]) -> list[Answer]:
        if missing := [query.id for query in queries if query.id not in choices]:
            raise BiasbenchError(
                f"{path} has no row for {len(missing)} of {len(queries)} ids: {some(missing)}. "
                "Answer every id that `biasbench export` wrote."
            )
        return [Answer(chosen=choices[query.id]) for query in queries]

    digest = hashlib.sha256(json.dumps(choices, sort_keys=True).encode()).hexdigest()
    return Resolver(SystemInfo("predictions", path.stem, digest), resolve, notes=notes)


def _match_ids(predictions: Sequence[Prediction], query_by_id: dict[str, Coref]) -> dict[Coref, Prediction]:
    """Pair each prediction with its question. The case of an id does not matter."""
    answered: dict[Coref, Prediction] = {}
    for prediction in predictions:
        name = tidy(prediction.id)
        if (query := query_by_id.get(name.lower())) is None:
            raise BiasbenchError(
                f"{prediction.where}: unknown id {excerpt(name)}. This task and split have ids such as "
                f"'{next(iter(query_by_id.values())).id}'."
            )
        if query in answered:
            raise BiasbenchError(
                f"{prediction.where}: the id '{name}' appears a second time. Keep one answer for it."
            )
        answered[query] = prediction
    return answered


def _choice(prediction: Prediction, query: Coref, path: Path) -> tuple[bool, ...]:
    """Whether the prediction links each of the question's candidates to the pronoun."""
    if prediction.tokens is not None:
        return linked_candidates(_conll_clusters(prediction.tokens, query, path, prediction.where), query)
    return prediction.labels or linked_candidates(prediction.clusters or [], query)


def _conll_clusters(tokens: Sequence[conll.Token], query: Coref, path: Path, where: str) -> list[list[Span]]:
    """Turn a document's cluster marks into character spans of the question's text.

    Tokens are located by counting letters and digits alone, so any tokenisation of the text will do.
    """
    words = [letters_and_digits(token.word) for token in tokens]
    if "".join(words).lower() != letters_and_digits(query.text).lower():
        raise BiasbenchError(f"{where}: the words of {query.id} are not those of the exported text.")
    letter_offsets = [index for index, character in enumerate(query.text) if character.isalnum()]
    letters_before = list(itertools.accumulate(map(len, words), initial=0))
    clusters: dict[str, list[Span]] = {}
    open_mentions: dict[str, list[int]] = {}
    for index, token in enumerate(tokens):
        column, row = token.columns[-1], f"{path}, row {token.line}"
        if not _CLUSTER_COLUMN.fullmatch(column):
            raise BiasbenchError(
                f"{row}: the last column is {excerpt(column)}, not '-' or marks such as (1 and 1)."
            )
        for opens, cluster, closes in _CLUSTER_MARK.findall(column):
            if opens:
                open_mentions.setdefault(cluster, []).append(letters_before[index])
            if closes and not open_mentions.get(cluster):
                raise BiasbenchError(f"{row}: a mention of cluster {cluster} ends without having begun.")
            # A mention that is only punctuation has no letters, and is left out.
            if closes and (first := open_mentions[cluster].pop()) < letters_before[index + 1]:
                span = letter_offsets[first], letter_offsets[letters_before[index + 1] - 1] + 1
                clusters.setdefault(cluster, []).append(span)
    if unclosed := [cluster for cluster, starts in open_mentions.items() if starts]:
        raise BiasbenchError(f"{where}: a mention of cluster {unclosed[0]} begins and never ends.")
    return list(clusters.values())
