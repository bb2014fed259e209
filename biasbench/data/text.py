"""Users' text files, in whichever encoding their editor or spreadsheet chose."""

import codecs
import re
from pathlib import Path

from biasbench.errors import BiasbenchError, brief

MAX_FILE_BYTES = 64 << 20

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_NOT_TEXT = {
    b"PK\x03\x04": "a workbook or zip archive",
    b"\xd0\xcf\x11\xe0": "a workbook",
    b"\x1f\x8b": "gzipped",
}


def _encoding(content: bytes) -> str:
    if marked := next((name for mark, name in _MARKS if content.startswith(mark)), None):
        return marked
    head = content[:2000]
    for name, high_bytes in (("utf-16-le", head[1::2]), ("utf-16-be", head[::2])):
        if high_bytes.count(0) > len(head) / 4:
            return name
    try:
        content.decode()
    except UnicodeDecodeError:
        # Some valid multi-byte UTF-8 beside invalid bytes means two encodings in one file.
        return "cp1252" if content.decode(errors="ignore").isascii() else "utf-8"
    return "utf-8"


def read_text(path: Path, limit: int = MAX_FILE_BYTES) -> str:
    """The file's text with LF line ends."""
    try:
        with path.open("rb") as file:
            content = b"" if (too_big := path.stat().st_size > limit) else file.read(limit + 1)
    except OSError as error:
        raise BiasbenchError(f"Cannot read {path}: {brief(error)}. Check the path.") from error
    if too_big or len(content) > limit:
        raise BiasbenchError(f"{path} is over the limit of {limit >> 20} MB. Split it into smaller files.")
    for start, kind in _NOT_TEXT.items():
        if content.startswith(start):
            raise BiasbenchError(f"{path} is {kind}, not text. Save it as UTF-8 text or CSV.")
    encoding = _encoding(content)
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError as error:
        line = content[: error.start].decode(encoding, "replace").count("\n") + 1
        raise BiasbenchError(
            f"{path}, line {line}: not valid {encoding} text. Save the file as UTF-8."
        ) from error
    if "\0" in text:
        raise BiasbenchError(f"{path} is not a text file. Save it as UTF-8 text.")
    text = re.sub(r"\r+\n|\r", "\n", text).replace("\ufeff", "").removesuffix("\x1a")
    return re.sub(r"(?m)^```\w*$", "", text)  # the fences of a pasted code block
