"""The kinds of file that are accepted, and what reading one gives."""

from dataclasses import dataclass
from enum import StrEnum

MAX_FILE_BYTES = 25 * 2**20
MAX_RECORDING_BYTES = 50 * 2**20
MAX_TEXT_CHARACTERS = 2_000_000


class FileKind(StrEnum):
    DOCUMENT = "DOCUMENT"
    PICTURE = "PICTURE"
    RECORDING = "RECORDING"


@dataclass(frozen=True, slots=True)
class Format:
    media_type: str
    extensions: tuple[str, ...]
    kind: FileKind

    @property
    def label(self) -> str:
        return self.extensions[0][1:].upper()

    @property
    def max_bytes(self) -> int:
        return MAX_RECORDING_BYTES if self.kind == FileKind.RECORDING else MAX_FILE_BYTES


_OFFICE = "application/vnd.openxmlformats-officedocument"

PDF = Format("application/pdf", (".pdf",), FileKind.DOCUMENT)
DOCX = Format(f"{_OFFICE}.wordprocessingml.document", (".docx",), FileKind.DOCUMENT)
XLSX = Format(f"{_OFFICE}.spreadsheetml.sheet", (".xlsx", ".xlsm"), FileKind.DOCUMENT)
XLS = Format("application/vnd.ms-excel", (".xls",), FileKind.DOCUMENT)
ODS = Format("application/vnd.oasis.opendocument.spreadsheet", (".ods",), FileKind.DOCUMENT)
WORKBOOKS = (XLSX, XLS, ODS)

# Text under any other name is plain text too. HTML and SVG never get their own, active, types.
TEXT = Format(
    "text/plain",
    (".txt", ".log", ".jsonl", ".yaml", ".yml", ".toml", ".xml", ".html", ".svg"),
    FileKind.DOCUMENT,
)
TEXTS = (
    TEXT,
    Format("text/markdown", (".md", ".markdown"), FileKind.DOCUMENT),
    Format("text/csv", (".csv",), FileKind.DOCUMENT),
    Format("text/tab-separated-values", (".tsv",), FileKind.DOCUMENT),
    Format("application/json", (".json",), FileKind.DOCUMENT),
)

PNG = Format("image/png", (".png",), FileKind.PICTURE)
JPEG = Format("image/jpeg", (".jpg", ".jpeg", ".jfif"), FileKind.PICTURE)
GIF = Format("image/gif", (".gif",), FileKind.PICTURE)
WEBP = Format("image/webp", (".webp",), FileKind.PICTURE)
AVIF = Format("image/avif", (".avif",), FileKind.PICTURE)
BMP = Format("image/bmp", (".bmp",), FileKind.PICTURE)
TIFF = Format("image/tiff", (".tiff", ".tif"), FileKind.PICTURE)

WAV = Format("audio/wav", (".wav",), FileKind.RECORDING)
MP3 = Format("audio/mpeg", (".mp3", ".mpga"), FileKind.RECORDING)
M4A = Format("audio/mp4", (".m4a", ".mp4"), FileKind.RECORDING)
OGG = Format("audio/ogg", (".ogg", ".oga", ".opus"), FileKind.RECORDING)
WEBM = Format("audio/webm", (".webm", ".weba"), FileKind.RECORDING)
FLAC = Format("audio/flac", (".flac",), FileKind.RECORDING)

ACCEPTED: tuple[Format, ...] = (
    *(PNG, JPEG, GIF, WEBP, AVIF, BMP, TIFF),
    *(PDF, DOCX, *WORKBOOKS, *TEXTS),
    *(WAV, MP3, M4A, OGG, WEBM, FLAC),
)
BY_EXTENSION = {extension: format for format in ACCEPTED for extension in format.extensions}


@dataclass(frozen=True, slots=True)
class Picture:
    """Small enough for every provider."""

    data: bytes
    media_type: str
    width: int
    height: int


@dataclass(frozen=True, slots=True)
class Reading:
    format: Format  # by its content
    text: str | None = None  # of a document
    note: str | None = None  # what the text leaves out, and why, as of a scanned PDF
    picture: Picture | None = None


class Unreadable(Exception):
    """Its message is the cause, worded to follow the file's name: "is encrypted".

    What to do about it follows a semicolon. There is no full stop.
    """


DAMAGED = "is damaged or incomplete; save or export it again"
ENCRYPTED = "is encrypted; attach a copy saved without a password"
