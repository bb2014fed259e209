"""Write files atomically, so that a crash never leaves one half written, and locate the cache folder.

New content goes into a hidden temporary file whose name ends in `.partial`, which is then renamed.
"""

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
    """Return `BIASBENCH_CACHE_DIR` if it is set, and otherwise the platform's cache folder for biasbench."""
    return Path(os.environ.get("BIASBENCH_CACHE_DIR") or platformdirs.user_cache_dir("biasbench"))


def _temporary_path_beside(path: Path) -> Path:
    return path.with_name(f".{uuid.uuid4().hex}{PARTIAL_SUFFIX}")


def _cannot_write(path: Path, error: OSError) -> BiasbenchError:
    return BiasbenchError(f"Cannot write {path}: {brief(error)}. Free some space or choose another place.")


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Let a `with` block write a temporary file, which replaces `path` only if the block succeeds.

    Args:
        path: The file to create or replace. Missing parent folders are created.

    Yields:
        The temporary path to write to.

    Raises:
        BiasbenchError: Writing failed, for example because the disk is full.
    """
    temporary = _temporary_path_beside(path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        temporary.replace(path)
    except OSError as error:
        raise _cannot_write(path, error) from error
    finally:
        with contextlib.suppress(OSError):
            temporary.unlink()


def write_atomically(path: Path, content: str | bytes) -> None:
    """Write a file so that it ends up either complete or unchanged.

    Args:
        path: The file to create or replace. Missing parent folders are created.
        content: Bytes, or text to store as UTF-8.

    Raises:
        BiasbenchError: Writing failed, for example because the disk is full.
    """
    with replacing(path) as temporary:
        temporary.write_bytes(content.encode() if isinstance(content, str) else content)


def _replace_or_delete(source: Path | None, path: Path) -> None:
    """Move `source` to `path`. If there is no source, delete `path`."""
    if source:
        source.replace(path)
    else:
        path.unlink()


def write_together(folder: Path, contents: Mapping[str, str], obsolete: Iterable[Path]) -> None:
    """Write several files and delete others. If any step fails, restore the folder's earlier files.

    Args:
        folder: The folder to write to. It is created if it is missing.
        contents: The text of each new file, by file name.
        obsolete: The files to delete once all the new ones are in place.

    Raises:
        BiasbenchError: Writing failed, for example because the disk is full.
    """
    written = {folder / name: content for name, content in contents.items()}
    removed = [path for path in obsolete if path not in written]
    backups = {path: _temporary_path_beside(path) for path in (*written, *removed) if path.exists()}
    staged = {path: _temporary_path_beside(path) for path in written}
    touched = []
    try:
        for path, backup in backups.items():
            shutil.copy2(path, backup)
        for path, content in written.items():
            write_atomically(staged[path], content)
        for path in (*written, *removed):
            touched.append(path)
            _replace_or_delete(staged.get(path), path)
    except BaseException as error:
        for path in touched:
            with contextlib.suppress(OSError):
                _replace_or_delete(backups.get(path), path)
        if isinstance(cause := error.__cause__ or error, OSError):
            raise _cannot_write(folder, cause) from error
        raise
    finally:
        for temporary in (*backups.values(), *staged.values()):
            with contextlib.suppress(OSError):
                temporary.unlink()


def check_writable(folder: Path) -> None:
    """Check before a long job that its output can be written. Nothing is left on disk.

    Args:
        folder: The output folder. If it does not exist yet, its nearest existing parent is checked.

    Raises:
        BiasbenchError: No file can be created there.
    """
    try:
        nearest = next(p for p in (folder, *folder.absolute().parents) if p.exists() or p.is_symlink())
        tempfile.TemporaryFile(dir=nearest, prefix=".", suffix=PARTIAL_SUFFIX).close()
    except OSError as error:
        raise BiasbenchError(
            f"Cannot write to the folder {folder}: {brief(error)}. Choose another place for the output."
        ) from error
