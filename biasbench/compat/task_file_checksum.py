"""The checksum of a task file as format 1 computed it, so that the signatures of its results still match."""

import dataclasses
from collections.abc import Sequence

from biasbench.core import Cloze
from biasbench.tasks.base import Dataset, Item
from biasbench.text.english import PRONOUNS


def format_1_checksum(items: Sequence[Item], texts: Sequence[str]) -> str:
    """Rebuild the items as format 1 made them, and return their checksum.

    Args:
        items: The task file's items, as the current format reads them.
        texts: Each item's sentence as the user wrote it. Rows with equal text were one cluster.
    """
    rebuilt = []
    first_with_text: dict[str, str] = {}
    for item, text in zip(items, texts, strict=True):
        assert isinstance(item.query, Cloze)
        candidates = item.query.candidates[:2]
        averaged = not PRONOUNS.issuperset(map(str.lower, candidates))
        query = Cloze(item.query.text, item.query.slot, candidates, mean=averaged)
        cluster = first_with_text.setdefault(text, item.id)
        rebuilt.append(dataclasses.replace(item, cluster=cluster, query=query))
    return Dataset(rebuilt).content_checksum()
