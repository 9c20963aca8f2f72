"""Reads a session's state, applies a decision and `advance`, writes, and publishes."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from sqlalchemy import Select, select

from infra.database import Database, Queries, Record, Statement, as_row
from infra.jobs import enqueue
from models.agents import AgentStatus, definitions
from models.messages import Message, messages
from models.sessions import Session, sessions
from models.tools import ToolCall, tool_calls
from models.turns import Turn, turns
from models.waits import Wait, waits
from services.access import ONE_ID, Caller, visible_sessions
from services.context import Context
from services.errors import not_found
from services.turns.advance import advance
from services.turns.edit import Edit, State
from services.turns.writing import write

Decision = Callable[[Edit], object]
"""Runs again if it loses a race, so it changes nothing but the edit. It may raise a Refusal."""

_read_session = as_row(Session)


def _read_state(record: Record) -> State:
    active = record["agent_status"] in (None, AgentStatus.ACTIVE)
    return State(_read_session(record), agent_active=active)


def _state_statements(among: Select[Any]) -> tuple[Statement[State], Statement[State]]:
    """A plain read, and one that locks."""
    status = select(definitions.c.status).where(definitions.c.id == sessions.c.definition_id)
    query = among.add_columns(status.scalar_subquery().label("agent_status"))
    query = query.where(sessions.c.id == ONE_ID)
    locking = query.with_for_update(of=sessions, key_share=True)
    return Statement(query, _read_state), Statement(locking, _read_state)


_AS_CALLER = _state_statements(visible_sessions())
_AS_SERVER = _state_statements(select(sessions))
_TURN = Statement(select(turns).where(turns.c.id == ONE_ID), as_row(Turn))
_QUEUED = Statement(
    select(messages)
    .where(
        messages.c.session_id == ONE_ID,
        messages.c.position.is_(None),
        messages.c.removed_at.is_(None),
    )
    .order_by(messages.c.seq),
    as_row(Message),
)
_OPEN_CALLS = Statement(
    select(tool_calls)
    .where(tool_calls.c.session_id == ONE_ID, tool_calls.c.ended_at.is_(None))
    .order_by(tool_calls.c.id),
    as_row(ToolCall),
)
_UNREAD_WAITS = Statement(
    select(waits)
    .where(waits.c.session_id == ONE_ID, waits.c.read_at.is_(None))
    .order_by(waits.c.id),
    as_row(Wait),
)


async def commit(
    ctx: Context, caller: Caller | None, session: str | State, decide: Decision
) -> Edit:
    """Change a session that `caller` can see (None is the server itself).

    Given a `State` that the caller holds already, the first try reads nothing.
    """
    # A caller that leaves must not come between the write and its signal, which starts the turn.
    return await asyncio.shield(ctx.tasks.start(_commit(ctx, caller, session, decide)))


async def _commit(
    ctx: Context, caller: Caller | None, session: str | State, decide: Decision
) -> Edit:
    has_slot = False

    def find_worker() -> str | None:
        nonlocal has_slot
        if not has_slot and ctx.slots.room() > 0:
            has_slot = True
            ctx.slots.taken += 1
        return ctx.bus.process_id if has_slot else None

    def decided(state: State) -> Edit:
        edit = Edit(state, find_worker)
        decide(edit)
        advance(edit)
        return edit

    try:
        edit = await _decide_and_write(ctx.db, caller, session, decided)
    finally:
        ctx.slots.taken -= has_slot
    if edit.changes.events or edit.changes.turns:
        ctx.bus.deliver(edit)
        ctx.bus.deliver(edit.changes)
        ctx.bus.send(edit.changes.for_other_processes())
    return edit


async def _decide_and_write(
    db: Database, caller: Caller | None, session: str | State, decided: Callable[[State], Edit]
) -> Edit:
    """First without a lock, if the whole state is at hand. A race, or a job, takes the lock."""
    reading, locking = _AS_CALLER if caller else _AS_SERVER
    scope = caller.scope if caller else {}
    if isinstance(session, State):
        session_id, state, whole = session.session.id, session, True
    else:
        session_id, state = session, _found(await db.first(reading, wanted=session, **scope))
        row = state.session
        whole = not (row.current_turn_id or row.pending_count or row.open_call_count)
    if whole and not (edit := decided(state)).jobs and await write(db, edit):
        return edit
    async with db.transaction() as tx:
        if not state.is_new:
            state = _found(await tx.first(locking, wanted=session_id, **scope))
        edit = decided(await _with_open_rows(tx, state))
        await write(tx, edit)
        if edit.jobs:
            await enqueue(tx, edit.jobs)
    return edit


async def _with_open_rows(tx: Queries, state: State) -> State:
    """Separate statements, because one that waited for the lock sees other tables as they were."""
    session = state.session
    if session.current_turn_id:
        state = replace(state, turn=await tx.first(_TURN, wanted=session.current_turn_id))
    elif session.parked_on:
        state = replace(state, last_turn=await tx.first(_TURN, wanted=session.last_turn_id))
    if session.pending_count:
        state = replace(state, queued=await tx.all(_QUEUED, wanted=session.id))
    if session.open_call_count:
        calls = {row.id: row for row in await tx.all(_OPEN_CALLS, wanted=session.id)}
        unread = {row.id: row for row in await tx.all(_UNREAD_WAITS, wanted=session.id)}
        state = replace(state, calls=calls, waits=unread)
    return state


def _found(state: State | None) -> State:
    if state is None:
        raise not_found("session")
    return state
