"""Who reads and edits which page, and reading them."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any

import msgspec
from sqlalchemy import (
    Boolean,
    ColumnElement,
    FromClause,
    Select,
    bindparam,
    delete,
    func,
    select,
)

from infra.database import BITMAP_SCANS, Database, Queries, Record, Statement, as_record
from infra.words import parse_search
from models.agents import Visibility, definitions
from models.base import ID
from models.memory import MemoryKind, memory_pages
from models.people import members, workspaces
from models.records import records
from services.access import CALLER, IDS, WORKSPACE, Caller, editable_by_caller, visible_definitions
from services.errors import check_length
from services.paging import LIMIT, Page, forward_page, read_cursor, rows_to_fetch
from services.permissions import Permission
from services.records.access import visible_records
from services.search.matching import first_matches, phrases_of, terms_of

KINDS = {
    "wsp": MemoryKind.WORKSPACE,
    "mem": MemoryKind.MEMBER,
    "agt": MemoryKind.DEFINITION,
    "rtn": MemoryKind.DEFINITION,
    "rec": MemoryKind.RECORD,
}
_Cursor: Any = Annotated[str, msgspec.Meta(pattern=rf"^({'|'.join(KINDS)})_\w+$")]


@dataclass(frozen=True, slots=True)
class SeenPage:
    subject_id: str
    kind: MemoryKind
    title: str
    text: str
    previous_text: str | None
    version: int
    updated_at: datetime | None
    can_edit: bool
    of_private_record: bool


def kind_of(subject_id: str) -> MemoryKind | None:
    return KINDS.get(subject_id.partition("_")[0])


def _visible_pages(source: FromClause, subject: ColumnElement[Any]) -> Select[Any]:
    """A subject has a title only if the caller may read its page. Guests read only their own."""
    reads = bindparam("reads_definitions", type_=Boolean)
    its_definition = visible_definitions().where(
        definitions.c.id == subject,
        reads,
        (definitions.c.visibility == Visibility.WORKSPACE) | editable_by_caller(),
    )
    its_record = visible_records().where(
        records.c.id == subject, bindparam("reads_records", type_=Boolean)
    )
    titles = (
        its_record.with_only_columns(records.c.title),
        its_definition.with_only_columns(definitions.c.name),
        select(members.c.name).where(members.c.id == subject, subject == CALLER),
        select(workspaces.c.name).where(workspaces.c.id == subject, subject == WORKSPACE, reads),
    )
    title = func.coalesce(*(each.scalar_subquery() for each in titles))
    edits = its_definition.with_only_columns(editable_by_caller()).scalar_subquery()
    visibility = its_record.with_only_columns(records.c.visibility).scalar_subquery()
    stored = memory_pages.c["text", "previous_text", "version", "updated_at"]
    return (
        select(subject.label("subject_id"), title.label("title"), edits.label("edits"), *stored)
        .add_columns(visibility.label("visibility"))
        .select_from(source)
        .where(title.is_not(None))
    )


_wanted = func.unnest(IDS).table_valued("id").render_derived()
_OF_SUBJECTS = Statement(
    _visible_pages(
        _wanted.outerjoin(memory_pages, memory_pages.c.subject_id == _wanted.c.id), _wanted.c.id
    ),
    as_record,
)
_written = _visible_pages(memory_pages, memory_pages.c.subject_id).where(
    memory_pages.c.workspace_id == WORKSPACE,
    memory_pages.c.subject_id < bindparam("after", type_=ID),
    memory_pages.c.record_id.is_not(None) | ~bindparam("of_records", type_=Boolean),
    memory_pages.c.text != "",
)
_WRITTEN = Statement(_written.order_by(memory_pages.c.subject_id.desc()).limit(LIMIT), as_record)
_MATCHING = Statement(first_matches(_written, memory_pages.c.subject_id), as_record)


def _seen(caller: Caller, row: Record) -> SeenPage:
    kind = KINDS[row["subject_id"][:3]]
    can_edit = {
        MemoryKind.WORKSPACE: caller.may(Permission.CREATE_DEFINITIONS),
        MemoryKind.MEMBER: True,
        MemoryKind.DEFINITION: bool(row["edits"]),
        MemoryKind.RECORD: caller.may(Permission.WRITE_RECORDS),
    }
    return SeenPage(
        row["subject_id"],
        kind,
        row["title"],
        row["text"] or "",
        row["previous_text"],
        row["version"] or 0,
        row["updated_at"],
        can_edit[kind],
        row["visibility"] == Visibility.PRIVATE,
    )


async def pages_of(db: Queries, caller: Caller, subject_ids: list[str]) -> list[SeenPage]:
    """Those that the caller can see. One that was never written is empty, at version 0."""
    rows = await db.all(_OF_SUBJECTS, ids=subject_ids, **caller.scope)
    return [_seen(caller, row) for row in rows]


async def search_pages(
    db: Database,
    caller: Caller,
    search: str | None,
    first: int,
    after: str | None = None,
    *,
    of_records: bool = False,
) -> Page[SeenPage]:
    """Those that are not empty. A search without a word to look for finds nothing."""
    check_length("search", search or None, 200)
    given = caller.scope | {
        "after": "~" if after is None else read_cursor("after", after, _Cursor),
        "page_limit": rows_to_fetch("first", first),
        "of_records": of_records,
    }
    rows = []
    if not (typed := (search or "").strip()):
        rows = await db.all(_WRITTEN, **given)
    elif (words := parse_search(typed)).wanted:
        given |= terms_of(caller.workspace_id, words) | phrases_of(words)
        async with db.transaction(BITMAP_SCANS) as tx:
            rows = await tx.all(_MATCHING, **given)
    return forward_page([_seen(caller, row) for row in rows], first, after, lambda p: p.subject_id)


async def forget(tx: Queries, subject_id: str) -> None:
    """For a definition or a member, whose row outlives them."""
    await tx.run(delete(memory_pages).where(memory_pages.c.subject_id == subject_id))
