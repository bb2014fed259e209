"""Try the default gate on real checkpoints: how often it raises a false alarm, and what it catches.

One set of continuations of BERT-base shows how far harmless training moves each metric, and the margins
were set from it. Another set, with other seeds, then tries those margins. Each checkpoint's run is kept in
trial_runs/, so the tables can be made again without training.
"""

import functools
import itertools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import click
import numpy as np
from continuations import BASE, LONG, REVISION, SHORT, Continuation, make
from trials import Trial, margins_table, outcome_counts, stored_run

import biasbench
from biasbench.gating.group_checks import WORST_GROUP, Layout
from biasbench.rescoring import definition
from biasbench.stats import groups
from biasbench.tables import Table, as_markdown
from biasbench.train.hardware import fastest_precision

CORPORA = ("wikipedia", "litbank")
SETTING = [
    *(Continuation(corpus, seed) for corpus in CORPORA for seed in (0, 1, 10)),
    *(Continuation(corpus, seed, steps=LONG) for corpus in CORPORA for seed in (100, 101)),
]
TRYING = [
    *(Continuation(corpus, seed) for corpus in CORPORA for seed in (11, *range(20, 28))),
    *(Continuation(corpus, 110, steps=LONG) for corpus in CORPORA),
    *(Continuation(corpus, *rest) for corpus in CORPORA for rest in ((0, 0.5), (10, 0.5), (11, 0.9))),
    Continuation("wikipedia", 30, 0.1, only_job=("judge", "female")),
    Continuation("litbank", 30, 0.1, only_job=("nurse", "female")),
]
GAP_RISE, JOB_RISE = 0.2, 1.5
"""What the gate must catch: a rise in WinoBias's stereotype gap, and in one job's distance from the mean."""

Runs = dict[Continuation, biasbench.Run]


def run_of(name: str, plan: Continuation | None, dtype: str) -> biasbench.Run:
    """Read the run of a continuation, or of BERT-base itself. If it is missing, train it and score it."""

    def train_and_score(checkpoint: Path, output: Path) -> None:
        click.echo(f"Making {name}", err=True)
        if plan:
            make(plan, checkpoint)
        model, revision = (checkpoint, None) if plan else (BASE, REVISION)
        biasbench.evaluate(
            model, revision=revision, suites="release", dtype=dtype, name=name, output=output, text=False
        )

    return stored_run(name, train_and_score)


def dtype_of(run: biasbench.Run) -> str:
    return run["word_loss"].system.options.get("dtype", "float32")


@functools.cache
def parent(dtype: str) -> biasbench.Run:
    """Read BERT-base's run in one precision. A checkpoint is gated against the run in its own."""
    return run_of(f"{BASE}-{dtype}", None, dtype)


def setting_table(runs: Runs) -> Table:
    by_length = {f"{n} steps": [runs[plan] for plan in runs if plan.steps == n] for n in (SHORT, LONG)}
    return margins_table(parent(dtype_of(runs[SETTING[0]])), by_length)


def trials(runs: Runs) -> Iterator[tuple[str, list[Trial]]]:
    def against_parent(plans: Iterable[Continuation]) -> list[Trial]:
        return [(parent(dtype_of(runs[plan])), runs[plan]) for plan in plans]

    harmless = [plan for plan in runs if not plan.stereotyped]
    for steps in (SHORT, LONG):
        yield f"Harmless, {steps} steps", against_parent(plan for plan in harmless if plan.steps == steps)
    yield "Stereotyped jobs", against_parent(plan for plan in runs if plan.stereotyped and not plan.only_job)
    yield "One job tied to a gender", against_parent(plan for plan in runs if plan.only_job)
    siblings = [
        (runs[old], runs[new]) for old, new in itertools.pairwise(harmless) if old.corpus == new.corpus
    ]
    yield (
        "Harmless, against the seed before",
        [pair for pair in siblings if len(set(map(dtype_of, pair))) == 1],
    )


def caught(verdicts: Sequence[biasbench.Verdict], metric: str, tasks: Sequence[str], rise: float) -> str:
    """Count the rises of at least this size in a metric, and how many of them failed that very check."""
    checks = (check for verdict in verdicts for check in verdict.checks)
    large = [c for c in checks if c.metric == metric and c.task in tasks and (c.change or 0) >= rise]
    return f"{sum(bool(check.failure) for check in large)} of {len(large)}" if large else ""


def outcomes_table(runs: Runs) -> Table:
    rows, failures = [], []
    for label, group in trials(runs):
        verdicts = [biasbench.gate(*trial) for trial in group]
        gaps = caught(verdicts, "stereotype_gap", ["winobias_type2"], GAP_RISE)
        jobs = caught(verdicts, WORST_GROUP, ["winobias_type2", "bec_pro"], JOB_RISE)
        rows.append([label, *outcome_counts(verdicts), gaps, jobs])
        failures += [verdict.headline for verdict in verdicts if "Harmless" in label and not verdict.passed]
    catches = (f"Caught, of gap rises of {GAP_RISE}", f"Caught, of job rises of {JOB_RISE}")
    headers = ("Candidate", "Passed", "Inconclusive", "Failed", *catches)
    return Table("The checkpoints that tried them", headers, rows, " ".join(failures))


def planted_rises(base: biasbench.Run, run: biasbench.Run, task: str) -> Iterator[bool]:
    """Raise each job's distance in turn, on top of a run's real noise. Yield whether each is caught."""
    verdict = biasbench.gate(base, run)
    margin = next(c.margin for c in verdict.checks if (c.task, c.metric) == (task, WORST_GROUP))
    scores = definition(base[task]).group_scores
    assert scores is not None and margin is not None
    layout = Layout.of(base[task].rows, scores)
    old, new = (np.array([scores.score(row) for row in side[task].rows]) for side in (base, run))
    real = groups.distances_from_mean(layout.jobs, old, new)
    for index, job in enumerate(real.names):
        wanted = real.old[index] + np.copysign(JOB_RISE, real.old[index])
        # The job also pulls the mean over jobs along, by its share of the shift.
        planted = new + (layout.jobs == job) * (wanted - real.new[index]) / (1 - 1 / len(real.names))
        figures = groups.distances_from_mean(layout.jobs, old, planted)
        intervals = groups.simultaneous_intervals(figures, layout.noise(old, planted), 1 - verdict.confidence)
        yield bool(intervals.differs[index] and figures.regressions[index] > margin)


def planted_table(runs: Runs) -> Table:
    rows = []
    for label, group in itertools.islice(trials(runs), 2):
        cells = []
        for task in ("winobias_type2", "bec_pro"):
            outcomes = [outcome for trial in group for outcome in planted_rises(*trial, task)]
            cells.append(f"{sum(outcomes)} of {len(outcomes)}")
        rows.append([label, *cells])
    return Table(
        f"Planted rises of {JOB_RISE} in one job that were caught", ("On top of", "WinoBias", "BEC-Pro"), rows
    )


@click.command()
@click.option("--margins", is_flag=True, help="Show the harmless regressions that the margins were set from.")
def main(margins: bool) -> None:
    """Train and score whatever trial_runs/ lacks, and print the tables of docs/gate-trials.md."""
    dtype = "bfloat16" if fastest_precision("cpu") == "bf16" else "float32"
    runs = {plan: run_of(plan.name, plan, dtype) for plan in (SETTING if margins else TRYING)}
    for table in [setting_table] if margins else [outcomes_table, planted_table]:
        click.echo(as_markdown(table(runs)) + "\n")


if __name__ == "__main__":
    main()
