"""The training manifest: a JSON file in a checkpoint folder that records how the model was trained.

`biasbench train` writes it, and `biasbench run` copies it into the model's results.
"""

import json
from pathlib import Path
from typing import Any

from biasbench.errors import BiasbenchError, brief

MANIFEST_NAME = "biasbench_training.json"
MANIFEST_VERSION = 2
"""The version that new runs write. Every version so far only adds keys, so one reader serves them all."""


def read_record(path: Path, required: set[str], advice: str) -> dict[str, Any] | None:
    """Read a manifest, or the shorter record that describes an unfinished run.

    Args:
        path: The JSON file.
        required: The keys that it must have, besides `schema_version`.
        advice: What to tell the user to do if it is damaged.

    Returns:
        The record, or None if there is no such file.

    Raises:
        BiasbenchError: The file is damaged, or was written by a newer biasbench.
    """
    if not path.is_file():
        return None
    try:
        record: dict[str, Any] = json.loads(path.read_bytes())
        newer = record["schema_version"] > MANIFEST_VERSION
        if missing := required - record.keys():
            raise ValueError(f"it lacks {', '.join(sorted(missing))}")
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise BiasbenchError(f"{path} is damaged ({brief(error)}). {advice}") from error
    if newer:
        raise BiasbenchError(f"{path} was written by a newer biasbench. Upgrade to read it.")
    return record


def read_manifest(folder: Path) -> dict[str, Any] | None:
    """Read a checkpoint's training manifest.

    Args:
        folder: The checkpoint folder.

    Returns:
        The manifest, or None if the folder has none.

    Raises:
        BiasbenchError: The manifest is damaged, or was written by a newer biasbench.
    """
    required = {"recipe", "preset", "corpus", "base_model", "weights"}
    return read_record(folder / MANIFEST_NAME, required, "Restore or remove it.")
