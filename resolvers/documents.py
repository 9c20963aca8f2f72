"""Fields for documents."""

from typing import Annotated, Any

import strawberry

from schema.common import Connection, DeletePayload
from schema.context import Info, acting
from schema.documents import (
    CreateDocumentInput,
    DeleteDocumentInput,
    Document,
    DocumentPayload,
    UpdateDocumentInput,
)
from schema.fields import DEFAULT_PAGE_SIZE, After, First, Id, Input, about, or_none, page_size
from services.documents import reading, writing

NODES: dict[str, Any] = {"doc": (reading.documents_by_id, Document.of)}


def _wording(input: CreateDocumentInput | UpdateDocumentInput) -> writing.Wording:
    return writing.Wording(or_none(input.title), or_none(input.content), or_none(input.visibility))


@strawberry.type
class DocumentQueries:
    @strawberry.field(description="A document, or null if the caller cannot see it.")
    async def document(self, info: Info, id: Id) -> Document | None:
        row = await info.context.one(reading.documents_by_id, id)
        return Document.of(row) if row else None

    @strawberry.field(description="The documents that the caller can see, newest first.")
    async def documents(
        self,
        info: Info,
        record_id: Annotated[
            strawberry.ID | None, about("Only those on this record.")
        ] = strawberry.UNSET,
        search: Annotated[
            str | None, about("Words of the title or content, in up to 500 characters.")
        ] = strawberry.UNSET,
        first: First = DEFAULT_PAGE_SIZE,
        after: After = strawberry.UNSET,
    ) -> Connection[Document]:
        page = await reading.list_documents(
            *acting(info), or_none(record_id), or_none(search), page_size(first), or_none(after)
        )
        return Connection(page=page, present=Document.of)


@strawberry.type
class DocumentMutations:
    @strawberry.mutation(description="Makes a document. Needs `records:write`.")
    async def create_document(
        self, info: Info, input: Input[CreateDocumentInput]
    ) -> DocumentPayload:
        record_id = or_none(input.record_id)
        row = await writing.create_document(*acting(info), _wording(input), record_id)
        return DocumentPayload(document=Document.of(row))

    @strawberry.mutation(description="Changes a document. Needs `records:write`.")
    async def update_document(
        self, info: Info, input: Input[UpdateDocumentInput]
    ) -> DocumentPayload:
        row = await writing.update_document(
            *acting(info), input.document_id, _wording(input), or_none(input.expected_version)
        )
        return DocumentPayload(document=Document.of(row))

    @strawberry.mutation(description="Deletes a document for good. Needs `records:write`.")
    async def delete_document(self, info: Info, input: Input[DeleteDocumentInput]) -> DeletePayload:
        await writing.delete_document(*acting(info), input.document_id)
        return DeletePayload(deleted_id=input.document_id)
