"""Users' text files, in whichever encoding their editor or spreadsheet chose."""

import logging
import re
from pathlib import Path

from charset_normalizer import from_bytes

from biasbench.errors import BiasbenchError, brief, excerpt

log = logging.getLogger(__name__)

MAX_FILE_BYTES = 64 << 20

# Offered more, the library misjudges short files: a few accents cannot tell two code pages apart.
_WIDE = ["utf_16", "utf_32", "utf_16_le", "utf_16_be"]
_NARROW = ["utf_8", "utf_16", "cp1252"]
_ARCHIVES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b")


def read_text(path: Path, limit: int = MAX_FILE_BYTES) -> str:
    """The file's text with LF line ends."""
    try:
        with path.open("rb") as file:
            content = b"" if (too_big := path.stat().st_size > limit) else file.read(limit + 1)
    except OSError as error:
        raise BiasbenchError(f"Cannot read {path}: {brief(error)}. Check the path.") from error
    if too_big or len(content) > limit:
        raise BiasbenchError(f"{path} is over the limit of {limit >> 20} MB. Split it into smaller files.")
    if content.startswith(_ARCHIVES):
        raise BiasbenchError(f"{path} is a workbook or an archive, not text. Save it as UTF-8 text or CSV.")
    offered = _WIDE if content.count(0) > len(content) / 4 else _NARROW
    readings = from_bytes(content, cp_isolation=offered, threshold=100, preemptive_behaviour=False)
    best = min(readings, key=lambda reading: not (reading.bom or reading.encoding == "utf_8"), default=None)
    if best is None:
        raise BiasbenchError(f"{path} is not text in a known encoding. Save it as UTF-8.")
    text = re.sub(r"\r\r?\n|\r", "\n", str(best)).replace("\ufeff", "").removesuffix("\x1a")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise BiasbenchError(f"{path} is not text: line {line} has a NUL character. Save it as UTF-8 text.")
    if best.encoding != "utf_8" and not best.bom:
        words = dict.fromkeys(re.findall(r"[^ \t\n,;|]+", text))
        least_plain = max(words, key=lambda word: len(word.encode()) - len(word), default="")
        log.warning(
            "%s is not UTF-8. Its encoding was guessed to be %s, in which one word reads %s. "
            "If that is wrong, save the file as UTF-8.",
            *(path, best.encoding, excerpt(least_plain)),
        )
    return text
