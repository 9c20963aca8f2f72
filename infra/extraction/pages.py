"""What a web server answered, as text. The file is a line of JSON about it, then its body."""

import codecs
import json
import re
import zlib
from io import BytesIO
from typing import BinaryIO

from infra.extraction.formats import MAX_FILE_BYTES, PDF, TEXT, Reading, Unreadable
from infra.extraction.gathering import gathered
from infra.text import decoded

_HTML_TYPES = ("text/html", "application/xhtml+xml")
_TEXT_TYPES = re.compile(r"text/.*|.*[/+-](json|ndjson|xml|yaml|toml|javascript)")
_LOOKS_LIKE_HTML = re.compile(rb"\s*<(!doctype html|html)", re.IGNORECASE)
_DECLARED = re.compile(
    rb"""<(?:meta[^>]*?charset|\?xml[^>]*?encoding)\s*=\s*["']?([\w-]+)""", re.IGNORECASE
)
_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}
# Pages rely on browsers, which read these labels as the wider encoding.
_WIDER = {
    **dict.fromkeys(("iso-8859-1", "latin1", "us-ascii"), "cp1252"),
    **dict.fromkeys(("gb2312", "gbk"), "gb18030"),
    **dict.fromkeys(("shift_jis", "windows-31j"), "cp932"),
    "euc-kr": "cp949",
    "windows-874": "cp874",
}
_FRONT_MATTER = re.compile(r"\A---\n(?:.+\n)+?---\n")
_NO_TEXT = "It has no text. It may need JavaScript, which is not run."


def read(file: BinaryIO) -> Reading:
    about = json.loads(file.readline())
    body, media_type = _unpacked(file.read(), about["encoding"]), about["type"]
    if body.startswith(b"%PDF-"):
        from infra.extraction import pdf

        return pdf.read(BytesIO(body), PDF)
    untyped = media_type == "application/octet-stream"
    if media_type in _HTML_TYPES or (untyped and _LOOKS_LIKE_HTML.match(body)):
        return _markdown(_text(body, about["charset"]), about["url"])
    if _TEXT_TYPES.fullmatch(media_type) or (untyped and b"\0" not in body):
        return gathered(TEXT, [_text(body, about["charset"])], [])
    raise Unreadable("is not HTML, text or a PDF")


def _unpacked(body: bytes, encoding: str) -> bytes:
    """No compression is asked for, yet some servers have only the compressed file."""
    if encoding not in ("gzip", "x-gzip", "deflate"):
        if encoding in ("br", "zstd", "compress") or "," in encoding:
            raise Unreadable("is compressed in a way that is not supported")
        return body
    stream = zlib.decompressobj(zlib.MAX_WBITS | 32)  # with either header
    body = stream.decompress(body, MAX_FILE_BYTES + 1)
    if len(body) > MAX_FILE_BYTES:
        raise Unreadable(f"unpacks to more than {MAX_FILE_BYTES >> 20} MB")
    if not stream.eof:
        raise Unreadable("is incomplete")
    return body


def _text(body: bytes, charset: str | None) -> str:
    if not charset and (declared := _DECLARED.search(body[:4096])):
        # A declaration that could be read as ASCII is not in UTF-16, whatever it says.
        charset = declared[1].decode().lower().replace("utf-16", "utf-8")
    label = next((name for mark, name in _MARKS.items() if body.startswith(mark)), charset or "")
    return decoded(body, _WIDER.get(label.lower(), label))


def _markdown(html: str, url: str) -> Reading:
    from html_to_markdown import ConversionOptions, PreprocessingOptions, convert

    options = ConversionOptions(
        base_url=url,
        compact_tables=True,
        inline_data_media="alt_text_only",
        exclude_selectors=["nav"],
        # It drops forms, and some sites are one form from top to bottom.
        preprocessing=PreprocessingOptions(enabled=False),
    )
    page = convert(html, options)
    text = _FRONT_MATTER.sub("", page.content or "").strip()
    notes = ["Parts of it could not be read."] if page.warnings else [] if text else [_NO_TEXT]
    title = page.metadata.document.title
    return gathered(TEXT, [f"Title: {title}\n", text] if title else [text], notes)
