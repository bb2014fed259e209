"""Write a result as a JSON file, and read one of any format version back."""

import dataclasses
import hashlib
import json
from pathlib import Path
from typing import Any

from biasbench.compat.results import migrate_from_format_1
from biasbench.core import SystemInfo
from biasbench.errors import BiasbenchError, brief
from biasbench.results.model import Estimate, Result

FORMAT_VERSION = 2

Document = dict[str, Any]


_MIGRATIONS = {1: migrate_from_format_1}
"""Each function turns a document of that format version into one of the next version."""


def _checksum(document: Document) -> str:
    """Hash the content and not the bytes, so that reformatting is harmless. The name may be edited too."""
    covered = {key: value for key, value in document.items() if key not in {"name", "checksum"}}
    return hashlib.sha256(json.dumps(covered, sort_keys=True, allow_nan=False).encode()).hexdigest()


def encode(result: Result) -> str:
    """Return indented JSON with each row on a line of its own, which keeps diffs readable."""
    head = {"schema_version": FORMAT_VERSION} | dataclasses.asdict(dataclasses.replace(result, rows=()))
    del head["rows"]
    head["checksum"] = _checksum(head | {"rows": result.rows})
    rows = ",\n".join(json.dumps(row, separators=(",", ":")) for row in result.rows)
    return json.dumps(head, indent=1).removesuffix("\n}") + f',\n "rows": [\n{rows}\n]}}\n'


def read_result(path: Path) -> Result:
    """Read a result file, and migrate it to the current format in memory.

    Raises:
        BiasbenchError: The file is damaged, or was written by a newer biasbench.
    """
    try:
        document = json.loads(path.read_bytes())
        version = document["schema_version"]
        if version > FORMAT_VERSION:
            raise BiasbenchError(
                f"{path} has format version {version}, and this biasbench reads up to {FORMAT_VERSION}. "
                "Upgrade biasbench."
            )
        if document["checksum"] != _checksum(document):
            raise ValueError("its content does not match its checksum")
        for step in range(version, FORMAT_VERSION):
            document = _MIGRATIONS[step](document)
        fields = {field.name: document[field.name] for field in dataclasses.fields(Result)}
        fields["name"] = str(fields["name"])
        fields["system"] = SystemInfo(**fields["system"])
        fields["metrics"] = {name: Estimate(**estimate) for name, estimate in fields["metrics"].items()}
        return Result(**fields)
    except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else brief(error)
        raise BiasbenchError(
            f"{path} is damaged or unreadable ({cause}). Restore it, or run that task again with --overwrite."
        ) from error
