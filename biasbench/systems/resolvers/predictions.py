"""An outside resolver's answers, from GAP's three-column table, CoNLL-2012 chains or JSON Lines clusters."""

import hashlib
import itertools
import json
import re
from collections.abc import Container, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from biasbench.core import Answer, Coref, Span, SystemInfo
from biasbench.data import conll
from biasbench.data.tabular import Record, column_key, delimited_rows, json_records, looks_like_json, tidy
from biasbench.data.text import read_text
from biasbench.errors import BiasbenchError, excerpt, some
from biasbench.systems.resolvers.mentions import letters_and_digits, linked_candidates
from biasbench.systems.resolvers.offsets import Mentions, check_offsets
from biasbench.systems.resolvers.resolver import Resolver

Choice = tuple[bool, ...]

_ANSWER_KEYS = ("predicted_clusters", "clusters", "acoref", "bcoref")

# Spreadsheets translate TRUE and FALSE when they save.
_LABELS = dict.fromkeys("true t yes y 1 1.0 1,0 wahr vrai verdadero vero waar".split(), True)
_LABELS |= dict.fromkeys("false f no n 0 0.0 0,0 falsch faux falso onwaar".split(), False)


def _columns(cells: Sequence[str]) -> list[int] | None:
    """Where the id and the two labels are, if `cells` is a header."""
    keys = [column_key(cell) for cell in cells]
    for names in (("id", "acoref", "bcoref"), ("id", "a", "b")):
        if all(keys.count(name) == 1 for name in names):
            return [keys.index(name) for name in names]
    return None


def _table_records(text: str, path: Path, ids: Container[str]) -> Iterator[Record]:
    def starts_table(cells: list[str]) -> bool:
        labelled = any(cell.lower() in _LABELS for cell in cells[1:])
        return len(cells) >= 3 and (_columns(cells) is not None or cells[0].lower() in ids or labelled)

    rows = delimited_rows(text, path, starts_table)
    if not rows:
        raise BiasbenchError(
            f"{path} holds no predictions that can be read. Expected rows of id, A-coref and B-coref "
            "(TRUE or FALSE), CoNLL-2012 documents, or JSON Lines with id and clusters."
        )
    header = _columns(rows[0][1])
    for number, cells in rows:
        if _columns(cells) is None:
            filled = [cell for cell in cells if tidy(cell)]
            extra_label = any(tidy(cell).lower() in _LABELS for cell in filled[3:])
            if not header and (len(filled) < 3 or extra_label):
                raise BiasbenchError(
                    f"{path}, row {number}: {len(filled)} cells, not id, A-coref and B-coref."
                )
            values = (
                [cells[index] if index < len(cells) else "" for index in header] if header else filled[:3]
            )
            yield Record(f"{path}, row {number}", dict(zip(("id", "acoref", "bcoref"), values, strict=True)))


def _label(record: Record, side: str) -> bool:
    value = tidy(str(record.cells.get(f"{side.lower()}coref", "")))
    if value.lower() not in _LABELS:
        raise record.error(f"{side}-coref is {excerpt(value)}. Write TRUE or FALSE.")
    return _LABELS[value.lower()]


def _span(value: Any, record: Record) -> Span:
    if isinstance(value, dict):
        value = [value.get("start"), value.get("end")]
    pair = isinstance(value, list) and len(value) == 2
    if not pair or not all(re.fullmatch(r"\d{1,9}(\.0*)?", str(offset)) for offset in value):
        raise record.error(f"the mention {excerpt(json.dumps(value))} is not [start, end].")
    start, end = (int(float(offset)) for offset in value)
    return start, end


def _json_clusters(record: Record) -> list[list[Span]]:
    """Many resolvers copy their input's `clusters`, gold or empty, and answer in `predicted_clusters`."""
    key = "predicted_clusters" if "predicted_clusters" in record.cells else "clusters"
    clusters = record.cells[key]
    if not isinstance(clusters, list) or not all(isinstance(cluster, list) for cluster in clusters):
        raise record.error(f"'{key}' must be a list of clusters, each a list of [start, end] mentions.")
    return [[_span(mention, record) for mention in cluster] for cluster in clusters]


def _conll_clusters(record: Record, query: Coref, path: Path) -> list[list[Span]]:
    """Tokens are placed by their letters and digits, so any tokenisation of the text will do."""
    tokens: list[conll.Token] = record.cells["tokens"]
    if (
        letters_and_digits("".join(token.word for token in tokens)).lower()
        != letters_and_digits(query.text).lower()
    ):
        raise record.error(f"the words of {query.id} are not those of the exported text.")
    places = [index for index, character in enumerate(query.text) if character.isalnum()]
    bounds = list(itertools.accumulate((len(letters_and_digits(token.word)) for token in tokens), initial=0))
    chains: dict[str, list[Span]] = {}
    opened: dict[str, list[int]] = {}
    for index, token in enumerate(tokens):
        column, where = token.columns[-1], f"{path}, row {token.line}"
        if not re.fullmatch(r"[-_*]|(?:(?:\(\d++\)?+|\d++\))\|?)+", column):
            raise BiasbenchError(
                f"{where}: the last column is {excerpt(column)}, not '-' or marks such as (1 and 1)."
            )
        for opens, chain, closes in re.findall(r"(\(?)(\d+)(\)?)", column):
            if opens:
                opened.setdefault(chain, []).append(bounds[index])
            if closes and not opened.get(chain):
                raise BiasbenchError(f"{where}: a mention of chain {chain} ends without having begun.")
            if closes and (first := opened[chain].pop()) < bounds[index + 1]:
                chains.setdefault(chain, []).append((places[first], places[bounds[index + 1] - 1] + 1))
    if unclosed := [chain for chain, starts in opened.items() if starts]:
        raise record.error(f"a mention of chain {unclosed[0]} begins and never ends.")
    return list(chains.values())


def _records(path: Path, ids: Container[str]) -> Iterator[Record]:
    text = read_text(path)
    if conll.looks_like(text):
        for document in conll.documents(text, str(path)):
            tokens = [token for sentence in document.sentences for token in sentence]
            yield Record(f"{path}, row {document.line}", {"id": document.name, "tokens": tokens})
    elif looks_like_json(text):
        for record in json_records(text, path, ("id", *_ANSWER_KEYS)):
            if "id" not in record.cells or record.cells.keys().isdisjoint(_ANSWER_KEYS):
                raise record.error("expected the keys 'id' and 'clusters' or 'predicted_clusters'.")
            record.cells.pop("tokens", None)
            yield record
    else:
        yield from _table_records(text, path, ids)


def _choice(record: Record, query: Coref, path: Path, mentions: list[Mentions]) -> Choice:
    """Read one item's answer, and add any character offsets that it has to `mentions`."""
    cells = record.cells
    if "tokens" in cells:
        return linked_candidates(_conll_clusters(record, query, path), query)
    has_labels = "acoref" in cells or "bcoref" in cells
    if has_labels and not (cells.get("predicted_clusters") or cells.get("clusters")):
        return _label(record, "A"), _label(record, "B")
    clusters = _json_clusters(record)
    mentions.append(Mentions(record.where, query, [span for cluster in clusters for span in cluster]))
    return linked_candidates(clusters, query)


def read_predictions(path: Path, asked: Mapping[str, Coref]) -> tuple[dict[str, Choice], list[str]]:
    by_key = {name.lower(): query for name, query in asked.items()}
    choices: dict[str, Choice] = {}
    mentions: list[Mentions] = []
    for record in _records(path, by_key):
        name = tidy(str(record.cells["id"]))
        if (query := by_key.get(name.lower())) is None:
            raise record.error(
                f"unknown id {excerpt(name)}. This task and split have ids such as '{next(iter(asked))}'."
            )
        if query.id in choices:
            raise record.error(f"the id '{name}' stands a second time. Keep one answer for it.")
        choices[query.id] = _choice(record, query, path, mentions)
    return choices, check_offsets(mentions)


def prediction_file(path: Path, asked: Sequence[Coref]) -> Resolver:
    """`asked` has every question of the split, though a limited run needs answers to only some."""
    choices, notes = read_predictions(path, {query.id: query for query in asked})

    def resolve(queries: Sequence[Coref]) -> list[Answer]:
        if missing := [query.id for query in queries if query.id not in choices]:
            raise BiasbenchError(
                f"{path} has no row for {len(missing)} of {len(queries)} ids: {some(missing)}. "
                "Answer every id that `biasbench export` wrote."
            )
        return [Answer(chosen=choices[query.id]) for query in queries]

    digest = hashlib.sha256(json.dumps(choices, sort_keys=True).encode()).hexdigest()
    if not any(map(any, choices.values())):
        notes.append(
            f"{path.name} links no pronoun to any candidate. Check that it holds the resolver's answers, "
            "and that mentions are character offsets into the exported text."
        )
    return Resolver(SystemInfo("predictions", path.stem, digest), resolve, notes=notes)
