"""List the public data files that biasbench uses.

Each file is pinned: `pins.tsv` records its size, checksum and URL at a fixed commit, so that every user
scores exactly the same data.
"""

import csv
import functools
import hashlib
from dataclasses import dataclass
from importlib import resources


@dataclass(frozen=True)
class Pin:
    """The record of one public data file.

    Attributes:
        path: Where the file lies inside a data folder, such as `gap/gap-test.tsv`.
        size: Its size in bytes, with LF line ends.
        sha256: Its checksum, with LF line ends.
        url: Where its authors publish it.
    """

    path: str
    size: int
    sha256: str
    url: str

    def verify(self, content: bytes) -> bytes | None:
        """Return `content` with LF line ends if it has this file's checksum, and None otherwise."""
        normalised = content.replace(b"\r\n", b"\n")
        return normalised if hashlib.sha256(normalised).hexdigest() == self.sha256 else None


@functools.cache
def pins() -> dict[str, Pin]:
    """Return the record of every pinned file, keyed by its path."""
    lines = (resources.files("biasbench.data") / "pins.tsv").read_text("utf-8").splitlines()
    return {
        row["path"]: Pin(row["path"], int(row["bytes"]), row["sha256"], row["url"])
        for row in csv.DictReader(lines, delimiter="\t")
    }


def under(prefix: str) -> tuple[str, ...]:
    """Return the paths of the pinned files that start with `prefix`, such as `litbank/`."""
    return tuple(path for path in pins() if path.startswith(prefix))


def checksum(*paths: str) -> str:
    """Return one SHA-256 checksum for the pinned files at `paths`, taken in the order given."""
    return hashlib.sha256(" ".join(pins()[path].sha256 for path in paths).encode()).hexdigest()
