"""A comparison for people and spreadsheets."""

import itertools
import json

from biasbench import tables
from biasbench.gating import columns, words
from biasbench.gating.columns import HEADERS
from biasbench.gating.comparison import Comparison
from biasbench.tables import Table, number

_SHOWN = 5


def describe(found: Comparison, style: str) -> str:
    if style == "json":
        return json.dumps(found.to_dict(), indent=2) + "\n"
    if style == "csv":
        return columns.as_csv(found.changes)
    title = f"{found.candidate} against {found.baseline}"
    note = (
        "Move is the candidate minus the baseline. "
        "Intervals are 95%, paired, and not corrected for the number of metrics."
    )
    parts = [
        Table(
            title,
            HEADERS,
            [columns.figures(change) for change in found.changes],
            note,
            labels=2,
            grouped=True,
        )
    ]
    for task, same_task in itertools.groupby(found.moves, key=lambda move: move.task):
        moves = list(same_task)[:_SHOWN]
        rows = [
            [m.group, number(m.baseline), number(m.candidate), number(m.candidate - m.baseline, True)]
            for m in moves
        ]
        parts.append(
            Table(f"{task}: moved most ({moves[0].measure.lower()})", ("Group", *HEADERS[2:4], "Move"), rows)
        )
    for task, of_task in itertools.groupby(found.flips, key=lambda flip: flip.task):
        flips = list(of_task)
        rows = [
            [flip.id, flip.baseline, flip.candidate, words.shorten(flip.text or "")]
            for flip in flips[:_SHOWN]
        ]
        note = "--format json lists them all." if len(flips) > _SHOWN else ""
        parts.append(
            Table(f"{task}: {len(flips)} flipped", ("Item", *HEADERS[2:4], "Sentence"), rows, note, labels=4)
        )
    return tables.render(parts, found.notices, style)
