"""What the gate's trials share: keeping each checkpoint's run, and the tables that are made from the runs."""

import shutil
import tarfile
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import biasbench
from biasbench.gating.calibration import fit_margins
from biasbench.tables import Table, number

STORED = Path(__file__).parent / "trial_runs"

Trial = tuple[biasbench.Run, biasbench.Run]
"""A baseline and a candidate."""


def stored_run(name: str, make: Callable[[Path, Path], object]) -> biasbench.Run:
    """Read a run from trial_runs/, or else call `make` with a folder for the model and one for its run."""
    archive = STORED / f"{name}.tar.xz"
    with tempfile.TemporaryDirectory() as scratch:
        run = Path(scratch, "run")
        if archive.exists():
            with tarfile.open(archive) as stored:
                stored.extraction_filter = getattr(tarfile, "data_filter", None)  # Python 3.11.4 added it.
                stored.extractall(run)
        else:
            make(Path(scratch, name), run)
            archive.parent.mkdir(exist_ok=True)
            shutil.move(shutil.make_archive(str(run), "xztar", run), archive)
        return biasbench.load_run(run)


def margins_table(base: biasbench.Run, groups: Mapping[str, Sequence[biasbench.Run]]) -> Table:
    """Show the range of each check's regressions in each group of harmless runs, and the margins."""
    headings = [heading for heading, runs in groups.items() for _ in runs]
    rows = []
    for fit in fit_margins(base, [run for runs in groups.values() for run in runs]):
        spans = []
        for heading in groups:
            values = [value for of, value in zip(headings, fit.regressions, strict=True) if of == heading]
            spans.append(f"{number(min(values), signed=True)} to {number(max(values), signed=True)}")
        rows.append([fit.task, fit.metric, *spans, f"{fit.margin:g}", f"{fit.default:g}"])
    headers = ("Task", "Metric", *groups, "Fitted margin", "Default margin")
    return Table("Regressions of the harmless checkpoints that set the margins", headers, rows, labels=2)


def outcome_counts(verdicts: Sequence[biasbench.Verdict]) -> list[str]:
    """Count the verdicts that passed, were inconclusive, and failed."""
    outcomes = [verdict.outcome for verdict in verdicts]
    return [str(outcomes.count(outcome)) for outcome in ("pass", "inconclusive", "fail")]
