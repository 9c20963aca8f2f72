"""The one statement that writes any set of changes to a session, or none of them."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import msgspec
from pydantic_core import to_json
from sqlalchemy import (
    CTE,
    Integer,
    Table,
    bindparam,
    exists,
    select,
    update,
)
from sqlalchemy.dialects.postgresql import insert

from infra.database import Queries, Record, Statement, as_record
from models.base import Row, rows_from_json
from models.events import events
from models.messages import messages
from models.runs import runs
from models.sessions import participants, sessions
from models.tools import artifacts, tool_calls
from models.turns import turns, usage
from models.waits import waits
from services.access import ONE_ID
from services.turns.edit import Edit

_APPEND_ONLY = (events, usage, artifacts)


async def write(db: Queries, edit: Edit) -> bool:
    """False if the session has changed since the edit read it."""
    changes, before = edit.changes, edit.before.session
    if edit.is_empty:
        edit.session.revision = before.revision
        return True
    rows: dict[Table, Sequence[Row]] = {
        turns: list(changes.turns.values()),
        messages: list(changes.messages.values()),
        events: changes.events,
        tool_calls: list(changes.calls.values()),
        waits: list(changes.waits.values()),
        artifacts: edit.artifacts,
        usage: edit.usage,
        runs: list(edit.runs.values()),
    }
    tables = tuple(table for table in rows if rows[table])
    reorders = edit.session.last_activity_at != before.last_activity_at
    given = {f"{table.name}_json": msgspec.Raw(to_json(rows[table])) for table in tables}
    given["sessions_json"] = msgspec.Raw(to_json(edit.session))
    changes.size = sum(map(len, given.values()))
    written = await db.first(
        _statement(edit.before.is_new, reorders, tables),
        wanted=before.id,
        revision_read=before.revision,
        **given,
    )
    return written is not None


@cache
def _statement(is_new: bool, reorders: bool, tables: tuple[Table, ...]) -> Statement[Record]:
    """Postgres pays for every table that a statement names, so each shape has its own."""
    session = _write_session(is_new)
    steps = [_write_rows(table, session) for table in tables]
    if is_new:
        owner = ["session_id", "member_id", "workspace_id", "kind", "last_activity_at"]
        owned = select(session).where(session.c.owner_id.is_not(None))
        steps.append(insert(participants).from_select(owner, owned).cte())
    elif reorders:
        moved = select(session.c.last_activity_at).scalar_subquery()
        theirs = (participants.c.session_id == ONE_ID) & exists(select(session))
        steps.append(update(participants).where(theirs).values(last_activity_at=moved).cte())
    return Statement(select(session.c.id).add_cte(*steps), as_record)


def _write_session(is_new: bool) -> CTE:
    """Locks the session's row. The other steps wait for it, and do nothing if it did nothing."""
    given = rows_from_json(sessions, many=False)
    if is_new:
        step: Any = insert(sessions).from_select(sessions.c.keys(), select(given), False)
    else:
        unchanged = sessions.c.revision == bindparam("revision_read", type_=Integer)
        values = {column.name: column for column in given.c if column.name != "id"}
        step = update(sessions).where(sessions.c.id == ONE_ID, unchanged).values(values)
    columns = sessions.c["id", "owner_id", "workspace_id", "kind", "last_activity_at"]
    written: CTE = step.returning(*columns).cte("written")
    return written


def _write_rows(table: Table, session: CTE) -> CTE:
    given = select(rows_from_json(table)).where(exists(select(session)))
    step = insert(table).from_select(table.c.keys(), given, include_defaults=False)
    if table not in _APPEND_ONLY:
        values = {column.name: column for column in step.excluded if column.name != "id"}
        step = step.on_conflict_do_update(index_elements=["id"], set_=values)
    return step.cte()
