"""The records and documents that a session's successful calls named in their results.

They are read from the calls, so an edit, a fork and `hideToolDetails` need no bookkeeping.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Annotated, Any, Generic, TypeVar

import msgspec
from sqlalchemy import (
    ColumnElement,
    Select,
    Text,
    any_,
    bindparam,
    cast,
    func,
    literal_column,
    or_,
    select,
    true,
)
from sqlalchemy.dialects.postgresql import JSONB

from infra.database import INDEX_SCANS, Statement, as_record, as_row
from models.agents import HIDES_TOOL_DETAILS, definitions
from models.base import ID
from models.documents import Document
from models.messages import messages
from models.recaps import recaps
from models.records import Record
from models.sessions import sessions
from models.tools import ToolCallState, tool_calls
from services.access import ANY_ID, CALLER, Caller, editable_by_caller, visible_sessions
from services.context import Context
from services.documents import tools as document_tools
from services.documents.reading import visible_documents
from services.paging import LIMIT, Page, forward_pages, read_cursor, rows_to_fetch
from services.records.access import visible_records
from services.records.tools import TOOL_NAMES

T = TypeVar("T", Record, Document)

_LISTS = ("'records'", "'changes'")  # as `record_ids_of` reads them
_call = tool_calls.c
_hidden = select(true()).where(
    definitions.c.id == _call.definition_id,
    literal_column(f"({HIDES_TOOL_DETAILS})"),
    editable_by_caller().is_not(true()),
)


def _named(
    among: Select[Any],
    visible: Select[Any],
    names: Collection[str],
    path: str,
    *within: ColumnElement[bool],
) -> Statement[Any]:
    """For each row of `among`, which has a session, a page of `visible`. `path` finds the ids."""
    result = cast(_call.result, JSONB)
    items = func.coalesce(*(result.op("->")(literal_column(key)) for key in _LISTS), result)
    found = func.jsonb_path_query(items, literal_column(f"'{path}'"))
    is_kept = select(true()).where(
        messages.c.id == _call.message_id, messages.c.removed_at.is_(None), *within
    )
    ids = (
        select(found.op("#>>", return_type=Text)(literal_column("'{}'")).collate("C").label("id"))
        .where(_call.session_id == sessions.c.id, _call.state == ToolCallState.SUCCEEDED)
        .where(
            or_(*(_call.name == name for name in sorted(names))),
            is_kept.correlate_except(messages).scalar_subquery(),
        )
        .where(_hidden.correlate(tool_calls).scalar_subquery().is_(None))
        .correlate(sessions, recaps)
    )
    key = visible.selected_columns.id
    page = (
        visible.where(key == any_(func.array(ids.scalar_subquery())))
        .where(key < bindparam("below", type_=ID))
        .order_by(key.desc())
        .limit(LIMIT)
        .lateral()
    )
    each = among.join_from(sessions, page, true()).add_columns(page)
    return Statement(each.order_by(page.c.id.desc()), as_record)


@dataclass(frozen=True, eq=False)
class Touched(Generic[T]):
    statement: Statement[Any]
    prefix: str
    read: Callable[[Any], T]

    async def pages(
        self, ctx: Context, caller: Caller, ids: list[str], first: int, after: str | None
    ) -> dict[str, Page[T]]:
        """By the id of the session or the recap, newest first."""
        cursor: Any = Annotated[str, msgspec.Meta(pattern=rf"^{self.prefix}_\w+$")]
        below = f"{self.prefix}_~" if after is None else read_cursor("after", after, cursor)
        given = {"below": below, "page_limit": rows_to_fetch("first", first), **caller.scope}
        async with ctx.db.transaction(INDEX_SCANS) as tx:
            rows = await tx.all(self.statement, ids=ids, **given)
        found = ((row["of"], self.read(row)) for row in rows)
        return forward_pages(ids, found, first, after, lambda row: row.id)


_SESSIONS = (
    visible_sessions().with_only_columns(sessions.c.id.label("of")).where(sessions.c.id == ANY_ID)
)
_RECAPS = (
    visible_sessions()
    .with_only_columns(recaps.c.id.label("of"))
    .join_from(sessions, recaps, recaps.c.session_id == sessions.c.id)
    .where(recaps.c.id == ANY_ID, recaps.c.member_id == CALLER)
)
_covered = messages.c.position.between(recaps.c.first_position, recaps.c.last_position)
_RECORD_IDS = (TOOL_NAMES, "$[*].recordId")
_DOCUMENT_IDS = ((document_tools.READ.name, document_tools.WRITE.name), "$.documentId")

RECORDS = Touched(_named(_SESSIONS, visible_records(), *_RECORD_IDS), "rec", as_row(Record))
DOCUMENTS = Touched(_named(_SESSIONS, visible_documents(), *_DOCUMENT_IDS), "doc", as_row(Document))
RECAPS_RECORDS = Touched(
    _named(_RECAPS, visible_records(), *_RECORD_IDS, _covered), "rec", as_row(Record)
)
