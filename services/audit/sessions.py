"""What those who oversee a workspace may learn of other people's sessions."""

from datetime import datetime
from functools import cache
from typing import Annotated, Any

import msgspec
from pydantic import BaseModel
from sqlalchemy import Select, bindparam, literal_column, select, true, union_all

from infra.database import Statement, as_row
from models.agents import definitions
from models.base import ID
from models.sessions import SessionKind, SessionPhase, participants, sessions
from models.tokens import Usage
from services.access import WORKSPACE, Caller, visible_definitions
from services.audit.ordering import newest_in_workspace
from services.audit.recording import record
from services.context import Context
from services.messages import MessagePage, message_pages, pages_within
from services.paging import LIMIT, Page, forward_page, read_cursor, rows_to_fetch
from services.permissions import Permission


class SessionSummary(BaseModel):
    """The columns of a session that hold nothing that anyone said."""

    id: str
    owner_id: str | None
    definition_id: str | None
    kind: SessionKind
    phase: SessionPhase
    usage: Usage
    next_position: int
    invited_count: int
    created_at: datetime
    last_activity_at: datetime
    archived_at: datetime | None


_Cursor: Any = Annotated[str, msgspec.Meta(pattern=r"^ses_\w+$")]
_OWNER, _DEFINITION, _AFTER = (
    bindparam(name, type_=ID) for name in ("owner", "definition", "after_id")
)
_KEPT = select(sessions).where(sessions.c.deleted_at.is_(None))
_HERE = sessions.c.workspace_id == WORKSPACE
_TRANSCRIPTS = pages_within(_KEPT.where(_HERE))


async def read_transcript(
    ctx: Context, caller: Caller, session_id: str, last: int, before: str | None
) -> MessagePage | None:
    """A page is given only once its reading is in the log."""
    caller.require(Permission.AUDIT)
    pages = await message_pages(ctx, caller, [session_id], last, before, _TRANSCRIPTS)
    if found := pages.get(session_id):
        rows = found.page.rows
        detail = {"positions": f"{rows[0].position}-{rows[-1].position}"} if rows else {}
        await record(ctx.db, caller, "transcript.read", session_id, **detail)
    return found


async def list_summaries(
    ctx: Context,
    caller: Caller,
    owner_id: str | None,
    definition_id: str | None,
    first: int,
    after: str | None,
) -> Page[SessionSummary]:
    """Newest first."""
    caller.require(Permission.READ_USAGE)
    rows = await ctx.db.all(
        _listing(owner_id is not None, definition_id is not None, after is not None),
        owner=owner_id,
        definition=definition_id,
        after_id=None if after is None else read_cursor("after", after, _Cursor),
        page_limit=rows_to_fetch("first", first),
        **caller.scope,
    )
    return forward_page(rows, first, after, lambda summary: summary.id)


@cache
def _listing(by_owner: bool, by_definition: bool, paged: bool) -> Statement[SessionSummary]:
    query = _KEPT.with_only_columns(*(sessions.c[name] for name in SessionSummary.model_fields))
    if by_definition:
        seen = visible_definitions(deleted=True).where(definitions.c.id == _DEFINITION)
        query = query.where(sessions.c.definition_id == _DEFINITION, seen.exists())
    if by_owner:
        both = union_all(*(_owned(query, kind, paged) for kind in SessionKind)).subquery()
        newest = select(both).order_by(both.c.id.desc()).limit(LIMIT)
    else:
        newest = newest_in_workspace(
            sessions, query.where(sessions.c.id < _AFTER) if paged else query
        )
    return Statement(newest, as_row(SessionSummary))


def _owned(query: Select[Any], kind: SessionKind, paged: bool) -> Select[Any]:
    """Walks the owner's own list, which saves `sessions` a second index."""
    listed = participants.alias()
    session = (
        query.where(_HERE, sessions.c.id == listed.c.session_id, sessions.c.owner_id == _OWNER)
        .offset(literal_column("0"))  # keeps Postgres walking that list, in its order
        .lateral()
    )
    owned = (
        select(session)
        .join_from(listed, session, true())
        .where(listed.c.member_id == _OWNER, listed.c.kind == kind)
    )
    if paged:
        owned = owned.where(listed.c.session_id < _AFTER)
    return owned.order_by(listed.c.session_id.desc()).limit(LIMIT)
