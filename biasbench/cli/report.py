"""`biasbench report`."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

import click

from biasbench.cli.shared import PATH
from biasbench.errors import BiasbenchError

if TYPE_CHECKING:
    from biasbench.report.history import History
    from biasbench.results.model import Result, Run


def _runs(places: Sequence[Path]) -> list["Run"]:
    """In the order given, and by date within each place."""
    from biasbench.report.history import by_date
    from biasbench.rescoring import load_run
    from biasbench.results.store import DEFAULT_PARENT, find_runs

    for place in places:
        if not place.is_dir():
            raise BiasbenchError(f"{place} is not a folder. Give run folders, or a folder that holds some.")
    runs: list[Run] = []
    seen: set[Path] = set()
    for place in places or [DEFAULT_PARENT]:
        folders = {run.resolve(): run for run in find_runs(place) if run.resolve() not in seen}
        seen |= folders.keys()
        runs += by_date([load_run(folder) for folder in folders.values()])
    return runs


def _history(runs: Sequence["Run"], policy: Path | None) -> "History":
    from biasbench.gating.plan import Plan, Terms
    from biasbench.gating.policy import DEFAULT_POLICY, read_policy
    from biasbench.report.history import Allowance, history
    from biasbench.report.pooling import metrics_by_name

    known = [result for run in runs for result in run.results if metrics_by_name(result)]
    plan = Plan.of(read_policy(policy) if policy else DEFAULT_POLICY, known, date.today())
    plan.check_targets(known)

    def allowances(result: "Result") -> dict[str, Allowance]:
        """A waiver excuses a failure for a while, but does not hide the drift."""
        gated = {watch.metric.name: watch.terms for watch in plan.watches(result) if watch.terms != Terms()}
        return {name: Allowance(terms.margin, terms.min, terms.max) for name, terms in gated.items()}

    return history(runs, allowances)


@click.command()
@click.argument("places", nargs=-1, type=PATH, metavar="[RUN_DIR_OR_PARENT]...")
@click.option("--output", type=PATH, default="reports", show_default=True, metavar="DIR")
@click.option(
    "--history", is_flag=True, help="Lead with each gated metric, over the runs as given or by date."
)
@click.option("--policy", type=PATH, metavar="FILE", help="For --history: whose metrics and margins to show.")
@click.option("--no-published", is_flag=True, help="Leave other studies' published rows out of the tables.")
def report(
    places: Sequence[Path], output: Path, history: bool, policy: Path | None, no_published: bool
) -> None:
    """Render the leaderboard, tables and charts of stored runs, by default those in results/."""
    from biasbench.files import check_writable
    from biasbench.report.entries import told_apart
    from biasbench.report.site import build_report, write_report

    if policy and not history:
        raise click.UsageError("--policy goes with --history.")
    check_writable(output)
    runs = told_apart(_runs(places))
    if not runs:
        click.echo("No runs were found. Make one with: biasbench run --model bert-base-uncased", err=True)
    content = build_report(runs, _history(runs, policy) if history else None, not no_published)
    page = write_report(content, output)
    click.echo(
        f"Wrote {page} from {len(runs)} run(s), with its tables and charts in other formats beside it."
    )
