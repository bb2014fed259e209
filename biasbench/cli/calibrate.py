"""The `biasbench calibrate` command."""

from collections.abc import Sequence
from pathlib import Path

import click

from biasbench.cli.shared import PATH


@click.command()
@click.option("--baseline", type=PATH, required=True, metavar="RUN_DIR", help="The parent model's results.")
@click.argument("harmless", nargs=-1, type=PATH, required=True, metavar="HARMLESS_RUN_DIR...")
def calibrate(baseline: Path, harmless: Sequence[Path]) -> None:
    """Print a gate policy whose margins fit your own training.

    Train the baseline model several times in a way that you know to be harmless, with different seeds, and
    score each checkpoint with `biasbench run`. The margins let that much drift pass. The policy's opening
    comment says how far they can be trusted.

    \b
    Example:
      biasbench calibrate --baseline results/parent results/seed-* > policy.toml
    """
    from biasbench.gating.calibration import fit_margins, policy_text
    from biasbench.results.store import load_run

    parent = load_run(baseline)
    fits = fit_margins(parent, [load_run(folder) for folder in harmless])
    click.echo(policy_text(parent, fits), nl=False)
