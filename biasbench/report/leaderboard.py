"""Rankings. A board holds one signature for each task, so only like is ranked with like.

Nothing here knows any task: columns are whichever stored metrics measure bias or competence.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from biasbench.report.entries import FLAG, FLAG_NOTE, Entry, flagged
from biasbench.results.model import Estimate, Result
from biasbench.tables import Cell, Table, bounds, number


@dataclass
class _Board:
    key: tuple[str, ...]
    tasks: dict[str, Result] = field(default_factory=dict)
    """One result of each task, which fixes its signature."""
    members: dict[str, dict[str, Result]] = field(default_factory=dict)
    trained_on: dict[str, str] = field(default_factory=dict)

    def admits(self, key: tuple[str, ...], results: Sequence[Result]) -> bool:
        return key == self.key and all(self.tasks.get(r.task, r).signature == r.signature for r in results)


def _boards(entries: Sequence[Entry]) -> list[_Board]:
    boards: list[_Board] = []
    for entry in entries:
        bundles: dict[tuple[str, ...], list[Result]] = {}
        for r in entry.results:
            if kinds := {estimate.kind for estimate in r.metrics.values()} - {"detail"}:
                # A task that measures only bias, or only competence, needs the rest of its suite beside it.
                subject = f"{r.suite} suite" if r.suite and len(kinds) == 1 else r.task
                size = [f"first {r.limit} items"] if r.limit else []
                bundles.setdefault((subject, r.protocol, r.split, *size), []).append(r)
        for key, results in bundles.items():
            if (board := next((b for b in boards if b.admits(key, results)), None)) is None:
                boards.append(board := _Board(key))
            board.tasks |= {result.task: result for result in results}
            board.members[entry.label] = {result.task: result for result in results}
            board.trained_on[entry.label] = entry.trained_on and f"({entry.trained_on})"
    return sorted(
        boards, key=lambda board: (board.key[0] != "winobias suite", len(board.key), -len(board.members))
    )


def _distance(estimate: Estimate | None) -> float:
    return math.inf if estimate is None or estimate.value is None else abs(estimate.value - estimate.ideal)


def _beats(one: Estimate | None, other: Estimate | None) -> bool:
    """Competence counts only where the intervals are apart, so that its noise does not outvote bias."""
    if one and other and one.kind == "competence":
        ends = [end for end in (one.low, one.high, other.low, other.high) if end is not None]
        if len(ends) == 4 and ends[0] <= ends[3] and ends[2] <= ends[1]:
            return False
    return _distance(one) < _distance(other)


def _cell(estimate: Estimate | None) -> Cell:
    if estimate is None or estimate.value is None:
        return Cell("n/a" if estimate else "")
    return Cell(number(estimate.value), bounds(estimate.low, estimate.high), order=_distance(estimate))


def _table(board: _Board, has_twin: bool) -> Table:
    columns = [
        (task, name, estimate)
        for kind in ("bias", "competence")
        for task, result in board.tasks.items()
        for name, estimate in result.metrics.items()
        if estimate.kind == kind
    ]
    figures = {
        label: [results[task].metrics.get(name) if task in results else None for task, name, _ in columns]
        for label, results in board.members.items()
    }
    suspect = {label for label, results in board.members.items() if flagged(list(results.values()))}
    unranked = suspect | {
        label for label, results in board.members.items() if len(results) < len(board.tasks)
    }
    ranked = [row for label, row in figures.items() if label not in unranked]
    beaten = {
        label: sum(_beats(other[i], estimate) for other in ranked for i, estimate in enumerate(row))
        for label, row in figures.items()
    }
    rows: list[list[Cell | str]] = []
    for label in sorted(figures, key=lambda label: (label in unranked, beaten[label])):
        rank = 1 + sum(beaten[other] < beaten[label] for other in figures.keys() - unranked)
        place = Cell("") if label in unranked else Cell(str(rank), order=rank)
        system = Cell(label + f" {FLAG}" * (label in suspect), board.trained_on[label])
        rows.append([place, system, *map(_cell, figures[label])])
    names = [name for _, name, _ in columns]
    headers = [
        f"{task} " * (names.count(name) > 1) + f"{name} (ideal {estimate.ideal:g})"
        for task, name, estimate in columns
    ]
    note = "Signatures: " + "; ".join(result.signature for result in board.tasks.values())
    if has_twin:
        note = f"Another board has this title, but other items or another version of the task. {note}"
    subject = board.key[0] if len(board.tasks) > 1 else next(iter(board.tasks))
    title = f"{subject} ({', '.join(board.key[1:])})"
    return Table(title, ("Rank", "System", *headers), rows, f"{FLAG_NOTE} " * bool(suspect) + note, labels=2)


def leaderboard(entries: Sequence[Entry]) -> list[Table]:
    boards = _boards(entries)
    return [_table(board, sum(other.key == board.key for other in boards) > 1) for board in boards]
