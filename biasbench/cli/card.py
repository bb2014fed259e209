"""The `biasbench card` command, which describes one run for a model card."""

from pathlib import Path

import click

from biasbench.cli.shared import PATH


@click.command()
@click.argument("folder", type=PATH, metavar="RUN_DIR")
@click.option(
    "--update",
    "readme",
    type=PATH,
    metavar="README_FILE",
    help="Write the section and the metadata into this file, in place of any earlier ones.",
)
def card(folder: Path, readme: Path | None) -> None:
    """Print a run's gender bias section and model-index metadata for a Hugging Face model card."""
    from biasbench.report.card import readme_file
    from biasbench.report.card.content import card_content
    from biasbench.rescoring import load_run

    content = card_content(load_run(folder))
    if readme is None:
        click.echo(readme_file.with_content("", content), nl=False)
    else:
        changed = readme_file.update(readme, content)
        click.echo(f"Updated {readme}." if changed else f"{readme} is up to date.")
