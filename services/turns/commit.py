"""Reads a session's state, applies a decision and `advance`, writes, and publishes."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from sqlalchemy import Select, select

from infra.database import Queries, Record, Statement, as_row
from models.agents import AgentStatus, definitions
from models.messages import Message, messages
from models.sessions import Session, sessions
from models.turns import Turn, turns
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
    reading, locking = _AS_CALLER if caller else _AS_SERVER
    scope = caller.scope if caller else {}
    if isinstance(session, State):
        session_id, state, whole = session.session.id, session, True
    else:
        session_id = session
        state = _found(await ctx.db.first(reading, wanted=session_id, **scope))
        whole = state.session.current_turn_id is None and not state.session.pending_count

    edit = await _apply(ctx, ctx.db, state, decide) if whole else None
    if edit is None:
        async with ctx.db.transaction() as tx:
            state = _found(await tx.first(locking, wanted=session_id, **scope))
            edit = await _apply(ctx, tx, await _with_open_rows(tx, state), decide)
            assert edit is not None  # the lock keeps the revision still
    if edit.changes.events or edit.changes.turns:
        ctx.bus.deliver(edit)
        ctx.bus.publish(edit.changes)
    return edit


async def _apply(ctx: Context, db: Queries, state: State, decide: Decision) -> Edit | None:
    edit = Edit(state, ctx.bus.process_id)
    decide(edit)
    advance(edit)
    if edit.is_empty:
        edit.session.revision = state.session.revision
        return edit
    return edit if await write(db, edit) else None


async def _with_open_rows(tx: Queries, state: State) -> State:
    """Separate statements, because one that waited for the lock sees other tables as they were."""
    session = state.session
    if session.current_turn_id:
        state = replace(state, turn=await tx.first(_TURN, wanted=session.current_turn_id))
    if session.pending_count:
        state = replace(state, queued=await tx.all(_QUEUED, wanted=session.id))
    return state


def _found(state: State | None) -> State:
    if state is None:
        raise not_found("session")
    return state
