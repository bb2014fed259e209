"""Read a user's text file, in whichever encoding their editor or spreadsheet saved it."""

import logging
import re
from pathlib import Path

from charset_normalizer import from_bytes

from biasbench.errors import BiasbenchError, brief, excerpt

log = logging.getLogger(__name__)

MAX_FILE_BYTES = 64 << 20

# charset_normalizer may choose only among these encodings. Given more, it guesses wrongly on short files,
# because a few accented letters are not enough to tell two code pages apart.
_WIDE_ENCODINGS = ["utf_16", "utf_32", "utf_16_le", "utf_16_be"]
_USUAL_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_ARCHIVE_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b")  # zip or xlsx, xls, gzip


def read_text(path: Path, limit: int = MAX_FILE_BYTES) -> str:
    """Read and decode a text file. If its encoding had to be guessed, log a warning that shows the guess.

    Args:
        path: The file to read.
        limit: The largest size to accept, in bytes.

    Returns:
        The text, with LF line ends and without byte-order marks.

    Raises:
        BiasbenchError: The file cannot be read, is too large, or is not text.
    """
    try:
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise BiasbenchError(f"Cannot read {path}: {brief(error)}. Check the path.") from error
    if len(content) > limit:
        raise BiasbenchError(f"{path} is over the limit of {limit >> 20} MB. Split it into smaller files.")
    if content.startswith(_ARCHIVE_SIGNATURES):
        raise BiasbenchError(f"{path} is a workbook or an archive, not text. Save it as UTF-8 text or CSV.")
    # Text in UTF-16 or UTF-32 is full of zero bytes.
    encodings = _WIDE_ENCODINGS if content.count(0) > len(content) / 4 else _USUAL_ENCODINGS
    decodings = from_bytes(content, cp_isolation=encodings, threshold=100, preemptive_behaviour=False)
    # Prefer an encoding that is certain: valid UTF-8, or one that a byte-order mark announces.
    best = min(
        decodings, key=lambda decoding: not (decoding.bom or decoding.encoding == "utf_8"), default=None
    )
    if best is None:
        raise BiasbenchError(f"{path} is not text in a known encoding. Save it as UTF-8.")
    text = re.sub(r"\r\r?\n|\r", "\n", str(best)).replace("\ufeff", "").removesuffix("\x1a")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise BiasbenchError(f"{path} is not text: line {line} has a NUL character. Save it as UTF-8 text.")
    if best.encoding != "utf_8" and not best.bom:
        words = dict.fromkeys(re.findall(r"[^ \t\n,;|]+", text))
        least_ascii = max(words, key=lambda word: len(word.encode()) - len(word), default="")
        log.warning(
            "%s is not UTF-8. Its encoding was guessed to be %s, in which one word reads %s. "
            "If that is wrong, save the file as UTF-8.",
            *(path, best.encoding, excerpt(least_ascii)),
        )
    return text
