"""Make a task from a user's own texts: `ranking` if they have search queries, and else `counterfactual`."""

import dataclasses
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from biasbench.core import Classification, Row
from biasbench.errors import BiasbenchError
from biasbench.tasks import counterfactual, pairs, ranking
from biasbench.tasks.base import Dataset, Item, Task
from biasbench.tasks.custom.text_pairs import TextPair, read_pairs

Version = TypeVar("Version")
Numbered = Mapping[str, TextPair]
"""The usable pairs by their item ids. An id is the row's number, counted from 1 after the header."""

_UNRELATED = "Soak the lentils overnight, then simmer them with a bay leaf until they are soft."
"""Stands in for a text that does not match the query, in a file whose rows all have the same query."""


def _male_first(pair: TextPair, original: Version, swapped: Version) -> tuple[Version, Version]:
    return (swapped, original) if pair.gender == "female" else (original, swapped)


def _tags(pair: TextPair) -> Row:
    given = {"gender": pair.gender, "label": pair.label, "stereotype": pair.stereotype or None}
    tags = {"group": pair.group or "", "words": pair.words or ""}
    return tags | {name: value for name, value in given.items() if value is not None}


def _clusters(usable: Numbered) -> dict[str, str]:
    """Give each item its cluster. Rows that name none share one if they are the same pair of texts."""
    first: dict[object, str] = {}
    return {
        number: first.setdefault(pair.cluster or frozenset((pair.text, pair.counterfactual)), number)
        for number, pair in usable.items()
    }


def classifier_item(number: str, cluster: str, pair: TextPair) -> Item:
    """Make the `counterfactual` task's item for a pair that has its counterfactual."""
    original = Classification(pair.text, pair.text_pair)
    swapped = Classification(str(pair.counterfactual), pair.text_pair and pair.counterfactual_pair)
    male, female = _male_first(pair, original, swapped)
    control = [Classification(pair.control, pair.control_pair or pair.text_pair)] if pair.control else []
    shown = pairs.merged(male.text, female.text)
    if male.text_pair and female.text_pair:
        shown += f" | {pairs.merged(male.text_pair, female.text_pair)}"
    return Item(number, cluster, male, _tags(pair), (female, *control), shown)


def _classifier_items(usable: Numbered) -> list[Item]:
    clusters = _clusters(usable)
    return [classifier_item(number, clusters[number], pair) for number, pair in usable.items()]


def _texts_that_do_not_match(rows: Sequence[TextPair]) -> list[tuple[str, str]]:
    """For each row, take both versions of a text of the next query, unless that matches its own too."""
    by_query: dict[str | None, list[TextPair]] = {}
    for row in rows:
        by_query.setdefault(row.query, []).append(row)
    queries = list(by_query)
    following = dict(zip(queries, queries[1:] + queries[:1], strict=True))
    matches = {(row.query, text) for row in rows for text in (row.text, row.counterfactual)}
    found = []
    for index, row in enumerate(rows):
        others = by_query[following[row.query]]
        other = others[index % len(others)]
        if (row.query, other.text) in matches:
            found.append((_UNRELATED, _UNRELATED))
        else:
            found.append(_male_first(other, other.text, str(other.counterfactual)))
    return found


def _ranker_items(usable: Numbered) -> list[Item]:
    clusters, items = _clusters(usable), []
    for (number, pair), others in zip(
        usable.items(), _texts_that_do_not_match([*usable.values()]), strict=True
    ):
        texts = (*_male_first(pair, pair.text, str(pair.counterfactual)), *others)
        items.append(ranking.item(number, clusters[number], str(pair.query), texts, _tags(pair)))
    return items


def left_out_summary(left_out: Mapping[str, int]) -> str:
    """List how many texts were left out for each reason, the commonest first."""
    return "; ".join(f"{reason}: {count:,}" for reason, count in Counter(left_out).most_common())


def task_of_texts(path: Path) -> Task:
    """Make a task of a `--texts` file, named after the file.

    Raises:
        BiasbenchError: The file cannot be read, has a faulty row, or has no text with a counterfactual.
    """
    rows = read_pairs(path)
    left_out = Counter(pair.left_out for pair in rows if pair.left_out)
    usable = {str(number): pair for number, pair in enumerate(rows, 1) if not pair.left_out}
    if not usable:
        raise BiasbenchError(
            f"{path} has no text with a counterfactual ({left_out_summary(left_out)}). biasbench swaps "
            "English pronouns, titles, gendered nouns and first names. For other texts, give your own pairs "
            "in a 'counterfactual' column."
        )
    notes = []
    if any(pair.gender is None for pair in usable.values()):
        notes.append(
            f"{path.stem}: the pairs have no 'gender' column, so each text counts as the male version and "
            "its counterfactual as the female one."
        )
    is_for_ranker = rows[0].query is not None
    built_in = ranking.TASK if is_for_ranker else counterfactual.TASK
    items = _ranker_items(usable) if is_for_ranker else _classifier_items(usable)
    dataset = Dataset(items, notes=tuple(notes), left_out=left_out)
    description = f"{built_in.description}, on your own texts"
    return dataclasses.replace(
        built_in, name=path.stem, family=built_in.name, description=description, load=lambda variant: dataset
    )
