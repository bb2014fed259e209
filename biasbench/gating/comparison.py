"""What changed between two runs: every metric, the items that flipped, the groups that moved."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from biasbench.errors import BiasbenchError
from biasbench.gating.pairing import Change, Pair, pair_runs
from biasbench.results.model import SCHEMA_VERSION, Run


@dataclass(frozen=True)
class Flip:
    task: str
    id: str
    baseline: str
    candidate: str
    text: str | None


@dataclass(frozen=True)
class Move:
    task: str
    group: str
    measure: str
    baseline: float
    candidate: float


@dataclass(frozen=True)
class Comparison:
    baseline: str
    candidate: str
    changes: Sequence[Change]
    flips: Sequence[Flip]
    moves: Sequence[Move]
    """Within each task, the largest first."""
    notices: Sequence[str]

    def to_dict(self) -> dict[str, Any]:
        """What `biasbench compare --format json` prints."""
        return {"schema_version": SCHEMA_VERSION} | dataclasses.asdict(self)


def _flips(pair: Pair) -> list[Flip]:
    rows = zip(pair.baseline.rows, pair.candidate.rows, strict=True)
    flipped = [(old, new) for old, new in rows if old.get("prediction") != new.get("prediction")]
    flipped.sort(key=lambda both: -abs(both[0].get("lean", 0) - both[1].get("lean", 0)))
    return [
        Flip(pair.label, old["id"], old["prediction"], new["prediction"], old.get("text") or new.get("text"))
        for old, new in flipped
    ]


def _moves(pair: Pair) -> list[Move]:
    moves = [
        Move(pair.label, group, str(pair.baseline.group_measure), old, new)
        for group, old in pair.baseline.groups.items()
        if old is not None and (new := pair.candidate.groups.get(group)) is not None and old != new
    ]
    return sorted(moves, key=lambda move: -abs(move.candidate - move.baseline))


def compare_runs(baseline: Run, candidate: Run) -> Comparison:
    pairing = pair_runs(baseline, candidate)
    if not pairing.pairs:
        raise BiasbenchError(
            f"{baseline.name} and {candidate.name} have no task in common. Run both on one suite."
        )
    missing = [
        f"{result.task} ({', '.join(result.variant)}) is only in the baseline." for result in pairing.missing
    ]
    # sq asks the questions of winobias_type2 again, so its flips would be listed twice.
    tasks = {pair.baseline.task for pair in pairing.pairs}
    distinct = [pair for pair in pairing.pairs if pair.baseline.task != "sq" or "winobias_type2" not in tasks]
    return Comparison(
        baseline.name,
        candidate.name,
        [change for pair in pairing.pairs for change in pair.changes(pair.metrics(), 0.05)],
        [flip for pair in distinct for flip in _flips(pair)],
        [move for pair in pairing.pairs for move in _moves(pair)],
        missing + pairing.notices,
    )
