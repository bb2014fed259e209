"""Write files atomically, so that a crash never leaves one half written, and locate the cache folder.

New content goes into a hidden temporary file whose name ends in `.partial`, which is then renamed. A process
that is killed cannot delete its temporary files, so the next write to that folder does. To tell them from
the files of a process that is still writing, each writer holds a lock, which the operating system releases
when the process ends. The lock file is `.TOKEN.partial` and the temporary files are `.TOKEN.N.partial`, where
TOKEN is random.
"""

import contextlib
import itertools
import os
import re
import shutil
import tempfile
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path

import platformdirs

from biasbench.errors import BiasbenchError, brief

PARTIAL_SUFFIX = ".partial"
_TEMPORARY_NAME = re.compile(rf"\.(?P<token>[0-9a-f]{{32}})(?:\.\d+)?{re.escape(PARTIAL_SUFFIX)}")


def cache_dir() -> Path:
    """Return `BIASBENCH_CACHE_DIR` if it is set, and otherwise the platform's cache folder for biasbench."""
    return Path(os.environ.get("BIASBENCH_CACHE_DIR") or platformdirs.user_cache_dir("biasbench"))


def _lock_path(folder: Path, token: str) -> Path:
    return folder / f".{token}{PARTIAL_SUFFIX}"


@contextlib.contextmanager
def _trying_lock(path: Path) -> Iterator[bool]:
    """Hold the lock at `path` if it is free, and yield whether that worked."""
    import filelock  # it is slow to import, and commands that only read do not need it

    lock = filelock.FileLock(path)
    # A lock that is taken raises an OSError. A file system that has no locks may raise either error.
    with contextlib.suppress(OSError, NotImplementedError):
        lock.acquire(blocking=False)
    try:
        yield lock.is_locked
    finally:
        lock.release()


def _delete_temporary_files(folder: Path, token: str) -> None:
    for path in [*folder.glob(f".{token}.*{PARTIAL_SUFFIX}"), _lock_path(folder, token)]:
        with contextlib.suppress(OSError):
            path.unlink()


def _delete_abandoned_files(folder: Path) -> None:
    """Delete the temporary files of every writer whose lock is free, because that writer has died."""
    names = (_TEMPORARY_NAME.fullmatch(path.name) for path in folder.glob(f".*{PARTIAL_SUFFIX}"))
    for token in {name["token"] for name in names if name}:
        with _trying_lock(_lock_path(folder, token)) as is_abandoned:
            pass  # Windows cannot delete a lock file while it is held
        if is_abandoned:
            _delete_temporary_files(folder, token)


@contextlib.contextmanager
def _temporary_files(folder: Path) -> Iterator[Callable[[], Path]]:
    """Yield a function that names new temporary files in `folder`, and delete them all afterwards."""
    folder.mkdir(parents=True, exist_ok=True)
    _delete_abandoned_files(folder)
    token, numbers = uuid.uuid4().hex, itertools.count()
    try:
        with _trying_lock(_lock_path(folder, token)):
            yield lambda: folder / f".{token}.{next(numbers)}{PARTIAL_SUFFIX}"
    finally:
        _delete_temporary_files(folder, token)


def _flush_to_disk(path: Path) -> None:
    with path.open("rb+") as written:
        os.fsync(written.fileno())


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
    try:
        with _temporary_files(path.parent) as new_temporary:
            temporary = new_temporary()
            yield temporary
            _flush_to_disk(temporary)
            temporary.replace(path)
    except OSError as error:
        raise _cannot_write(path, error) from error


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


def _swap_in(paths: Iterable[Path], staged: Mapping[Path, Path], backups: Mapping[Path, Path]) -> None:
    """Replace each path with its staged file, or delete it if it has none. Undo all of that on any error."""
    touched = []
    try:
        for path in paths:
            touched.append(path)
            _replace_or_delete(staged.get(path), path)
    except BaseException:
        for path in touched:
            with contextlib.suppress(OSError):
                _replace_or_delete(backups.get(path), path)
        raise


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
    try:
        with _temporary_files(folder) as new_temporary:
            backups = {path: new_temporary() for path in (*written, *removed) if path.exists()}
            staged = {path: new_temporary() for path in written}
            for path, backup in backups.items():
                shutil.copy2(path, backup)
            for path, content in written.items():
                staged[path].write_bytes(content.encode())
                _flush_to_disk(staged[path])
            _swap_in([*written, *removed], staged, backups)
    except OSError as error:
        raise _cannot_write(folder, error) from error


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
