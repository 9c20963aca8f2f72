"""Finds messages by their words, newest first.

No one plan suits every search. A few sessions are read one by one. Otherwise the workspace's
newest messages may fill the page. If they do not, the index of terms finds a rare word, and a
common one is soon met in each of the caller's sessions.
"""

import asyncio
import math
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, Any

import msgspec
from sqlalchemy import (
    ARRAY,
    Boolean,
    ColumnElement,
    Integer,
    Select,
    Subquery,
    Text,
    any_,
    bindparam,
    func,
    literal_column,
    select,
    true,
    tuple_,
    union_all,
)

from infra.database import BITMAP_SCANS, INDEX_SCANS, Queries, Record, Statement, as_record
from infra.words import Search, Snippet, parse_search, snippet_of
from models.base import ID, INSTANT
from models.messages import Message, messages
from models.parts import text_of
from models.search import message_words
from models.sessions import SessionKind, participants, sessions
from services.access import CALLER, ONE_ID, WORKSPACE, Caller, visible_sessions
from services.context import Context
from services.errors import check_length
from services.messages import messages_by_id
from services.paging import LIMIT, Page, read_cursor, rows_to_fetch
from services.search.indexing import MAX_INDEXED_CHARACTERS
from services.search.matching import has_phrases, has_terms, phrases_of, terms_of

MAX_QUERY_CHARACTERS = 500
FEW_SESSIONS = 2000
FEW_MESSAGES = 20_000
SOME_MESSAGES = 100_000
SAMPLE = 2000
COMMON = 40  # matches in the sample

_Cursor: Any = tuple[
    Annotated[datetime, msgspec.Meta(tz=True)], Annotated[str, msgspec.Meta(pattern=r"^msg_\w+$")]
]
_AFTER_ALL = (datetime.max.replace(tzinfo=UTC), "msg_~")
_KINDS = any_(bindparam("kinds", type_=ARRAY(Text)))
_FENCE = literal_column("0", Integer)  # as an OFFSET, it keeps a subquery from being merged
_row = message_words.c
_KEYS = _row["created_at", "message_id", "session_id"]
_EARLIER = tuple_(_row.created_at, _row.message_id) < tuple_(
    bindparam("before", type_=INSTANT), bindparam("before_id", type_=ID)
)


def _newest_first(rows: Select[Any]) -> Select[Any]:
    columns = rows.selected_columns
    return rows.order_by(columns.created_at.desc(), columns.message_id.desc())


def _shown(matching: Select[Any]) -> Select[Any]:
    """Access is checked in order, and so only until the page is full."""
    found = _newest_first(matching).offset(_FENCE).subquery()
    may_see = (
        visible_sessions()
        .with_only_columns(true(), maintain_column_froms=True)
        .where(sessions.c.id == found.c.session_id, sessions.c.kind == _KINDS)
        .where(sessions.c.archived_at.is_(None) | bindparam("archived", type_=Boolean))
    )
    is_kept = select(messages.c.removed_at.is_(None)).where(messages.c.id == found.c.message_id)
    page = select(found).where(may_see.scalar_subquery(), is_kept.scalar_subquery())
    return _newest_first(page).limit(LIMIT)


def _of_each(among: Subquery, most: ColumnElement[int]) -> Select[Any]:
    """The newest matches of each of these sessions."""
    own = _newest_first(_MATCHING.where(_row.session_id == among.c.session_id)).limit(most)
    found = own.correlate(among).lateral()
    return select(found).select_from(among.join(found, true()))


_MATCHING = select(*_KEYS).where(_EARLIER, has_phrases(_row.words))
_REACHABLE = union_all(
    select(participants.c.session_id).where(
        participants.c.member_id == CALLER, participants.c.kind == _KINDS
    ),
    select(sessions.c.id).where(
        sessions.c.workspace_id == WORKSPACE,
        sessions.c.owner_id.is_(None),
        bindparam("runs", type_=Boolean),
    ),
)
_newest = (
    _newest_first(select(message_words).where(_row.workspace_id == WORKSPACE, _EARLIER))
    .limit(bindparam("depth", type_=Integer))
    .subquery()
)
_RECENT = select(*_newest.c["created_at", "message_id", "session_id"]).where(
    has_phrases(_newest.c.words)
)
# A page's hits lie in the sessions whose own newest hits would fill a page.
_leading = _shown(_of_each(_REACHABLE.subquery(), literal_column("1"))).subquery()

_IN_ONE = Statement(_shown(_MATCHING.where(_row.session_id == ONE_ID)), as_record)
_IN_EACH = Statement(_shown(_of_each(_leading, LIMIT)), as_record)
_IN_NEWEST = Statement(_shown(_RECENT), as_record)
_BY_TERMS = Statement(_shown(_MATCHING.where(has_terms(message_words))), as_record)
_SAMPLED = Statement(_RECENT.limit(COMMON), as_record)

_some = _REACHABLE.limit(FEW_SESSIONS + 1).subquery()
_length = select(sessions.c.next_position).where(sessions.c.id == _some.c.session_id)
_REACH = Statement(
    select(
        func.count().label("sessions"),
        func.coalesce(func.sum(_length.scalar_subquery()), 0).label("messages"),
    ).select_from(_some),
    lambda record: record["messages"] if record["sessions"] <= FEW_SESSIONS else math.inf,
)


@dataclass(frozen=True, slots=True)
class Where:
    session_id: str | None = None  # which is searched whatever its kind, even if archived
    archived: bool = False
    runs: bool = False
    sub_agents: bool = False

    def parameters(self) -> dict[str, Any]:
        named = self.session_id is not None
        asked = {SessionKind.RUN: self.runs, SessionKind.CHILD: self.sub_agents}
        kinds = [kind for kind in SessionKind if named or asked.get(kind, True)]
        return {
            "wanted": self.session_id,
            "kinds": kinds,
            "archived": named or self.archived,
            "runs": self.runs,
        }


@dataclass(frozen=True, slots=True)
class Hit:
    message: Message
    snippet: Snippet


async def search_messages(
    ctx: Context, caller: Caller, typed: str, where: Where, first: int, after: str | None
) -> Page[Hit]:
    caller.person()
    check_length("query", typed or None, MAX_QUERY_CHARACTERS)
    search, limit = parse_search(typed), rows_to_fetch("first", first)
    before, before_id = _AFTER_ALL if after is None else read_cursor("after", after, _Cursor)
    given = caller.scope | where.parameters()
    given |= {"before": before, "before_id": before_id, "page_limit": limit, "depth": FEW_MESSAGES}
    given |= phrases_of(search)
    found = await _find(ctx, search, given) if search.wanted else []
    rows = await messages_by_id(ctx, caller, [row["message_id"] for row in found[:first]])
    rows.sort(key=_place, reverse=True)
    hits = await asyncio.to_thread(lambda: [_hit(row, search) for row in rows])
    return Page(hits, after is not None, len(found) > first, lambda hit: _place(hit.message))


async def _read_in_order(tx: Queries, search: Search, given: dict[str, Any]) -> list[Record] | None:
    """None if the index of terms would be quicker."""
    if given["wanted"] is not None:
        return await tx.all(_IN_ONE, **given)
    (reach,) = await tx.all(_REACH, **given)
    if reach <= FEW_MESSAGES:
        return await tx.all(_IN_EACH, **given)
    if len(found := await tx.all(_IN_NEWEST, **given)) == given["page_limit"]:
        return found
    sample = given | {"depth": SAMPLE}
    if reach <= SOME_MESSAGES:  # quicker to read than the index is for a phrase of common words
        sample |= {
            "with": [f"% {word}{'' if is_start else ' '}%" for word, is_start in search.terms],
            "without": [],
        }
    if len(await tx.all(_SAMPLED, **sample)) == COMMON:
        return await tx.all(_IN_EACH, **given)
    return None


async def _find(ctx: Context, search: Search, given: dict[str, Any]) -> list[Record]:
    async with ctx.db.transaction(INDEX_SCANS) as tx:
        if (found := await _read_in_order(tx, search, given)) is not None:
            return found
    async with ctx.db.transaction(BITMAP_SCANS) as tx:
        return await tx.all(_BY_TERMS, **terms_of(given["workspace"], search), **given)


def _hit(message: Message, search: Search) -> Hit:
    return Hit(message, snippet_of(text_of(message.parts)[:MAX_INDEXED_CHARACTERS], search))


def _place(message: Message) -> tuple[datetime, str]:
    return message.created_at, message.id
