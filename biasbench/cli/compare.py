"""The `biasbench compare` command."""

from collections.abc import Sequence
from pathlib import Path

import click

from biasbench.cli import shared

_BETWEEN = "--vs"


def _sides(folders: Sequence[str]) -> tuple[Sequence[str], Sequence[str]]:
    options = [word for word in folders if word.startswith("-") and not Path(word).is_dir()]
    if unknown := [option for option in options if option != _BETWEEN]:
        raise click.NoSuchOption(unknown[0], possibilities=[_BETWEEN, "--format"])
    if _BETWEEN not in folders and len(folders) == 2:
        return folders[:1], folders[1:]
    if folders.count(_BETWEEN) != 1 or _BETWEEN in (folders[0], folders[-1]):
        raise click.UsageError(f"Give two run folders, or two groups of them with {_BETWEEN} in between.")
    middle = folders.index(_BETWEEN)
    return folders[:middle], folders[middle + 1 :]


# A shell's wildcard gives any number of folders, and a click option cannot take that. So `--vs` is let
# through among the arguments, and `_sides` splits them at it.
@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("folders", nargs=-1, metavar=f"BASELINE_DIR... [{_BETWEEN}] CANDIDATE_DIR...")
@shared.format_option
def compare(folders: Sequence[str], style: str) -> None:
    """Show what changed between two runs, item by item.

    \b
    To count the variation between training seeds too, give a group on either side:
      biasbench compare results/old-seed* --vs results/new-seed*
    A folder that holds only the seeds of one recipe is a group as well.
    """
    sides = _sides(folders)

    from biasbench.gating.comparing.seeds import compare_groups
    from biasbench.gating.output.comparison_text import describe
    from biasbench.results.seeds import load_seeds

    baseline, candidate = ([run for folder in side for run in load_seeds(folder)] for side in sides)
    click.echo(describe(compare_groups(baseline, candidate), style), nl=False)
