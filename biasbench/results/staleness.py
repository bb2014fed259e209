"""The mark on a run folder whose results are being replaced. It stays if that fails, and stops the gate."""

from pathlib import Path

from biasbench.errors import BiasbenchError, brief

MARK_NAME = "STALE.txt"
RESULT_PATTERN = "[!.]*.result.json"

_EXPLANATION = """\
A run with --overwrite began here and has not finished, so the results in this folder are from before it.
`biasbench gate` refuses them. Run again, or delete this file to use them as they are.
"""


def mark(folder: Path) -> None:
    if any(folder.glob(RESULT_PATTERN)):
        try:
            # Not atomic: on a full disk, an empty file marks the folder just as well.
            (folder / MARK_NAME).write_text(_EXPLANATION)
        except OSError as error:
            raise BiasbenchError(
                f"Cannot write to the folder {folder}: {brief(error)}. It still holds the earlier results."
            ) from error


def is_marked(folder: Path) -> bool:
    return (folder / MARK_NAME).exists()


def clear(folder: Path) -> None:
    (folder / MARK_NAME).unlink(missing_ok=True)
