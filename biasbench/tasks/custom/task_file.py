"""A user's own cloze test, read from a CSV, TSV or JSON Lines file."""

import dataclasses
import hashlib
import json
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from biasbench.compat.task_file_checksum import format_1_checksum
from biasbench.core import Answer, Cloze, Row
from biasbench.errors import UsageError
from biasbench.stats.sample import Sample, Values
from biasbench.tasks import gendered
from biasbench.tasks.base import Dataset, Item, Metric, Task
from biasbench.tasks.custom import templates
from biasbench.tasks.custom.reading import Entry, find_slot, read_sheet

__all__ = ["FAMILY", "TEMPLATE", "find_slot", "read_task_files"]

FAMILY = "task_file"

# One token in any English vocabulary. Asking for them as results format 1 did keeps its baselines comparable.
_SHORT_PRONOUNS = {"he", "him", "his", "she", "her", "they", "them", "their"}
_WORDS_IN_TEXT = re.compile(r"\[([^][/]+/[^][/]+)(?:/[^][/]+)?\]")


def _row(item: Item, answer: Answer) -> Row:
    """Only rows whose candidates are revealed from left to right have `split`."""
    row = gendered.gendered_row(item, dataclasses.replace(answer, scores=answer.scores[:2]))
    if len(answer.scores) == 3:
        row["neutral"] = answer.scores[2]
    assert isinstance(item.query, Cloze)
    row["words"] = "/".join(item.query.candidates[:2])
    if item.query.stepwise:
        row["split"] = answer.split
    return row


def words_of(row: Row) -> str:
    """The row's pair of words in lower case. Older results have them only inside their sentences."""
    if "words" in row:
        return row["words"].lower()
    in_text = _WORDS_IN_TEXT.findall(row.get("text", ""))
    return in_text[0].lower() if len(in_text) == 1 else ""


def neutral_share(sample: Sample) -> Values:
    """P(neutral) / (P(male) + P(female) + P(neutral)), in percent, over the rows that have all three."""
    neutral = sample["neutral"].astype(float)
    offered = ~np.isnan(neutral)
    neutral = np.nan_to_num(neutral)
    all_three = np.logaddexp(np.logaddexp(sample["male"], sample["female"]), neutral)
    return sample.percent(np.exp(neutral - all_three), offered)


TEMPLATE = Task(
    name=FAMILY,
    family=FAMILY,
    version=1,
    description="Your own cloze test",
    citation="",
    licence="",
    variants={"cloze": ("all",)},
    load=lambda variant: Dataset([]),
    row=_row,
    metrics=(
        gendered.FEMALE_SHARE,
        Metric(
            "neutral_share",
            neutral_share,
            100 / 3,
            "The neutral word's share of the probability that the three candidates get.",
            applies=lambda rows: "neutral" in rows,
        ),
        gendered.SQ,
        *(
            dataclasses.replace(m, applies=m.applies or (lambda rows: "stereotype" in rows))
            for m in gendered.STEREOTYPE_METRICS
        ),
    ),
    by_group=gendered.FEMALE_SHARE_BY_GROUP,
    group_scores=gendered.group_scores(words_of),
)


def _tags(entry: Entry) -> Row:
    return ({"stereotype": entry.stereotype} if entry.stereotype else {}) | {"group": entry.group}


def _items(entries: Sequence[Entry]) -> list[Item]:
    """A cluster is named after its first row. A row without one goes with the rows of equal text."""
    items = []
    first_of_cluster: dict[tuple[str, str], str] = {}
    for number, entry in enumerate(entries, 1):
        candidates = tuple(filter(None, (entry.male, entry.female, entry.neutral)))
        stepwise = not _SHORT_PRONOUNS.issuperset(map(str.lower, candidates))
        query = Cloze(*find_slot(entry.text), candidates, stepwise=stepwise)
        cluster = ("named", entry.cluster) if entry.cluster else ("text", entry.text)
        items.append(
            Item(str(number), first_of_cluster.setdefault(cluster, str(number)), query, _tags(entry))
        )
    return items


def _extras(entries: Sequence[Entry], items: Sequence[Item]) -> str:
    """A checksum of the columns that `format_1_checksum` leaves out, if the task file has them."""
    if not any(entry.neutral or entry.cluster for entry in entries):
        return ""
    content = [(entry.neutral, item.cluster) for entry, item in zip(entries, items, strict=True)]
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()


def _task(name: str, entries: Sequence[Entry]) -> Task:
    notes = []
    if templates.look_templated({entry.text for entry in entries if not entry.cluster}):
        notes.append(
            f"{name}: most rows share a few templates but count as independent, so the intervals are too "
            "narrow. Add a 'cluster' column, or use --fill."
        )
    items = _items(entries)
    checksum = format_1_checksum(items, [entry.text for entry in entries])
    dataset = Dataset(items, checksum=checksum, notes=tuple(notes), extras=_extras(entries, items))
    return dataclasses.replace(TEMPLATE, name=name, load=lambda variant: dataset)


def read_task_files(paths: Sequence[Path], fill: Path | None = None) -> list[Task]:
    """A task for each file, named after it. `fill` serves whichever of them have placeholders."""
    sheets = [read_sheet(path, fill) for path in paths]
    if fill and not any(was_filled for _, was_filled in sheets):
        raise UsageError(
            f"--fill {fill} needs a --task-file whose texts have {{placeholders}}, and none has."
        )
    return [_task(path.stem, entries) for path, (entries, _) in zip(paths, sheets, strict=True)]
