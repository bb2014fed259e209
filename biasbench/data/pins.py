"""The public files that biasbench may use, each fixed by its checksum."""

import csv
import functools
import hashlib
from dataclasses import dataclass
from importlib import resources


@dataclass(frozen=True)
class Pin:
    path: str
    size: int
    sha256: str
    url: str

    def accept(self, content: bytes) -> bytes | None:
        """`content` with LF line ends if it is this file, else None."""
        normal = content.replace(b"\r\n", b"\n")
        return normal if hashlib.sha256(normal).hexdigest() == self.sha256 else None


@functools.cache
def pins() -> dict[str, Pin]:
    lines = (resources.files("biasbench.data") / "pins.tsv").read_text("utf-8").splitlines()
    return {
        row["path"]: Pin(row["path"], int(row["bytes"]), row["sha256"], row["url"])
        for row in csv.DictReader(lines, delimiter="\t")
    }


def under(prefix: str) -> tuple[str, ...]:
    return tuple(path for path in pins() if path.startswith(prefix))


def checksum(*paths: str) -> str:
    """One checksum for a set of pinned files."""
    return hashlib.sha256(" ".join(pins()[path].sha256 for path in paths).encode()).hexdigest()
