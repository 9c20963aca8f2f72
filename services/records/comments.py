"""Comments on records."""

from typing import Annotated, Any

import msgspec
from sqlalchemy import Select, bindparam, delete, insert, select, true

from infra.database import INDEX_SCANS, Queries, Statement, as_row
from models.base import ID, new_id
from models.records import Record, RecordComment, record_comments, records
from services.access import ANY_ID, ONE_ID, Caller
from services.context import Context
from services.errors import Code, Refusal, check_length, not_found
from services.paging import LIMIT, Page, forward_pages, read_cursor, rows_to_fetch
from services.permissions import Permission
from services.records.access import visible_records
from services.records.changes import Actor

MAX_COMMENT_CHARACTERS = 10_000

_Cursor: Any = Annotated[str, msgspec.Meta(pattern=r"^cmt_\w+$")]
_comment = record_comments.c


def visible_comments() -> Select[Any]:
    its = visible_records().with_only_columns(true(), maintain_column_froms=True)
    seen = its.where(records.c.id == _comment.record_id).scalar_subquery()
    return select(record_comments).where(seen)


_BY_IDS = Statement(visible_comments().where(_comment.id == ANY_ID), as_row(RecordComment))
_newest = (
    select(record_comments)
    .where(_comment.record_id == records.c.id, _comment.id < bindparam("before", type_=ID))
    .order_by(_comment.id.desc())
    .limit(LIMIT)
    .lateral()
)
_PAGES = Statement(
    visible_records()
    .join(_newest, true())
    .where(records.c.id == ANY_ID)
    .with_only_columns(_newest)
    .order_by(_newest.c.id.desc()),
    as_row(RecordComment),
)
_HOLD = Statement(
    visible_records().where(records.c.id == ONE_ID).with_for_update(read=True, key_share=True),
    as_row(Record),
)


async def comments_by_id(ctx: Context, caller: Caller, ids: list[str]) -> list[RecordComment]:
    async with ctx.db.transaction(INDEX_SCANS) as tx:
        return await tx.all(_BY_IDS, ids=ids, **caller.scope)


async def comment_pages(
    ctx: Context, caller: Caller, ids: list[str], first: int, after: str | None
) -> dict[str, Page[RecordComment]]:
    """Of each record, newest first."""
    before = "cmt_~" if after is None else read_cursor("after", after, _Cursor)
    limit = rows_to_fetch("first", first)
    async with ctx.db.transaction(INDEX_SCANS) as tx:
        rows = await tx.all(_PAGES, ids=ids, before=before, page_limit=limit, **caller.scope)
    found = ((row.record_id, row) for row in rows)
    return forward_pages(ids, found, first, after, lambda row: row.id)


async def create_comment(ctx: Context, actor: Actor, record_id: str, text: str) -> RecordComment:
    async with ctx.db.transaction(INDEX_SCANS) as tx:
        return await add_comment(tx, actor, record_id, text)


async def add_comment(tx: Queries, actor: Actor, record_id: str, text: str) -> RecordComment:
    caller = actor.caller
    caller.require(Permission.WRITE_RECORDS)
    check_length("text", text.strip(), MAX_COMMENT_CHARACTERS)
    if await tx.first(_HOLD, wanted=record_id, **caller.scope) is None:
        raise not_found("record")
    comment = RecordComment(
        id=new_id("cmt"),
        workspace_id=caller.workspace_id,
        record_id=record_id,
        author_id=caller.member_id,
        definition_id=actor.definition_id,
        text=text.strip(),
    )
    await tx.run(insert(record_comments).values(comment.model_dump()))
    return comment


async def delete_comment(ctx: Context, caller: Caller, comment_id: str) -> None:
    caller.require(Permission.WRITE_RECORDS)
    if not (found := await comments_by_id(ctx, caller, [comment_id])):
        raise not_found("comment")
    if found[0].author_id != caller.member_id and not caller.may(Permission.MANAGE_RECORDS):
        raise Refusal(Code.FORBIDDEN, "Deleting another's comment needs `records:manage`.")
    await ctx.db.run(delete(record_comments).where(_comment.id == comment_id))
