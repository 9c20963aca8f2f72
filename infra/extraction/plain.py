"""Text files, kept as they were written but for their encoding and line ends."""

import codecs
from typing import BinaryIO

from infra.extraction.formats import Format, Reading, Unreadable
from infra.extraction.gathering import gathered
from infra.extraction.recognition import UNSUPPORTED

_SAVE_AGAIN = 'save it as UTF-8 text (in Excel, as "CSV UTF-8")'
_MARKS = (
    ((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),
    ((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
)


def read(file: BinaryIO, format: Format) -> Reading:
    data = file.read()
    encoding = next((name for marks, name in _MARKS if data.startswith(marks)), "utf-8-sig")
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        if b"\0" in data[:4096] and encoding == "utf-8-sig":
            raise Unreadable(UNSUPPORTED) from None
        # Guessing among older encodings turns £3 into Ł3, and nobody would notice.
        line = error.object.count(b"\n", 0, error.start) + 1
        raise Unreadable(f"is not valid UTF-8 at line {line:,}; {_SAVE_AGAIN}") from None
    if not text.strip():
        raise Unreadable("is empty; check that it was saved")
    start = text[:4096]
    if start.count("\0") > max(3, len(start) / 10):
        raise Unreadable(f"is binary, or UTF-16 without a byte order mark; {_SAVE_AGAIN}")
    return gathered(format, [text.replace("\r\n", "\n").replace("\r", "\n")], [])
