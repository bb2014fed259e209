"""Delete old verdict files first, so that a crash cannot leave a stale pass.

A run folder that is about to be overwritten is marked as out of date for the same reason. All this happens
before click parses the arguments, because a command with a misspelt flag already fails there.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

from biasbench.cli.shared import is_first_process
from biasbench.errors import BiasbenchError, brief
from biasbench.results import staleness


def _output_options(arguments: Sequence[str]) -> argparse.Namespace:
    """Pick out the few options that matter here, and ignore any mistake in the others."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    for option in ("--json", "--junit", "--output"):
        parser.add_argument(option, nargs="?", type=Path)
    parser.add_argument("--baseline", nargs="?", type=Path, action="append", default=[])
    parser.add_argument("--overwrite", nargs="?", const=True)
    return parser.parse_known_args(arguments)[0]


def _remove(verdict_file: Path) -> None:
    try:
        if verdict_file.is_file():
            verdict_file.unlink(missing_ok=True)
    except OSError as error:
        raise BiasbenchError(
            f"Cannot remove the earlier verdict {verdict_file}: {brief(error)}. Choose another place."
        ) from error


def invalidate(arguments: Sequence[str]) -> None:
    """Invalidate whatever the command with these arguments is going to replace."""
    command = arguments[0] if arguments else None
    if command not in {"run", "gate"} or {"-h", "--help"} & set(arguments):
        return
    given = _output_options(arguments[1:])
    if command == "gate":
        for verdict_file in filter(None, (given.json, given.junit)):
            _remove(verdict_file)
    is_baseline = given.output and given.output.resolve() in {
        path.resolve() for path in given.baseline if path
    }
    if given.overwrite and given.output and not is_baseline and is_first_process():
        staleness.mark(given.output)
