"""The one statement that writes any set of changes to a session, or none of them."""

from collections.abc import Sequence
from functools import cache
from operator import itemgetter
from typing import Any

import msgspec
from pydantic_core import to_json
from sqlalchemy import (
    CTE,
    Boolean,
    ColumnElement,
    Integer,
    Table,
    bindparam,
    case,
    exists,
    func,
    select,
    update,
)
from sqlalchemy.dialects.postgresql import insert

from infra.database import Queries, Statement
from models.base import ID, Row, rows_from_json
from models.events import events
from models.messages import messages
from models.runs import runs
from models.sessions import SessionKind, participants, sessions
from models.summaries import step_inputs, summaries
from models.tools import artifacts, tool_calls
from models.turns import turns, usage
from models.waits import waits
from services.access import ONE_ID
from services.turns.edit import Edit

OWNER = bindparam("owner", type_=ID)
_APPEND_ONLY = (events, usage, artifacts, step_inputs)
_OWNERS_ROW = (
    *("session_id", "member_id", "workspace_id", "kind", "last_activity_at", "in_space"),
    *("read_position", "unread_until", "changed_at"),
)


async def write(db: Queries, edit: Edit, only_if: ColumnElement[bool] | None = None) -> bool:
    """False if the session has changed since the edit read it. `only_if` may name `OWNER`."""
    changes, before = edit.changes, edit.before.session
    if edit.is_empty:
        edit.session.revision = before.revision
        return True
    rows: dict[Table, Sequence[Row]] = {
        turns: list(changes.turns.values()),
        messages: list(changes.messages.values()),
        events: changes.events,
        # Those of a sub-agent are only being reported here.
        tool_calls: [call for call in changes.calls.values() if call.session_id == before.id],
        waits: [wait for wait in changes.waits.values() if wait.session_id == before.id],
        artifacts: edit.artifacts,
        usage: edit.usage,
        summaries: edit.summaries,
        step_inputs: edit.step_inputs,
        runs: list(edit.runs.values()),
    }
    tables = tuple(table for table in rows if rows[table])
    listing = _listing(edit)
    relists = listing["pushes"] or edit.session.last_activity_at != before.last_activity_at
    given = {f"{table.name}_json": msgspec.Raw(to_json(rows[table])) for table in tables}
    given["sessions_json"] = msgspec.Raw(to_json(edit.session))
    changes.size = sum(map(len, given.values()))
    # A run's row changes rollups that many share, so batches would wait for each other.
    run = db.first if edit.runs else db.batched
    written = await run(
        _statement(edit.before.is_new, relists, tables, only_if),
        wanted=before.id,
        owner=before.owner_id,
        revision_read=before.revision,
        **listing,
        **given,
    )
    return bool(written)


def _listing(edit: Edit) -> dict[str, Any]:
    """What the participants' rows say of the session. An inbox follows chats, and removals."""
    session, (reader, read) = edit.session, edit.read_mark
    is_chat = session.kind == SessionKind.CHAT
    is_news = bool(edit.before.is_new or edit.changes.events) and not edit.before.session.deleted_at
    if edit.before.is_new and session.current_turn_id is None:  # empty, or imported
        read = session.next_position
    counts = is_chat and not (session.archived_at or session.deleted_at)
    return {
        "reader": reader,
        "read": read,
        "until": session.next_position if counts else 0,
        "pushes": is_news and (is_chat or session.deleted_at is not None),
    }


@cache
def _statement(
    is_new: bool, relists: bool, tables: tuple[Table, ...], only_if: ColumnElement[bool] | None
) -> Statement[bool]:
    """Postgres pays for every table that a statement names, so each shape has its own."""
    session = _write_session(is_new, only_if)
    steps = [_write_rows(table, session) for table in tables]
    if is_new or relists:
        steps.append(_write_participants(is_new, session))
    written = select(exists(select(session)).label("written")).add_cte(*steps)
    return Statement(written, itemgetter("written"))


def _write_participants(is_new: bool, session: CTE) -> CTE:
    read, until = bindparam("read", type_=Integer), bindparam("until", type_=Integer)
    stamp = case((bindparam("pushes", type_=Boolean), func.clock_timestamp()))
    if is_new:
        owned = select(session, read, until, stamp).where(session.c.owner_id.is_not(None))
        return insert(participants).from_select(_OWNERS_ROW, owned, include_defaults=False).cte()
    row = participants.c
    is_reader = row.member_id == bindparam("reader", type_=ID)
    return (
        update(participants)
        .where(row.session_id == ONE_ID, exists(select(session)))
        .values(
            last_activity_at=select(session.c.last_activity_at).scalar_subquery(),
            in_space=select(session.c.is_space).scalar_subquery(),
            read_position=case((is_reader, read), else_=row.read_position),
            unread_until=until,
            changed_at=func.coalesce(stamp, row.changed_at),
        )
        .cte()
    )


def _write_session(is_new: bool, only_if: ColumnElement[bool] | None) -> CTE:
    """Locks the session's row. The other steps wait for it, and do nothing if it did nothing."""
    given = rows_from_json(sessions, many=False)
    if is_new:
        step: Any = insert(sessions).from_select(sessions.c.keys(), select(given), False)
    else:
        unchanged = sessions.c.revision == bindparam("revision_read", type_=Integer)
        values = {column.name: column for column in given.c if column.name != "id"}
        step = update(sessions).where(sessions.c.id == ONE_ID, unchanged).values(values)
        if only_if is not None:
            step = step.where(only_if)
    columns = sessions.c["id", "owner_id", "workspace_id", "kind", "last_activity_at", "is_space"]
    written: CTE = step.returning(*columns).cte("written")
    return written


def _write_rows(table: Table, session: CTE) -> CTE:
    given = select(rows_from_json(table)).where(exists(select(session)))
    step = insert(table).from_select(table.c.keys(), given, include_defaults=False)
    if table not in _APPEND_ONLY:
        key = table.primary_key.columns.keys()
        values = {column.name: column for column in step.excluded if column.name not in key}
        step = step.on_conflict_do_update(index_elements=key, set_=values)
    return step.cte()
