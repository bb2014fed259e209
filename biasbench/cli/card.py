"""`biasbench card`."""

from pathlib import Path

import click

from biasbench.cli.shared import PATH


@click.command()
@click.argument("folder", type=PATH, metavar="RUN_DIR")
@click.option("--update", "readme", type=PATH, metavar="README_FILE", help="Rewrite biasbench's part of it.")
def card(folder: Path, readme: Path | None) -> None:
    """Print a model card's bias section and its model-index metadata."""
    from biasbench.report import card, readme_file
    from biasbench.rescoring import load_run

    part = card.part_for(load_run(folder))
    if readme is None:
        click.echo(readme_file.with_part("", part), nl=False)
    else:
        changed = readme_file.update(readme, part)
        click.echo(f"Updated {readme}." if changed else f"{readme} is up to date.")
