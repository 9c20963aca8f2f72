"""Uploaded files, and the part of a message that names one."""

from datetime import datetime

import strawberry

from infra.extraction import formats
from models import files as rows
from models import parts
from schema.common import Node
from schema.context import Info, acting
from schema.fields import described
from schema.members import Member
from services.files import reading

strawberry.enum(
    formats.FileKind,
    description="What a model is given of a file: its text (DOCUMENT), a shrunk copy (PICTURE), "
    "or a transcript (RECORDING).",
)


@strawberry.type(
    description="A file from `POST /files`. Its uploader sees it, as does everyone who sees a "
    "session that holds it."
)
class File(Node):
    uploader_id: strawberry.Private[str]
    name: str = described("Its name, of up to 255 characters.")
    media_type: str = described("What its content turned out to be.")
    kind: formats.FileKind = described("What a model is given of it.")
    size: int = described("In bytes.")
    note: str | None = described("What a model is not given and why, as of a scanned PDF.")
    text_preview: str | None = described("The first 4,000 characters of its text or transcript.")
    created_at: datetime = described("When it was uploaded.")

    @strawberry.field(
        description="Downloads it with no other credential, as an `<img>` must. Good for 10 to 15 "
        "minutes, and no longer than the caller's token or their access to the file."
    )
    def url(self, info: Info) -> str:
        return reading.signed_url(*acting(info), self.id)

    @strawberry.field(description="Who uploaded it.")
    async def uploader(self, info: Info) -> Member | None:
        return await Member.load(info, self.uploader_id)

    @staticmethod
    def of(row: rows.File) -> "File":
        return File(
            id=strawberry.ID(row.id),
            uploader_id=row.uploader_id,
            name=row.name,
            media_type=row.media_type,
            kind=row.kind,
            size=row.size,
            note=row.note,
            text_preview=row.text_preview,
            created_at=row.created_at,
        )


@strawberry.type(description="A file that was sent with a message.")
class FilePart:
    file_id: strawberry.Private[str]
    name: str = described("The file's name.")

    @strawberry.field(description="Null for those who do not see it, as in `auditTranscript`.")
    async def file(self, info: Info) -> File | None:
        row = await info.context.one(reading.files_by_id, self.file_id)
        return File.of(row) if row else None

    @staticmethod
    def of(part: parts.FilePart) -> "FilePart":
        return FilePart(file_id=part.file_id, name=part.name)


@strawberry.type(description="A kind of file that can be uploaded.")
class FileType:
    media_type: str = described("As in `File.mediaType`.")
    extensions: list[str] = described("Its usual ones, each with its dot, for a file picker.")
    kind: formats.FileKind = described("What a model is given of it.")
    max_bytes: int = described("The largest size that is accepted.")

    @staticmethod
    def of(format: formats.Format) -> "FileType":
        return FileType(
            media_type=format.media_type,
            extensions=list(format.extensions),
            kind=format.kind,
            max_bytes=format.max_bytes,
        )


@strawberry.input(description="Names a file.")
class FileIdInput:
    file_id: strawberry.ID = described("The file to act on.")
