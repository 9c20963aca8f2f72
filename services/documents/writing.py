"""Making, changing and deleting documents."""

import asyncio
from dataclasses import dataclass

import asyncpg
from sqlalchemy import delete, insert, update

from infra.database import INDEX_SCANS, Queries, Statement, as_row
from infra.words import words_of
from models.agents import Visibility
from models.base import new_id, now
from models.documents import Document, documents
from services.access import ONE_ID, Caller
from services.context import Context
from services.documents.reading import visible_documents
from services.errors import Code, Refusal, check_length, invalid, not_found, too_large
from services.permissions import Permission
from services.records.access import get_record
from services.records.object_types import stale

MAX_TITLE_CHARACTERS = 200
MAX_CONTENT_CHARACTERS = 100_000

_LOCK = Statement(
    visible_documents().where(documents.c.id == ONE_ID).with_for_update(of=documents),
    as_row(Document),
)


@dataclass(frozen=True, slots=True)
class Wording:
    """What is None stays as it is."""

    title: str | None = None
    content: str | None = None
    visibility: Visibility | None = None


async def create_document(
    ctx: Context, caller: Caller, wording: Wording, record_id: str | None
) -> Document:
    caller.require(Permission.WRITE_RECORDS)
    blank = Document(
        id=new_id("doc"),
        workspace_id=caller.workspace_id,
        record_id=record_id,
        owner_id=caller.member_id,
        visibility=Visibility.WORKSPACE if record_id is None else None,
        title="",
        content="",
    )
    document = _reworded(caller, blank, wording)
    if record_id is not None:
        await get_record(ctx, caller, record_id)
    try:
        await ctx.db.run(insert(documents).values(await _columns(document)))
    except asyncpg.ForeignKeyViolationError:
        raise not_found("record") from None
    return document


async def update_document(
    ctx: Context, caller: Caller, document_id: str, wording: Wording, expected_version: int | None
) -> Document:
    async with ctx.db.transaction(INDEX_SCANS) as tx:
        before = await _lock(tx, caller, document_id)
        if expected_version not in (None, before.version):
            raise stale("document", before.version)
        after = _reworded(caller, before, wording)
        if after != before:
            after.version, after.updated_at = before.version + 1, now()
            changed = update(documents).where(documents.c.id == before.id)
            await tx.run(changed.values(await _columns(after)))
    return after


async def delete_document(ctx: Context, caller: Caller, document_id: str) -> None:
    async with ctx.db.transaction(INDEX_SCANS) as tx:
        await _lock(tx, caller, document_id)
        await tx.run(delete(documents).where(documents.c.id == document_id))


async def _lock(tx: Queries, caller: Caller, document_id: str) -> Document:
    caller.require(Permission.WRITE_RECORDS)
    if (found := await tx.first(_LOCK, wanted=document_id, **caller.scope)) is None:
        raise not_found("document")
    return found


def _reworded(caller: Caller, before: Document, wording: Wording) -> Document:
    after = before.model_copy()
    after.title = before.title if wording.title is None else wording.title.strip()
    after.content = before.content if wording.content is None else wording.content
    after.visibility = wording.visibility or before.visibility
    check_length("title", after.title, MAX_TITLE_CHARACTERS)
    if len(after.content) > MAX_CONTENT_CHARACTERS:
        raise too_large("content", f"{MAX_CONTENT_CHARACTERS:,} characters")
    if after.visibility != before.visibility:
        if before.record_id is not None:
            raise invalid("visibility", "is the record's, for a document on a record; leave it out")
        if caller.person().id != before.owner_id:
            raise Refusal(Code.FORBIDDEN, "Only a document's owner can change its visibility.")
    return after


async def _columns(document: Document) -> dict[str, object]:
    (words,) = await asyncio.to_thread(words_of, [f"{document.title}\n{document.content}"])
    return document.model_dump() | {"words": words}
