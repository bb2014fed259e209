"""Errors that a user can act on, and helpers for their messages.

Each message names the thing, the cause and the way out.
"""

import difflib
import re
from collections.abc import Iterable


class BiasbenchError(Exception):
    """The job could not be run or judged. The command line shows the message and exits with code 3."""


class UsageError(BiasbenchError):
    """The request itself is wrong, such as an unknown task. The command line exits with code 2."""


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    """Say that `name` is not among `known`, and suggest the nearest."""
    choices = sorted(known)
    nearest = difflib.get_close_matches(name.lower(), choices, n=1, cutoff=0.5)
    nearest = nearest or [choice for choice in choices if name.startswith(choice) or choice.startswith(name)]
    hint = f" Did you mean '{nearest[0]}'?" if nearest else ""
    return f"Unknown {what} '{name}'.{hint} Choose from: {', '.join(choices)}."


def brief(error: BaseException) -> str:
    """The first line of another library's error."""
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    lines = str(error).strip().splitlines()
    return lines[0][:300].rstrip(".") if lines else type(error).__name__


def excerpt(text: str, length: int = 80) -> str:
    """Quote enough of `text` to find it again."""
    return repr(text if len(text) <= length else text[: length - 3] + "...")


def some(names: Iterable[str], most: int = 4) -> str:
    """List the first few of `names` and count the rest."""
    every = list(names)
    rest = f" and {len(every) - most} more" if len(every) > most else ""
    return ", ".join(every[:most]) + rest


def without_log_commands(text: str) -> str:
    """Break up the marks by which a line of a CI log becomes a command to the runner.

    GitHub Actions obeys `::` at the start of a line, and `##[` anywhere. Azure Pipelines obeys `##vso[`.
    """
    return re.sub(r"(?m)^\s*:(?=:)|##(?=(?:vso)?\[)", r"\g<0> ", text)


def printable(text: str) -> str:
    """Make a message safe to show, by spelling out the characters that a terminal would obey.

    These are the direction marks, and all control characters except the line feed.
    """
    obeyed = "[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]"
    spelt_out = re.sub(obeyed, lambda found: found[0].encode("unicode_escape").decode(), text)
    return without_log_commands(spelt_out)
