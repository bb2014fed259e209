"""The default gate on real checkpoints: how often it cries wolf, and what it catches.

One set of continuations of BERT-base shows how far harmless training moves each metric, and the margins
were set from it. Another set, with other seeds, then tries those margins.
"""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

import click
from continuations import BASE, REVISION, Continuation, make

import biasbench
from biasbench.tables import Table, as_markdown, number

CORPORA = ("wikipedia", "litbank")
SETTING = [Continuation(corpus, seed) for corpus in CORPORA for seed in (0, 1, *range(10, 15))]
TRYING = [
    *(Continuation(corpus, seed) for corpus in CORPORA for seed in range(20, 25)),
    *(Continuation(corpus, *rest) for corpus in CORPORA for rest in ((0, 0.5), (10, 0.5), (11, 0.9))),
]
MUST_CATCH = 0.2
"""A rise in WinoBias's stereotype gap."""

Runs = dict[Continuation, biasbench.Run]
Trial = tuple[biasbench.Run, biasbench.Run]


def scored(model: str | Path, folder: Path, revision: str | None = None) -> biasbench.Run:
    if not folder.exists():
        biasbench.evaluate(model, revision=revision, suites="release", name=folder.name, output=folder)
    return biasbench.load_run(folder)


def continued(plan: Continuation, folder: Path) -> biasbench.Run:
    model, run = folder / "models" / plan.name, folder / "runs" / plan.name
    if not run.exists() and not (model / "tokenizer.json").exists():
        click.echo(f"Training {plan.name}", err=True)
        make(plan, model)
    return scored(model, run)


def trials(base: biasbench.Run, runs: Runs) -> Iterator[tuple[str, list[Trial]]]:
    harmless = [plan for plan in runs if not plan.stereotyped]
    stereotyped = [plan for plan in runs if plan.stereotyped]
    neighbours = [(old, new) for old, new in itertools.pairwise(harmless) if old.corpus == new.corpus]
    rivals = [(old, new) for old, new in itertools.product(harmless, stereotyped) if old.corpus == new.corpus]
    yield "Harmless, against BERT", [(base, runs[plan]) for plan in harmless]
    yield "Harmless, against the seed before", [(runs[old], runs[new]) for old, new in neighbours]
    yield "Stereotyped, against BERT", [(base, runs[plan]) for plan in stereotyped]
    yield "Stereotyped, against each harmless one", [(runs[old], runs[new]) for old, new in rivals]


def margins_table(base: biasbench.Run, runs: Runs) -> Table:
    verdicts = [biasbench.gate(*trial) for _, group in trials(base, runs) for trial in group]
    rows = []
    for checks in zip(*(verdict.checks for verdict in verdicts), strict=True):
        moves = [check.move or 0 for check in checks]
        noise = max(((check.move_high or 0) - (check.move_low or 0)) / 2 for check in checks)
        span = f"{number(min(moves), signed=True)} to {number(max(moves), signed=True)}"
        rows.append([checks[0].task, checks[0].metric, span, number(noise), f"{checks[0].margin:g}"])
    headers = ("Task", "Metric", "Harmless moves", "Widest half-interval", "Margin")
    return Table("The checkpoints that set the margins", headers, rows, labels=2)


def gap_check(verdict: biasbench.Verdict) -> tuple[float, bool]:
    """How far WinoBias's gap rose, and whether the gate failed it for that."""
    check = next(c for c in verdict.checks if (c.task, c.metric) == ("winobias_type2", "stereotype_gap"))
    return check.move or 0, bool(check.failure)


def outcome_row(label: str, group: Sequence[Trial], version_1: Path) -> list[str]:
    verdicts = [biasbench.gate(*trial) for trial in group]
    outcomes = [verdict.outcome for verdict in verdicts]
    rises = [gap_check(verdict) for verdict in verdicts]
    large = [caught for rise, caught in rises if rise >= MUST_CATCH]
    return [
        label,
        str(len(group)),
        f"{number(min(rises)[0], signed=True)} to {number(max(rises)[0], signed=True)}",
        *(str(outcomes.count(outcome)) for outcome in ("fail", "inconclusive")),
        f"{sum(large)} of {len(large)}" if large else "",
        str(sum(not biasbench.gate(*trial, version_1) for trial in group)),
    ]


def outcomes_table(base: biasbench.Run, runs: Runs, folder: Path) -> Table:
    version_1 = folder / "version-1.toml"
    version_1.write_text("version = 1\n")
    rows = [outcome_row(label, group, version_1) for label, group in trials(base, runs)]
    counts = ("Failed", "Inconclusive", f"Caught, of rises of {MUST_CATCH} or more", "Failed by version 1")
    return Table("The checkpoints that tried them", ("Candidate", "Gates", "Move in the gap", *counts), rows)


@click.command()
@click.option("--folder", type=Path, default="checkpoints/gate-trials", show_default=True)
@click.option("--margins", is_flag=True, help="Show the harmless moves that the margins were set from.")
def main(folder: Path, margins: bool) -> None:
    """Make and score whatever FOLDER lacks, and print the table of docs/gate.md."""
    base = scored(BASE, folder / "runs" / BASE, REVISION)
    runs = {plan: continued(plan, folder) for plan in (SETTING if margins else TRYING)}
    click.echo(as_markdown(margins_table(base, runs) if margins else outcomes_table(base, runs, folder)))


if __name__ == "__main__":
    main()
