"""Uploaded files, and the sessions that hold them."""

from datetime import datetime
from enum import StrEnum

from sqlalchemy import Index, Text, text

from infra.extraction.formats import FileKind
from models.base import ID, INSTANT, Row, column, table_of
from models.parts import FilePart


class FileState(StrEnum):
    ARRIVING = "ARRIVING"
    READY = "READY"
    LEAVING = "LEAVING"


class File(Row):
    """The row comes before its objects and goes after them, so a crash orphans none."""

    id: str = column(ID, primary_key=True)
    workspace_id: str = column(ID)
    uploader_id: str = column(ID)
    state: FileState = column(Text, FileState.ARRIVING)
    name: str = column(Text)
    size: int  # while it arrives, the most that it may have
    media_type: str = column(Text, "")
    kind: FileKind = column(Text, FileKind.DOCUMENT)
    note: str | None = column(Text, None)
    text_preview: str | None = column(Text, None)
    reading_size: int = 0  # of what a model is given: the text in UTF-8, or the shrunk picture
    picture_type: str | None = column(Text, None)
    picture_pixels: int = 0
    created_at: datetime = column(INSTANT)
    check_at: datetime | None = column(INSTANT, None)  # when it goes, unless a session holds it

    @property
    def reading_key(self) -> str:
        return f"{self.id}.reading"

    def as_part(self) -> FilePart:
        return FilePart(self.id, self.name, self.media_type, self.size)


class FileLink(Row):
    id: str = column(ID, primary_key=True)  # the session's id, then the file's
    workspace_id: str = column(ID)
    file_id: str = column(ID, foreign_key="files.id")
    # Null once the session is purged, which is how the file comes to be looked at again.
    session_id: str | None = column(ID, None, foreign_key="sessions.id", ondelete="SET NULL")


_TO_CHECK = text("check_at IS NOT NULL")

files = table_of(
    File,
    "files",
    Index("files_to_check", "check_at", postgresql_where=_TO_CHECK),
    Index("files_unsent", "uploader_id", postgresql_where=_TO_CHECK),
)
file_links = table_of(
    FileLink,
    "file_links",
    Index("file_links_by_file", "file_id"),
    Index("file_links_by_session", "session_id"),
)
