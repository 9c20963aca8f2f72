"""The kinds of file that are accepted, and what reading one gives."""

from dataclasses import dataclass
from enum import StrEnum

MAX_FILE_BYTES = 25 * 2**20
MAX_RECORDING_BYTES = 50 * 2**20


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
    def max_bytes(self) -> int:
        return MAX_RECORDING_BYTES if self.kind == FileKind.RECORDING else MAX_FILE_BYTES


ACCEPTED: tuple[Format, ...] = ()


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
    """Its message is the cause, worded to follow the file's name: "is encrypted"."""
