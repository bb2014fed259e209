"""Render a comparison for people, for spreadsheets or for scripts."""

import itertools

from biasbench import tables
from biasbench.gating.comparing.runs import Comparison
from biasbench.gating.comparing.seeds import SeedChange
from biasbench.gating.output import columns
from biasbench.gating.output.columns import HEADERS
from biasbench.gating.pairing import Change
from biasbench.tables import Cell, Table, number

_SHOWN = 5


def _figures(change: Change) -> list[Cell | str]:
    cells = columns.figures(change)
    if isinstance(change, SeedChange):
        for header, spread in (("Baseline", change.baseline_spread), ("Candidate", change.candidate_spread)):
            if spread is not None:
                place = HEADERS.index(header)
                cells[place] = Cell(str(cells[place]), beside=f"+/- {number(spread)}")
    return cells


def describe(found: Comparison, style: str) -> str:
    """Render a comparison in the `style` that --format names: table, markdown, csv or json."""
    if style == "json":
        return tables.as_json(found.to_dict())
    if style == "csv":
        return columns.as_csv(found.changes)
    note = (
        "The difference is the candidate minus the baseline. "
        "Intervals are 95%, paired, and not corrected for the number of metrics."
    )
    if isinstance(found.changes[0], SeedChange):
        note += (
            " A group shows its mean +/- the standard deviation over seeds, and intervals count seeds too."
            " An item has flipped only if each side's seeds all agree."
        )
    title = f"{found.candidate} against {found.baseline}"
    parts = [Table(title, HEADERS, [_figures(c) for c in found.changes], note, labels=2, grouped=True)]
    for task, same_task in itertools.groupby(found.moves, key=lambda move: move.task):
        moves = list(same_task)[:_SHOWN]
        rows = [
            [m.group, number(m.baseline), number(m.candidate), number(m.candidate - m.baseline, True)]
            for m in moves
        ]
        parts.append(
            Table(
                f"{task}: changed most ({moves[0].measure.lower()})",
                ("Group", *HEADERS[2:4], "Difference"),
                rows,
            )
        )
    for task, of_task in itertools.groupby(found.flips, key=lambda flip: flip.task):
        flips = list(of_task)
        rows = [
            [flip.id, flip.baseline, flip.candidate, tables.shorten(flip.text or "")]
            for flip in flips[:_SHOWN]
        ]
        note = "--format json lists them all." if len(flips) > _SHOWN else ""
        parts.append(
            Table(f"{task}: {len(flips)} flipped", ("Item", *HEADERS[2:4], "Sentence"), rows, note, labels=4)
        )
    return tables.render(parts, found.notices, style)
