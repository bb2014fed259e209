"""Work out which runs `report --base RUN BASE` refers to.

A checkpoint that biasbench did not train has no record of its base model, so the user names one.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path

from biasbench.core import SystemInfo
from biasbench.errors import UsageError, unknown
from biasbench.results.model import Run
from biasbench.results.seeds import without_seed


def _names(run: Run) -> set[str]:
    """A run goes by its own name, by its folder's, and by the name that it shares with its other seeds."""
    return {run.name, without_seed(run.name), *([run.path.name] if run.path else [])}


def _runs_called(name: str, runs: Sequence[Run]) -> list[Run]:
    found = (
        [run for run in runs if run.name == name]
        or [run for run in runs if name in _names(run)]
        or [run for run in runs if run.path and run.path.resolve() == Path(name).resolve()]
    )
    if not found:
        raise UsageError("--base: " + unknown("run", name, {run.name for run in runs}))
    return found


def _systems(runs: Sequence[Run]) -> list[SystemInfo]:
    return [run.results[0].system for run in runs]


def _only_model(name: str, runs: Sequence[Run]) -> SystemInfo:
    """Return the model of the runs that a base's `name` stands for."""
    first, *others = _systems(runs)
    if not all(map(first.same_as, others)):
        raise UsageError(
            f"--base: '{name}' stands for several models, and a base is one model. Name one run of them, "
            "or its folder."
        )
    return first


class NamedBases:
    """The base models that the user named."""

    def __init__(self, runs: Sequence[Run] = (), pairs: Iterable[tuple[str, str]] = ()) -> None:
        """Look the names up among the runs.

        Args:
            runs: All the runs of the report.
            pairs: The name of a run, or of a group of seeds, and the name of its base model's run.

        Raises:
            UsageError: A name is unknown or ambiguous, or a pair contradicts another pair or a manifest.
        """
        self._pairs: list[tuple[SystemInfo, SystemInfo]] = []
        self._base_runs: set[str] = set()
        for name, base_name in pairs:
            base_runs = _runs_called(base_name, runs)
            base = _only_model(base_name, base_runs)
            self._base_runs |= {run.name for run in base_runs}
            for system in _systems(_runs_called(name, runs)):
                if problem := self._contradiction(system, base):
                    raise UsageError(f"--base {name} {base_name}: {problem}. Correct it, or leave it out.")
                self._pairs.append((system, base))

    def _contradiction(self, system: SystemInfo, base: SystemInfo) -> str:
        if system.training and system.training.get("base_weights") != base.weights:
            return f"the run's training manifest names another base, {system.training['base_model']}"
        if {system.kind, base.kind} == {"masked-lm", "causal-lm"}:
            return "one is a masked LM and the other a causal LM, so their figures do not compare"
        if (earlier := self.of(system)) and not earlier.same_as(base):
            return "another --base gives this run a different base"
        ancestor: SystemInfo | None = base
        while ancestor and not ancestor.same_as(system):
            ancestor = self.of(ancestor)
        return "that would make a model its own base" if ancestor else ""

    def of(self, system: SystemInfo) -> SystemInfo | None:
        """Return the base that was named for a system, if any."""
        return next((base for named, base in self._pairs if named.same_as(system)), None)

    def is_base(self, run: Run) -> bool:
        """Tell whether this very run was named as a base, and not only another run of the same model."""
        return run.name in self._base_runs
