"""Finding and listing sessions."""

from collections.abc import Mapping
from datetime import datetime
from enum import Enum, StrEnum, auto
from functools import cache, partial
from itertools import cycle
from typing import Annotated, Any

import msgspec
from sqlalchemy import (
    ColumnElement,
    Integer,
    Text,
    all_,
    and_,
    any_,
    bindparam,
    case,
    cast,
    exists,
    func,
    intersect,
    literal_column,
    or_,
    select,
    true,
    tuple_,
)
from sqlalchemy.dialects.postgresql import JSONB

from infra.database import Record, Statement, as_row
from infra.rows import as_leading_row
from models.base import ID, INSTANT
from models.people import members
from models.records import records
from models.sessions import Session, SessionKind, participants, sessions
from services.access import ANY_ID, CALLER, IDS, ONE_ID, Caller, visible_sessions
from services.context import Context
from services.errors import check_length
from services.paging import LIMIT, Page, forward_page, not_a_cursor, read_cursor, rows_to_fetch
from services.records.access import visible_records
from services.session_candidates import NAMED_AGENTS, candidates, mentions


class SessionOrder(StrEnum):
    CREATED = "CREATED"
    LAST_ACTIVITY = "LAST_ACTIVITY"


class SessionScope(StrEnum):
    ALL = "ALL"
    SPACES = "SPACES"
    DIRECT = "DIRECT"
    UNREAD = "UNREAD"
    MINE = "MINE"
    SHARED_WITH_ME = "SHARED_WITH_ME"


class _Reach(Enum):
    """How much of the member's list a statement may read."""

    WINDOW = auto()  # its next few hundred, which is enough for all but a rare value in a long list
    IDS = auto()
    ALL = auto()


# A parameter, so that Postgres plans for the first rows, and walks an index rather than sorts.
_WINDOW = bindparam("window", 300, type_=Integer)
_IdCursor: Any = Annotated[str, msgspec.Meta(pattern=r"^ses_\w+$")]
_ActivityCursor: Any = tuple[Annotated[datetime, msgspec.Meta(tz=True)], _IdCursor]

_read_listed = as_leading_row(Session)
_BY_ID = Statement(visible_sessions().where(sessions.c.id == ONE_ID), as_row(Session))
_BY_IDS = Statement(visible_sessions().where(sessions.c.id == ANY_ID), as_row(Session))
_listed, _others, _related = participants.alias(), participants.alias(), sessions.alias()
_is_unread = _listed.c.read_position < _listed.c.unread_until
_SCOPES: dict[SessionScope, ColumnElement[bool]] = {
    SessionScope.ALL: true(),
    SessionScope.SPACES: _listed.c.in_space,
    SessionScope.DIRECT: ~_listed.c.in_space,
    SessionScope.UNREAD: _is_unread,
    SessionScope.MINE: _listed.c.invited_at.is_(None),
    SessionScope.SHARED_WITH_ME: _listed.c.invited_at.is_not(None),
}
# Postgres expects few of these, and so may sort them rather than walk the index of their order.
_MAY_BE_SORTED = (SessionScope.SPACES, SessionScope.SHARED_WITH_ME)
_FIRST_MEMBERS = ("first", "second", "third")
_has_no_others = ~exists().where(
    _others.c.session_id == sessions.c.id, _others.c.member_id != all_(IDS)
)
# Three people have few spaces in common, and an index alone says which.
_in_common = intersect(
    *(
        select(_listed.c.session_id).where(
            _listed.c.member_id == bindparam(name, type_=ID), _listed.c.in_space
        )
        for name in _FIRST_MEMBERS
    )
)
_SPACE = Statement(
    visible_sessions()
    .where(sessions.c.id == any_(func.array(_in_common.scalar_subquery())))
    .where(sessions.c.archived_at.is_(None))
    .where(sessions.c.invited_count == bindparam("others", type_=Integer), _has_no_others)
    .order_by(sessions.c.id)
    .limit(1),
    as_row(Session),
)
_names_a_person = exists().where(
    _others.c.session_id == sessions.c.id,
    _others.c.member_id != CALLER,  # or one's own name would match them all
    members.c.id == _others.c.member_id,
    mentions(members.c.name),
)


def _among_children(parent: str, *, itself: bool) -> ColumnElement[bool]:
    """As an array, so that Postgres starts from these few and not from the member's list."""
    parent_id = bindparam(parent, type_=ID)
    ids = func.array(
        select(_related.c.id).where(_related.c.parent_id == parent_id).scalar_subquery()
    )
    return _listed.c.session_id == any_(func.array_append(ids, parent_id) if itself else ids)


def _about_subject() -> ColumnElement[bool]:
    """As an array too. A record that the caller cannot see is the subject of none."""
    seen = visible_records().with_only_columns(records.c.id)
    subject = seen.where(records.c.id == bindparam("subject_id", type_=ID)).scalar_subquery()
    ids = select(_related.c.id).where(_related.c.subject_id == subject)
    return _listed.c.session_id == any_(func.array(ids.scalar_subquery()))


_OF_THE_LIST = {
    "kind": _listed.c.kind == bindparam("kind", type_=Text),
    "subject_id": _about_subject(),
}
_FAMILIES = {
    "parent_id": _among_children("parent_id", itself=False),
    "root_id": _among_children("root_id", itself=True),
}
_BY_IDS_OF = {*_FAMILIES, "subject_id"}
_FILTERS: dict[str, ColumnElement[bool]] = {
    "phase": sessions.c.phase == bindparam("phase", type_=Text),
    "work_mode": sessions.c.work_mode == bindparam("work_mode", type_=Text),
    "outcome": sessions.c.last_outcome == bindparam("outcome", type_=Text),
    "agent_id": sessions.c.definition_id == bindparam("agent_id", type_=ID),
    "metadata": sessions.c.client_metadata.contains(bindparam("metadata", type_=JSONB)),
    "archived": sessions.c.archived_at.is_not(None) == bindparam("archived"),
}
_IS_FOUND = (
    mentions(sessions.c.title)
    | (sessions.c.definition_id == any_(func.array(NAMED_AGENTS.scalar_subquery())))
    | ((sessions.c.invited_count > 0) & _names_a_person)
)


async def find_session(ctx: Context, caller: Caller, session_id: str) -> Session | None:
    return await ctx.db.batched(_BY_ID, wanted=session_id, **caller.scope)


async def sessions_by_id(ctx: Context, caller: Caller, ids: list[str]) -> list[Session]:
    return await ctx.db.all(_BY_IDS, ids=ids, **caller.scope)


async def space_for(ctx: Context, caller: Caller, member_ids: list[str]) -> Session | None:
    """The oldest that is not archived, so that everyone finds the same one."""
    ids = list({caller.person().id, *member_ids})
    some = dict(zip(_FIRST_MEMBERS, cycle(ids)))
    return await ctx.db.first(_SPACE, ids=ids, others=len(ids) - 1, **some, **caller.scope)


async def list_sessions(
    ctx: Context,
    caller: Caller,
    filters: Mapping[str, Any],
    order: SessionOrder,
    first: int,
    after: str | None,
) -> Page[Session]:
    """Newest first. `filters` has `scope`, `unread`, `search` and the tables' keys, or None."""
    given = {name: value for name, value in filters.items() if value is not None}
    check_length("search", given.get("search"), 500)
    unread, scope = given.pop("unread", None), given.pop("scope", SessionScope.ALL)
    if not given.keys() & _FAMILIES.keys():
        given.setdefault("kind", SessionKind.CHAT)
    params = given | caller.scope | {"page_limit": rows_to_fetch("first", first)}
    if "metadata" in given:
        params["metadata"] = msgspec.json.encode(given["metadata"]).decode()
    listing = partial(_listing, order, after is not None, scope, unread, frozenset(given))
    by_creation = order == SessionOrder.CREATED
    if after is not None and by_creation:
        params["after_id"] = read_cursor("after", after, _IdCursor)
    elif after is not None:
        instant, params["after_id"] = read_cursor("after", after, _ActivityCursor)
        if instant.utcoffset():
            raise not_a_cursor("after")
        params["after_at"] = instant.isoformat()
    may_be_rare = given.keys() & {*_FILTERS, "search"} and not given.keys() & _BY_IDS_OF
    rows = await ctx.db.all(listing(_Reach.WINDOW if may_be_rare else _Reach.ALL), **params)
    if None in rows:
        ids = await candidates(ctx.db, caller, given)
        rows = await ctx.db.all(
            listing(_Reach.ALL if ids is None else _Reach.IDS), ids=ids, **params
        )
    return forward_page(
        [row for row in rows if row],
        first,
        after,
        lambda row: row.id if by_creation else (row.last_activity_at, row.id),
    )


def _chosen(
    among: dict[str, ColumnElement[bool]], names: frozenset[str]
) -> list[ColumnElement[bool]]:
    return [condition for name, condition in among.items() if name in names]


@cache
def _listing(
    order: SessionOrder,
    paged: bool,
    scope: SessionScope,
    unread: bool | None,
    filters: frozenset[str],
    reach: _Reach,
) -> Statement[Session | None]:
    """A None among its rows says that the window ended before the page was full."""
    keys: list[ColumnElement[Any]] = [_listed.c.session_id]
    cursor: list[ColumnElement[Any]] = [bindparam("after_id", type_=ID)]
    if order == SessionOrder.LAST_ACTIVITY:
        keys.insert(0, _listed.c.last_activity_at)
        # As text: asyncpg sends the start of year 1, an import's "no date", as minus infinity.
        cursor.insert(0, cast(bindparam("after_at", type_=Text), INSTANT))
    is_seen: Any = visible_sessions().whereclause
    if "search" in filters:  # left to itself, Postgres checks access even to what does not match
        is_seen = case((_IS_FOUND, is_seen))
    is_wanted = and_(*_chosen(_FILTERS, filters), is_seen)
    by_ids = reach == _Reach.IDS or bool(filters & _BY_IDS_OF)
    # No index has this expression, so Postgres starts from the ids, and not from the member.
    member = _listed.c.member_id + "" if by_ids else _listed.c.member_id
    rows = select(*keys).where(member == CALLER, _SCOPES[scope])
    rows = rows.where(*_chosen(_FAMILIES | _OF_THE_LIST, filters))
    if reach == _Reach.IDS:
        rows = rows.where(_listed.c.session_id == ANY_ID)
    if unread is not None:
        rows = rows.where(_is_unread if unread else ~_is_unread)
    if paged:
        rows = rows.where(tuple_(*keys) < tuple_(*cursor))
    newest_first = [key.desc() for key in keys]
    if reach == _Reach.WINDOW:
        is_last = func.row_number().over(order_by=newest_first) == _WINDOW
        rows = rows.add_columns(is_last.label("is_last")).order_by(*newest_first).limit(_WINDOW)
    elif by_ids or (order == SessionOrder.CREATED and scope in _MAY_BE_SORTED):
        # Sorted first, so that only the page's sessions are read.
        rows = rows.order_by(*newest_first).offset(literal_column("0"))
    listed = rows.subquery()
    ends = [listed.c.is_last] if reach == _Reach.WINDOW else []
    session = (
        select(sessions)
        .where(sessions.c.id == listed.c.session_id, or_(*ends, is_wanted))
        .offset(literal_column("0"))  # keeps Postgres walking the member's list, in its order
        .lateral()
    )
    query = select(session, *ends).join_from(listed, session, true())
    query = query.order_by(*(key.desc() for key in listed.c[: len(keys)])).limit(LIMIT)
    return Statement(query, _read_in_window if ends else _read_listed)


def _read_in_window(record: Record) -> Session | None:
    return None if record["is_last"] else _read_listed(record)
