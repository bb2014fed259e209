"""Finding pinned files: the user's data folder, then the cache, then each source. Checked on every load."""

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
    """No folder has the file and no source gave it."""


def _data_dir() -> Path | None:
    folder = os.environ.get("BIASBENCH_DATA_DIR")
    return Path(folder) if folder else None


def _cached(pin: Pin) -> Path:
    return cache_dir() / "data" / pin.path


def _sources() -> list[str]:
    setting = os.environ.get("BIASBENCH_DATA_SOURCES", "origin,package")
    names = [name.strip() for name in setting.split(",") if name.strip()]
    for name in names:
        if name not in SOURCES:
            raise UsageError("BIASBENCH_DATA_SOURCES: " + unknown("source", name, SOURCES))
    return names


def locate(pin: Pin) -> Path | None:
    """The copy that a run would look at, whether or not it is intact."""
    folder = _data_dir()
    places = [folder / pin.path, _cached(pin)] if folder else [_cached(pin)]
    return next((place for place in places if place.is_file()), None)


def intact(pin: Pin, place: Path) -> bytes | None:
    try:
        return pin.accept(place.read_bytes())
    except OSError as error:
        raise BiasbenchError(f"Cannot read {place}: {brief(error)}. Fix its permissions.") from error


def _local(pin: Pin) -> bytes | None:
    if (place := locate(pin)) is None:
        return None
    content = intact(pin, place)
    if content is None and place != _cached(pin):
        raise BiasbenchError(
            f"{place} is corrupt or altered: its checksum is not the pinned one. "
            f"Delete it, or replace it with {pin.url}"
        )
    if content is None:
        log.warning("The cached %s is corrupt (wrong checksum), so it must be fetched again.", place)
    return content


def _unavailable(missing: Sequence[Pin], failures: Sequence[str]) -> Unavailable:
    folder = _data_dir() or cache_dir() / "data"
    lines = [f"Cannot get {len(missing)} data file(s)."]
    lines += failures or ["  BIASBENCH_DATA_SOURCES is empty, so nothing is downloaded."]
    lines.append("Download them elsewhere and put them here:")
    lines += [f"  {folder / pin.path}\n    from {pin.url}" for pin in missing[:8]]
    if len(missing) > 8:
        lines.append(f"  and {len(missing) - 8} more, which `biasbench data verify --suite all` lists.")
    return Unavailable("\n".join(lines))


def read(*paths: str) -> list[str]:
    """The text of each pinned file, fetched if need be."""
    wanted = [pins()[path] for path in paths]
    found = {pin: content for pin in wanted if (content := _local(pin)) is not None}
    failures = []
    for source in _sources():
        if not (missing := [pin for pin in wanted if pin not in found]):
            break
        try:
            for pin, content in SOURCES[source](missing):
                found[pin] = content
                try:
                    write_atomically(_cached(pin), content)
                except BiasbenchError as error:
                    log.warning("%s Going on without caching it; see BIASBENCH_CACHE_DIR.", error)
            if any(pin not in found for pin in missing):
                raise SourceError("it has no intact copy")
        except SourceError as error:
            failures.append(f"  {source}: {error}")
    if missing := [pin for pin in wanted if pin not in found]:
        raise _unavailable(missing, failures)
    return [found[pin].decode() for pin in wanted]
