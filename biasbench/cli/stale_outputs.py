"""Retiring what an earlier command left behind, so that it cannot speak for this one.

This comes before click reads the arguments, because a command with a misspelt flag fails there.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

from biasbench.cli.shared import is_first_process
from biasbench.errors import BiasbenchError, brief
from biasbench.results import staleness


def _loosely(arguments: Sequence[str]) -> argparse.Namespace:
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


def retire(arguments: Sequence[str]) -> None:
    command = arguments[0] if arguments else None
    if command not in {"run", "gate"} or {"-h", "--help"} & set(arguments):
        return
    given = _loosely(arguments[1:])
    if command == "gate":
        for verdict_file in filter(None, (given.json, given.junit)):
            _remove(verdict_file)
    is_baseline = given.output and given.output.resolve() in {
        path.resolve() for path in given.baseline if path
    }
    if given.overwrite and given.output and not is_baseline and is_first_process():
        staleness.mark(given.output)
