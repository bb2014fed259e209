"""Writing files so that they are either whole or absent, and where the cache lives."""

import contextlib
import os
import shutil
import tempfile
import uuid
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import platformdirs

from biasbench.errors import BiasbenchError, brief

PARTIAL_SUFFIX = ".partial"


def cache_dir() -> Path:
    return Path(os.environ.get("BIASBENCH_CACHE_DIR") or platformdirs.user_cache_dir("biasbench"))


def _scratch_beside(path: Path) -> Path:
    return path.with_name(f".{uuid.uuid4().hex}{PARTIAL_SUFFIX}")


def _cannot_write(path: Path, error: OSError) -> BiasbenchError:
    return BiasbenchError(f"Cannot write {path}: {brief(error)}. Free some space or choose another place.")


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only if the block finishes."""
    scratch = _scratch_beside(path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    except OSError as error:
        raise _cannot_write(path, error) from error
    finally:
        with contextlib.suppress(OSError):
            scratch.unlink()


def write_atomically(path: Path, content: str | bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)


def _put(source: Path | None, path: Path) -> None:
    """Move `source` to `path`, or leave nothing there."""
    if source:
        source.replace(path)
    else:
        path.unlink()


def write_together(folder: Path, contents: Mapping[str, str], obsolete: Iterable[Path]) -> None:
    """Write all of the named files and then remove the obsolete ones, or leave the folder as it was."""
    written = {folder / name: content for name, content in contents.items()}
    removed = [path for path in obsolete if path not in written]
    backups = {path: _scratch_beside(path) for path in (*written, *removed) if path.exists()}
    staged = {path: _scratch_beside(path) for path in written}
    touched = []
    try:
        for path, backup in backups.items():
            shutil.copy2(path, backup)
        for path, content in written.items():
            write_atomically(staged[path], content)
        for path in (*written, *removed):
            touched.append(path)
            _put(staged.get(path), path)
    except BaseException as error:
        for path in touched:
            with contextlib.suppress(OSError):
                _put(backups.get(path), path)
        if isinstance(cause := error.__cause__ or error, OSError):
            raise _cannot_write(folder, cause) from error
        raise
    finally:
        for scratch in (*backups.values(), *staged.values()):
            with contextlib.suppress(OSError):
                scratch.unlink()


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
