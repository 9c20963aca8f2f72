"""Tells a file's format from its content, and holds its name against that."""

import os
import re
from typing import BinaryIO

from infra.extraction import formats
from infra.extraction.formats import ENCRYPTED, FileKind, Format, Unreadable

MAX_UNPACKED_BYTES = 400 * 2**20
MAX_PARTS = 10_000
UNSUPPORTED = (
    "is not a supported kind of file; attach a picture, a recording, PDF, DOCX, a workbook or text"
)
_ARCHIVE = "is an archive, which is not supported; attach the files that it holds"

# Long enough that no text starts so by chance, as a table headed "BMI" or "ID3" would.
_SIGNATURES: tuple[tuple[bytes, Format | str], ...] = (
    (rb"\x89PNG\r\n\x1a\n", formats.PNG),
    (rb"\xff\xd8\xff", formats.JPEG),
    (rb"GIF8[79]a.{0,8}[\x00-\x08]", formats.GIF),
    (rb"RIFF....WEBP", formats.WEBP),
    (rb"BM.{12}[\x0c-\x7c]\0\0\0", formats.BMP),
    (rb"II[*+]\0|MM\0[*+]", formats.TIFF),
    (rb"\0...ftypavi[fs]", formats.AVIF),
    (
        rb"\0...ftyp(hei.|hev.|m[is]f1)",
        "is a HEIC picture, which is not supported; save it as JPEG",
    ),
    (rb"\0...ftyp(M4[AB] |mp4.|iso.|dash|3gp.|MSNV)", formats.M4A),
    (rb"(RIFF|RF64)....WAVE", formats.WAV),
    (rb"ID3[\x02-\x04]\0|\xff[\xe2\xe3\xf2\xf3\xfa\xfb]", formats.MP3),
    (rb"OggS\0", formats.OGG),
    (rb"\x1a\x45\xdf\xa3.{0,60}(webm|matroska)", formats.WEBM),
    (rb"fLaC[\0\x80]", formats.FLAC),
    (rb"(\xef\xbb\xbf)?\s*%PDF-\d", formats.PDF),
    (rb"\x1f\x8b\x08|7z\xbc\xaf|Rar!\x1a|\xfd7zXZ|BZh\d1AY&SY|.{257}ustar[\0 ][0 ]", _ARCHIVE),
    (rb"\{\\rtf1", "is an RTF document, which is not supported; save it as DOCX or PDF"),
)


def recognise(file: BinaryIO, extension: str) -> Format:
    size = file.seek(0, os.SEEK_END)
    if not size:
        raise Unreadable("is empty; check that it was saved")
    file.seek(0)
    named = formats.BY_EXTENSION.get(extension)
    found = _by_content(file, named)
    if found is None:
        if named and named not in formats.TEXTS:
            raise Unreadable(
                f"is named {extension} but is not a {named.label} file, so it is mislabelled or "
                "damaged; correct its name or export it again"
            )
        found = named or formats.TEXT
    elif named and not _alike(named, found):
        raise Unreadable(
            f"is mislabelled: it is named {extension} but holds {found.label}; "
            f"rename it to end in {found.extensions[0]}"
        )
    if size > found.max_bytes:
        raise Unreadable(f"is larger than {found.max_bytes >> 20} MB; attach a smaller part")
    return found


def _alike(named: Format, found: Format) -> bool:
    """Browsers and phones often put one picture or sound format under another's name."""
    if found.kind != FileKind.DOCUMENT:
        return named.kind == found.kind
    return named == found or {named, found} <= set(formats.WORKBOOKS)


def _by_content(file: BinaryIO, named: Format | None) -> Format | None:
    head = file.read(1024)
    if head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return _zipped(file)
    if head.startswith(b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"):
        return _compound(head + file.read(formats.MAX_RECORDING_BYTES))
    for signature, found in _SIGNATURES:
        if re.match(signature, head, re.DOTALL):
            if isinstance(found, str):
                raise Unreadable(found)
            return found
    # PDF allows other bytes before its header.
    return formats.PDF if named == formats.PDF and b"%PDF-" in head else None


def _zipped(file: BinaryIO) -> Format:
    from zipfile import ZipFile

    with ZipFile(file) as archive:
        parts = archive.infolist()
        names = set(archive.namelist())
        if any(part.flag_bits & 1 for part in parts):
            raise Unreadable(ENCRYPTED)
        if len(parts) > MAX_PARTS or sum(part.file_size for part in parts) > MAX_UNPACKED_BYTES:
            raise Unreadable(
                f"unpacks to more than {MAX_UNPACKED_BYTES >> 20} MB or {MAX_PARTS:,} parts, "
                "like a decompression bomb; attach a smaller part"
            )

        def start(name: str, size: int) -> bytes:
            with archive.open(name) as part:
                return part.read(size)

        if any(re.fullmatch(r"word/document\d*\.xml", name) for name in names):
            found = formats.DOCX
        elif "xl/workbook.xml" in names:
            found = formats.XLSX
        elif "mimetype" in names and start("mimetype", 99) == formats.ODS.media_type.encode():
            if b"encryption-data" in start("META-INF/manifest.xml", 2**16):
                raise Unreadable(ENCRYPTED)
            found = formats.ODS
        elif names & {"[Content_Types].xml", "mimetype"}:
            raise Unreadable("is a kind of document that is not supported; export it as PDF")
        else:
            raise Unreadable(_ARCHIVE)
        # No office program declares entities. The parsers would drop them without a word.
        for name in names:
            if name.endswith(".xml") and b"<!ENTITY" in start(name, 4096):
                raise Unreadable("declares XML entities, like a decompression bomb; save it again")
        return found


def _compound(data: bytes) -> Format:
    """Office's older container, which also wraps every newer file that has a password."""

    def has(stream: str) -> bool:
        return stream.encode("utf-16-le").ljust(64, b"\0") in data

    if has("EncryptedPackage"):
        raise Unreadable(ENCRYPTED)
    if has("WordDocument"):
        raise Unreadable("is in Word's old DOC format, which is not supported; save it as DOCX")
    if has("Workbook") or has("Book"):
        return formats.XLS
    raise Unreadable(UNSUPPORTED)
