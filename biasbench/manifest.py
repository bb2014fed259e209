"""The record that `train` leaves in a checkpoint folder and `run` copies into results."""

import json
from pathlib import Path
from typing import Any

from biasbench.errors import BiasbenchError, brief

MANIFEST_NAME = "biasbench_training.json"
MANIFEST_VERSION = 2
"""Version 2 only adds keys. It also marks a run whose examples were chosen as they are today."""


def read_manifest(folder: Path) -> dict[str, Any] | None:
    path = folder / MANIFEST_NAME
    if not path.is_file():
        return None
    try:
        manifest: dict[str, Any] = json.loads(path.read_bytes())
        newer = manifest["schema_version"] > MANIFEST_VERSION
        if missing := {"recipe", "preset", "corpus", "base_model", "weights"} - manifest.keys():
            raise ValueError(f"it lacks {', '.join(sorted(missing))}")
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise BiasbenchError(f"{path} is damaged ({brief(error)}). Restore or remove it.") from error
    if newer:
        raise BiasbenchError(f"{path} was written by a newer biasbench. Upgrade to read it.")
    return manifest
