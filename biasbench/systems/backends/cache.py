"""Keep scores on disk as they are computed, so that an interrupted or repeated run need not redo them.

A fault in the cache must cost only time, and never change a score. So each entry carries a checksum of its
key and value, and any failure of the database is reported once and then ignored.
"""

import contextlib
import hashlib
import logging
import os
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from biasbench.errors import UsageError, brief
from biasbench.files import cache_dir

log = logging.getLogger(__name__)

DEFAULT_LIMIT_MB = 512
_KEYS_PER_QUERY = 500
_DELETE_OLDEST_TENTH = (
    "DELETE FROM scores WHERE rowid IN "
    "(SELECT rowid FROM scores ORDER BY rowid LIMIT (SELECT count(*) / 10 + 1 FROM scores))"
)


def _limit_bytes() -> int:
    setting = os.environ.get("BIASBENCH_CACHE_MB") or str(DEFAULT_LIMIT_MB)
    if not setting.isdecimal():
        raise UsageError(f"BIASBENCH_CACHE_MB is '{setting}'. Give a whole number of megabytes.")
    return int(setting) << 20


def _checksum(key: bytes, value: bytes) -> bytes:
    return hashlib.blake2b(key + value, digest_size=8).digest()


def _size(database: sqlite3.Connection) -> int:
    pages, free, size = (
        database.execute(f"PRAGMA {name}").fetchone()[0]
        for name in ("page_count", "freelist_count", "page_size")
    )
    return (pages - free) * size


class ScoreCache:
    """A store of bytes by key, in an SQLite file that several processes can share.

    Args:
        scope: A description of everything, apart from the input, that decides a value. Caches with
            different scopes never see each other's entries. None turns the cache off.

    Raises:
        UsageError: BIASBENCH_CACHE_MB is not a whole number.
    """

    def __init__(self, scope: str | None) -> None:
        self._scope = hashlib.sha256((scope or "").encode()).digest()
        self._limit = _limit_bytes()
        self._path: Path | None = cache_dir() / "scores-v1.sqlite" if scope and self._limit else None
        self._rebuilt = False

    def key(self, request: object) -> bytes:
        """Make the key for a `request`, which must consist of strings, integers and tuples of them."""
        return hashlib.blake2b(repr(request).encode(), key=self._scope, digest_size=20).digest()

    @contextlib.contextmanager
    def _transaction(self, path: Path) -> Iterator[sqlite3.Connection]:
        path.parent.mkdir(parents=True, exist_ok=True)
        with contextlib.closing(sqlite3.connect(path, timeout=10)) as database, database:
            database.execute("PRAGMA synchronous = OFF")
            if not database.execute("PRAGMA page_count").fetchone()[0]:
                database.execute("PRAGMA auto_vacuum = FULL")
            database.execute("CREATE TABLE IF NOT EXISTS scores (key BLOB UNIQUE, value BLOB, seal BLOB)")
            yield database

    def _recover(self, path: Path, error: Exception) -> None:
        """Delete a damaged database, once. After any other failure, go on without the cache."""
        if type(error) is sqlite3.DatabaseError and not self._rebuilt:
            log.warning("The score cache %s is damaged, so it starts afresh.", path)
            self._rebuilt = True
            with contextlib.suppress(OSError):
                path.unlink()
        else:
            log.warning("Going on without the score cache %s: %s.", path, brief(error))
            self._path = None

    def get(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        """Return the values of those `keys` that are stored and intact."""
        found: dict[bytes, bytes] = {}
        if (path := self._path) is None:
            return found
        try:
            with self._transaction(path) as database:
                for start in range(0, len(keys), _KEYS_PER_QUERY):
                    chunk = keys[start : start + _KEYS_PER_QUERY]
                    query = f"SELECT key, value, seal FROM scores WHERE key IN ({','.join('?' * len(chunk))})"
                    for key, value, stored in database.execute(query, chunk):
                        if type(key) is type(value) is bytes and stored == _checksum(key, value):
                            found[key] = value
        except (sqlite3.Error, OSError, UnicodeDecodeError) as error:
            self._recover(path, error)
        return found

    def put(self, entries: Mapping[bytes, bytes]) -> None:
        """Store `entries`, and delete the oldest ones if the cache has grown past its limit."""
        if (path := self._path) is None:
            return
        try:
            with self._transaction(path) as database:
                rows = [(key, value, _checksum(key, value)) for key, value in entries.items()]
                database.executemany("INSERT OR REPLACE INTO scores VALUES (?, ?, ?)", rows)
                while _size(database) > self._limit and database.execute(_DELETE_OLDEST_TENTH).rowcount:
                    pass
        except (sqlite3.Error, OSError, UnicodeDecodeError) as error:
            self._recover(path, error)
