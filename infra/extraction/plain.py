"""Text files, kept as they were written but for their encoding and line ends."""

import codecs
import re
from typing import BinaryIO

from infra.extraction.formats import Format, Reading, Unreadable
from infra.extraction.gathering import gathered
from infra.extraction.recognition import UNSUPPORTED

_MARKS = (
    ((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),
    ((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
)


def read(file: BinaryIO, format: Format) -> Reading:
    data = file.read()
    encoding = next((name for marks, name in _MARKS if data.startswith(marks)), "utf-8-sig")
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError:
        if b"\0" in data[:4096]:
            raise Unreadable(UNSUPPORTED) from None
        raise Unreadable("is not in UTF-8; save it as UTF-8") from None
    if not text.strip():
        raise Unreadable("is empty; check that it was saved")
    return gathered(format, [re.sub("\r\n?", "\n", text)], [])
