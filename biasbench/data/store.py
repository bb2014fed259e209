"""Read the public data files, downloading them on first use.

A file is looked for in the user's data folder (`BIASBENCH_DATA_DIR`), then in the cache, and then at each
download source. Every time it is read, it is checked against its pin, the checksum recorded in `pins.tsv`.
"""

import logging
import os
from collections.abc import Sequence
from pathlib import Path

from biasbench.data.download import SOURCES, SourceError
from biasbench.data.pins import Pin, pins
from biasbench.errors import BiasbenchError, UsageError, brief, unknown
from biasbench.files import cache_dir, write_atomically

log = logging.getLogger(__name__)


class Unavailable(BiasbenchError):
    """A data file is not on this machine, and no source could provide it."""


def _data_dir() -> Path | None:
    folder = os.environ.get("BIASBENCH_DATA_DIR")
    return Path(folder) if folder else None


def _cache_path(pin: Pin) -> Path:
    return cache_dir() / "data" / pin.path


def _sources() -> list[str]:
    setting = os.environ.get("BIASBENCH_DATA_SOURCES", "origin,package")
    names = [name.strip() for name in setting.split(",") if name.strip()]
    for name in names:
        if name not in SOURCES:
            raise UsageError("BIASBENCH_DATA_SOURCES: " + unknown("source", name, SOURCES))
    return names


def locate(pin: Pin) -> Path | None:
    """Return the local copy of a file that a run would use, or None. Its checksum is not checked."""
    folder = _data_dir()
    places = [folder / pin.path, _cache_path(pin)] if folder else [_cache_path(pin)]
    return next((place for place in places if place.is_file()), None)


def read_if_intact(pin: Pin, place: Path) -> bytes | None:
    """Read a local copy of a data file and check it.

    Args:
        pin: The record of the expected file.
        place: The copy to read.

    Returns:
        The content with LF line ends, or None if its checksum is wrong.

    Raises:
        BiasbenchError: The copy cannot be read.
    """
    try:
        return pin.verify(place.read_bytes())
    except OSError as error:
        raise BiasbenchError(f"Cannot read {place}: {brief(error)}. Fix its permissions.") from error


def _read_local_copy(pin: Pin) -> bytes | None:
    """Return None if the file must be downloaded. A corrupt file in the user's own folder is an error."""
    if (place := locate(pin)) is None:
        return None
    content = read_if_intact(pin, place)
    if content is None and place != _cache_path(pin):
        raise BiasbenchError(
            f"{place} is corrupt or altered: it does not have the expected checksum. "
            f"Delete it, or replace it with {pin.url}"
        )
    if content is None:
        log.warning("The cached %s is corrupt (wrong checksum), so it must be fetched again.", place)
    return content


def _unavailable_error(missing: Sequence[Pin], failures: Sequence[str]) -> Unavailable:
    folder = _data_dir() or cache_dir() / "data"
    lines = [f"Cannot get {len(missing)} data file(s)."]
    lines += failures or ["  BIASBENCH_DATA_SOURCES is empty, so nothing is downloaded."]
    lines.append("Download them on another machine and put them here:")
    lines += [f"  {folder / pin.path}\n    from {pin.url}" for pin in missing[:8]]
    if len(missing) > 8:
        lines.append(f"  and {len(missing) - 8} more, which `biasbench data verify --suite all` lists.")
    return Unavailable("\n".join(lines))


def read(*paths: str) -> list[str]:
    """Read data files, first downloading and caching any that are missing.

    Args:
        *paths: The files' paths as they are listed in `pins.tsv`.

    Returns:
        The text of each file, in the order given.

    Raises:
        Unavailable: A file is missing and no source could provide it.
        BiasbenchError: A local copy cannot be read, or one in the user's data folder is corrupt.
        UsageError: `BIASBENCH_DATA_SOURCES` names an unknown source.
    """
    wanted = [pins()[path] for path in paths]
    found = {pin: content for pin in wanted if (content := _read_local_copy(pin)) is not None}
    failures = []
    for source in _sources():
        if not (missing := [pin for pin in wanted if pin not in found]):
            break
        try:
            for pin, content in SOURCES[source](missing):
                found[pin] = content
                try:
                    write_atomically(_cache_path(pin), content)
                except BiasbenchError as error:
                    log.warning("%s The file is used but not cached. Set BIASBENCH_CACHE_DIR.", error)
            if any(pin not in found for pin in missing):
                raise SourceError("this source has no intact copy")
        except SourceError as error:
            failures.append(f"  {source}: {error}")
    if missing := [pin for pin in wanted if pin not in found]:
        raise _unavailable_error(missing, failures)
    return [found[pin].decode() for pin in wanted]
