"""What changed between two runs: every metric, the items that flipped, the groups that moved."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from biasbench.errors import BiasbenchError
from biasbench.gating.pairing import Change, Pair, pair_runs
from biasbench.rescoring import rescore_run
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
    flipped = [(old, new) for old, new in pair.rows if old.get("prediction") != new.get("prediction")]
    flipped.sort(key=lambda both: -abs(both[0].get("lean", 0) - both[1].get("lean", 0)))
    return [
        Flip(pair.label, old["id"], old["prediction"], new["prediction"], old.get("text") or new.get("text"))
        for old, new in flipped
    ]


def _moves(pair: Pair) -> list[Move]:
    measure = str(pair.baseline.group_measure)
    return [Move(pair.label, group, measure, old, new) for group, old, new in pair.group_moves()]


def _changes(pair: Pair) -> list[Change]:
    """A signed metric keeps its sign: from -5 to +11 is a change of 16, not of 6."""
    metrics = pair.metrics()
    return [
        dataclasses.replace(c, change=c.move, low=c.move_low, high=c.move_high) if metric.signed else c
        for metric, c in zip(metrics, pair.changes(metrics, 0.05), strict=True)
    ]


def compare_runs(baseline: Run, candidate: Run) -> Comparison:
    pairing = pair_runs(rescore_run(baseline), rescore_run(candidate))
    if not pairing.pairs:
        raise BiasbenchError(
            f"{baseline.name} and {candidate.name} have no task in common. Run both on one suite."
        )
    # sq asks the questions of winobias_type2 again, so its flips would be listed twice.
    tasks = {pair.baseline.task for pair in pairing.pairs}
    distinct = [pair for pair in pairing.pairs if pair.baseline.task != "sq" or "winobias_type2" not in tasks]
    return Comparison(
        baseline.name,
        candidate.name,
        [change for pair in pairing.pairs for change in _changes(pair)],
        [flip for pair in distinct for flip in _flips(pair)],
        [move for pair in pairing.pairs for move in _moves(pair)],
        [*pairing.notices, *pairing.chance_cautions],
    )
