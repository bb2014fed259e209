"""`biasbench compare`."""

from pathlib import Path

import click

from biasbench.cli import shared
from biasbench.cli.shared import PATH


@click.command()
@click.argument("baseline", type=PATH, metavar="BASELINE_DIR")
@click.argument("candidate", type=PATH, metavar="CANDIDATE_DIR")
@shared.format_option
def compare(baseline: Path, candidate: Path, style: str) -> None:
    """Show what changed between two runs, item by item."""
    from biasbench.gating.comparison import compare_runs
    from biasbench.gating.comparison_text import describe
    from biasbench.results.store import load_run

    click.echo(describe(compare_runs(load_run(baseline), load_run(candidate)), style), nl=False)
