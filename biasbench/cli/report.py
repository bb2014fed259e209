"""`biasbench report`."""

from collections.abc import Sequence
from pathlib import Path

import click

from biasbench.cli.shared import PATH
from biasbench.errors import BiasbenchError


@click.command()
@click.argument("places", nargs=-1, type=PATH, metavar="[RUN_DIR_OR_PARENT]...")
@click.option("--output", type=PATH, default="reports", show_default=True, metavar="DIR")
def report(places: Sequence[Path], output: Path) -> None:
    """Render the leaderboard, tables and figures of stored runs, by default those in results/."""
    from biasbench.report.site import write_report
    from biasbench.rescoring import load_run
    from biasbench.results.store import DEFAULT_PARENT, find_runs

    for place in places:
        if not place.is_dir():
            raise BiasbenchError(f"{place} is not a folder. Give run folders, or a folder that holds some.")
    folders = {run.resolve(): run for place in places or [DEFAULT_PARENT] for run in find_runs(place)}
    if not folders:
        click.echo("No runs were found. Make one with: biasbench run --model bert-base-uncased", err=True)
    page = write_report([load_run(folder) for folder in folders.values()], output)
    click.echo(f"Wrote {page} from {len(folders)} run(s), with Markdown, LaTeX and CSV tables beside it.")
