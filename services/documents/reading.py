"""Who sees which documents, and finding them."""

from functools import cache
from typing import Annotated, Any

import msgspec
from sqlalchemy import (
    Boolean,
    Select,
    bindparam,
    case,
    select,
    true,
)

from infra.database import BITMAP_SCANS, INDEX_SCANS, Statement, as_row
from infra.words import parse_search
from models.agents import Visibility
from models.base import ID
from models.documents import Document, documents
from models.records import records
from services.access import ANY_ID, KEEPER, ONE_ID, WORKSPACE, Caller
from services.context import Context
from services.errors import check_length, not_found
from services.paging import LIMIT, Page, forward_page, read_cursor, rows_to_fetch
from services.records.access import visible_records
from services.search.matching import first_matches, has_phrases, has_terms, phrases_of, terms_of

_Cursor: Any = Annotated[str, msgspec.Meta(pattern=r"^doc_\w+$")]
_row = documents.c


def visible_documents() -> Select[Any]:
    """One on a record is seen with it. Any other is seen as a record of its own would be."""
    its_record = visible_records().with_only_columns(true(), maintain_column_froms=True)
    with_record = its_record.where(records.c.id == _row.record_id).correlate(documents)
    is_open = bindparam("reads_records", type_=Boolean) & (_row.visibility == Visibility.WORKSPACE)
    seen = case(
        (_row.record_id.is_(None), is_open | (_row.owner_id == KEEPER)),
        else_=with_record.scalar_subquery(),
    )
    columns = [each for each in _row if each.key != "words"]
    return select(*columns).where(_row.workspace_id == WORKSPACE, seen)


_BY_IDS = Statement(visible_documents().where(_row.id == ANY_ID), as_row(Document))


@cache
def _listing(on_record: bool, searches: bool) -> Statement[Document]:
    query = visible_documents().where(_row.id < bindparam("before", type_=ID))
    if on_record:
        query = query.where(_row.record_id == ONE_ID)
        if searches:
            query = query.where(has_terms(documents), has_phrases(_row.words))
    elif searches:
        return Statement(first_matches(query, _row.id), as_row(Document))
    return Statement(query.order_by(_row.id.desc()).limit(LIMIT), as_row(Document))


async def documents_by_id(ctx: Context, caller: Caller, ids: list[str]) -> list[Document]:
    async with ctx.db.transaction(INDEX_SCANS) as tx:
        return await tx.all(_BY_IDS, ids=ids, **caller.scope)


async def get_document(ctx: Context, caller: Caller, document_id: str) -> Document:
    if not (found := await documents_by_id(ctx, caller, [document_id])):
        raise not_found("document")
    return found[0]


async def list_documents(
    ctx: Context,
    caller: Caller,
    record_id: str | None,
    typed: str | None,
    first: int,
    after: str | None,
) -> Page[Document]:
    """Newest first. A search without a word to look for finds nothing."""
    given = caller.scope | {
        "wanted": record_id,
        "before": "doc_~" if after is None else read_cursor("after", after, _Cursor),
        "page_limit": rows_to_fetch("first", first),
    }
    if typed := (typed or "").strip():
        check_length("search", typed, 500)
        if not (search := parse_search(typed)).wanted:
            return forward_page([], first, after, _id_of)
        given |= terms_of(caller.workspace_id, search) | phrases_of(search)
    async with ctx.db.transaction(BITMAP_SCANS if typed else INDEX_SCANS) as tx:
        rows = await tx.all(_listing(record_id is not None, bool(typed)), **given)
    return forward_page(rows, first, after, _id_of)


def _id_of(document: Document) -> str:
    return document.id
