"""Writing files so that they are either whole or absent, and where the cache lives."""

import contextlib
import os
import tempfile
import uuid
from collections.abc import Iterator
from pathlib import Path

import platformdirs

from biasbench.errors import BiasbenchError, brief

PARTIAL_SUFFIX = ".partial"


def cache_dir() -> Path:
    return Path(os.environ.get("BIASBENCH_CACHE_DIR") or platformdirs.user_cache_dir("biasbench"))


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only if the block finishes."""
    scratch = path.with_name(f".{uuid.uuid4().hex}{PARTIAL_SUFFIX}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    except OSError as error:
        raise BiasbenchError(
            f"Cannot write {path}: {brief(error)}. Free some space or choose another place."
        ) from error
    finally:
        with contextlib.suppress(OSError):
            scratch.unlink()


def write_atomically(path: Path, content: str | bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)


def check_writable(folder: Path) -> None:
    """Fail now, rather than after the work, if `folder` cannot take files. Creates nothing."""
    try:
        nearest = next(p for p in (folder, *folder.absolute().parents) if p.exists() or p.is_symlink())
        with tempfile.NamedTemporaryFile(dir=nearest, prefix=".", suffix=PARTIAL_SUFFIX):
            pass
    except OSError as error:
        raise BiasbenchError(
            f"Cannot write to the folder {folder}: {brief(error)}. Choose another place for the output."
        ) from error
