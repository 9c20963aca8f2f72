"""Documents."""

from datetime import datetime

import strawberry

from models import documents as rows
from models.agents import Visibility
from schema.common import Node
from schema.context import Info
from schema.fields import described, optional
from schema.members import Member
from schema.records import Record


@strawberry.type(description="A Markdown page, alone or on a record.")
class Document(Node):
    row: strawberry.Private[rows.Document]
    title: str = described("1 to 200 characters.")
    content: str = described("Markdown.")
    visibility: Visibility | None = described(
        "A PRIVATE one is seen by its owner alone. Null on a record, whose readers see it."
    )
    version: int = described("Raised by each change.")
    created_at: datetime = described("When it was made.")
    updated_at: datetime = described("When it last changed.")

    @strawberry.field(description="The record that it is on, if any. It is deleted with it.")
    async def record(self, info: Info) -> Record | None:
        return await Record.load(info, self.row.record_id)

    @strawberry.field(description="Who made it. Null if no person did, as with a workspace key.")
    async def owner(self, info: Info) -> Member | None:
        return await Member.load(info, self.row.owner_id)

    @staticmethod
    def of(row: rows.Document) -> "Document":
        return Document(
            id=strawberry.ID(row.id),
            row=row,
            title=row.title,
            content=row.content,
            visibility=row.visibility,
            version=row.version,
            created_at=row.created_at,
            updated_at=row.updated_at,
        )


@strawberry.input(description="A new document.")
class CreateDocumentInput:
    title: str = described("1 to 200 characters.")
    content: str | None = optional("Markdown, of up to 100,000 characters.")
    record_id: strawberry.ID | None = optional("A record to put it on, for good.")
    visibility: Visibility | None = optional("Only without a record. The default is WORKSPACE.")


@strawberry.input(description="Changes to a document. What is omitted or null stays.")
class UpdateDocumentInput:
    document_id: strawberry.ID = described("The document to change.")
    expected_version: int | None = optional("Refuse with CONFLICT unless it is at this version.")
    title: str | None = optional("1 to 200 characters.")
    content: str | None = optional("Markdown, of up to 100,000 characters. It replaces the whole.")
    visibility: Visibility | None = optional("Only for its owner, and not on a record.")


@strawberry.input(description="Names a document to delete.")
class DeleteDocumentInput:
    document_id: strawberry.ID = described("The document.")


@strawberry.type(description="A document after a change.")
class DocumentPayload:
    document: Document = described("The document as it is now.")
