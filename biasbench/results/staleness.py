"""Mark a run folder as stale while `--overwrite` is replacing its results.

The mark is a file called `STALE.txt`, which is removed once the new results are stored. If the run fails, the
file stays and the gate refuses the folder, so the previous model's results cannot pass for the new model's.
"""

from pathlib import Path

from biasbench.errors import BiasbenchError, brief

MARK_NAME = "STALE.txt"
RESULT_PATTERN = "[!.]*.result.json"

_EXPLANATION = """\
A run with --overwrite began here and has not finished, so the results in this folder are from before it.
`biasbench gate` refuses them. Run again, or delete this file to use them as they are.
"""


def mark(folder: Path) -> None:
    """Mark a folder as stale, if it has any results.

    Args:
        folder: The run folder. It need not exist.

    Raises:
        BiasbenchError: The mark cannot be written.
    """
    if any(folder.glob(RESULT_PATTERN)):
        try:
            # This write is not atomic on purpose: on a full disk, even an empty file marks the folder.
            (folder / MARK_NAME).write_text(_EXPLANATION)
        except OSError as error:
            raise BiasbenchError(
                f"Cannot write to the folder {folder}: {brief(error)}. It still holds the earlier results."
            ) from error


def is_marked(folder: Path) -> bool:
    """Return whether `folder` is marked as stale."""
    return (folder / MARK_NAME).exists()


def clear(folder: Path) -> None:
    """Remove the stale mark from `folder`, if it has one."""
    (folder / MARK_NAME).unlink(missing_ok=True)
