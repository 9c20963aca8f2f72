"""Reads a session's state, applies a decision and `advance`, writes, and publishes."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, Select, case, select

from infra.database import Queries, Record, Statement, as_row
from infra.jobs import enqueue
from models.agents import AgentStatus, definitions
from models.messages import Message, messages
from models.runs import Run, runs
from models.sessions import ParticipantRole, Session, sessions
from models.signals import Changed, activity_topic, inbox_topic
from models.tools import ToolCall, tool_calls
from models.turns import Turn, turns
from models.waits import Wait, waits
from services.access import CALLER, CALLERS_ROLE, ONE_ID, Caller, usable_by, visible_sessions
from services.context import Context
from services.errors import Refusal, not_found
from services.turns.advance import advance
from services.turns.edit import Beginning, Edit, State
from services.turns.writing import OWNER, write

T = TypeVar("T")

Decision = Callable[[Edit], object]
"""Runs again if it loses a race, so it changes nothing but the edit. It may raise a Refusal."""

_read_session = as_row(Session)


def _read_state(record: Record) -> State:
    return State(
        _read_session(record),
        agent_active=record["agent_status"] in (None, AgentStatus.ACTIVE),
        role=ParticipantRole(record.get("role") or ParticipantRole.ASK),
        agent_usable=record.get("usable") is not False,
    )


def _state_statements(among: Select[Any]) -> tuple[Statement[State], Statement[State]]:
    """A plain read, and one that locks."""
    query = among.add_columns(_of_agent(definitions.c.status).label("agent_status"))
    query = query.where(sessions.c.id == ONE_ID)
    locking = query.with_for_update(of=sessions, key_share=True)
    return Statement(query, _read_state), Statement(locking, _read_state)


def _of_agent(value: ColumnElement[Any]) -> ColumnElement[Any]:
    its_agent = select(value).where(definitions.c.id == sessions.c.definition_id)
    return its_agent.correlate(sessions).scalar_subquery()


_IS_ACTIVE = definitions.c.status == AgentStatus.ACTIVE
_ROLE = Statement(CALLERS_ROLE, lambda record: ParticipantRole(record["role"]))
_AS_CALLER = _state_statements(
    visible_sessions().add_columns(
        case((sessions.c.owner_id != CALLER, CALLERS_ROLE.scalar_subquery())).label("role"),
        _of_agent(usable_by()).label("usable"),
    )
)
_AS_GUESSED = (  # what a `State` assumes unless it is told, for the session's owner
    visible_sessions(OWNER)
    .where(sessions.c.id == ONE_ID)
    .where(_of_agent(usable_by(OWNER) & _IS_ACTIVE).is_not(False))
    .correlate(None)
    .exists()
)
_AS_SERVER = _state_statements(select(sessions))
TURN = Statement(select(turns).where(turns.c.id == ONE_ID), as_row(Turn))
_RUN = Statement(select(runs).where(runs.c.id == ONE_ID), as_row(Run))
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
    return await whole(ctx, _commit(ctx, caller, session, decide))


async def whole(ctx: Context, work: Coroutine[Any, Any, T]) -> T:
    """A caller that leaves must not come between a write and its signal, which starts the turn."""
    return await asyncio.shield(ctx.tasks.start(work))


async def _commit(
    ctx: Context, caller: Caller | None, session: str | State, decide: Decision
) -> Edit:
    """First without a lock, if the whole state is at hand. A race, or a job, takes the lock."""
    if isinstance(session, State):
        state, at_hand = session, True
    elif caller and (guessed := await _from_memory(ctx, caller, session, decide)):
        return guessed
    else:
        reading, scope = (_AS_CALLER[0], caller.scope) if caller else (_AS_SERVER[0], {})
        state = _found(await ctx.db.batched(reading, wanted=session, **scope))
        at_hand = state.session.is_at_rest
    if at_hand and (edit := await _without_lock(ctx, state, decide)):
        return edit
    async with committing(ctx) as commits:
        if not state.is_new:
            state = _found(await commits.lock(state.session.id, caller))
        return await commits.apply(state, decide)


async def _without_lock(
    ctx: Context, state: State, decide: Decision, only_if: ColumnElement[bool] | None = None
) -> Edit | None:
    with Commits(ctx, ctx.db) as commits:
        edit = commits.decided(state, decide)
        if edit.jobs:
            return None
        if edit.turn and edit.turn.worker_id and not state.turn:
            ctx.bus.deliver(Beginning(edit))
        return edit if await commits.write(edit, only_if) else None


async def _from_memory(
    ctx: Context, caller: Caller, session_id: str, decide: Decision
) -> Edit | None:
    """None unless a write has shown that the guess was right. A refusal shows nothing."""
    session = ctx.recent.take(session_id)
    if session and session.owner_id and session.owner_id == caller.member_id:
        with suppress(Refusal):
            edit = await _without_lock(ctx, State(session), decide, _AS_GUESSED)
            return edit if edit and not edit.is_empty else None
    return None


class Commits:
    """Edits that are being written, with the slots of the turns that they start.

    They are published on leaving, unless that is by an error.
    """

    def __init__(self, ctx: Context, tx: Queries) -> None:
        self.tx = tx
        self._ctx = ctx
        self._written: list[Edit] = []
        self._slots = 0

    def __enter__(self) -> "Commits":
        return self

    def __exit__(self, error: object, *_: object) -> None:
        self._ctx.slots.taken -= self._slots
        written, self._written = self._written, []  # each refers to this, which would keep it
        if error is None:
            for edit in written:
                self._publish(edit)

    def _publish(self, edit: Edit) -> None:
        bus = self._ctx.bus
        if edit.changes.events or edit.changes.turns:
            bus.deliver(edit)
            bus.deliver(edit.changes)
            bus.send(edit.changes.for_other_processes(), gather=edit.turn is not None)
        elif edit.before.is_new:
            bus.publish(Changed(inbox_topic(edit.session.owner_id)))
            self._ctx.recent.hear(edit.changes)
        if edit.runs:
            bus.publish(Changed(activity_topic(edit.session.workspace_id)))

    async def lock(self, session_id: str, caller: Caller | None = None) -> State | None:
        locking, scope = (_AS_CALLER[1], caller.scope) if caller else (_AS_SERVER[1], {})
        state = await self.tx.first(locking, wanted=session_id, **scope)
        if state and caller and state.session.owner_id not in (None, caller.member_id):
            role = await self.tx.first(_ROLE, wanted=session_id, **scope)  # as it is after the wait
            state = replace(state, role=role) if role else None
        return state and await _with_open_rows(self.tx, state)

    async def lock_visible(self, session_id: str, caller: Caller) -> State:
        return _found(await self.lock(session_id, caller))

    async def apply(self, state: State, decide: Decision) -> Edit:
        """For a session that is new, or locked."""
        edit = self.decided(state, decide)
        await self.write(edit)
        if edit.jobs:
            await enqueue(self.tx, edit.jobs)
        return edit

    def decided(self, state: State, decide: Decision) -> Edit:
        edit = Edit(state, self._find_worker)
        decide(edit)
        advance(edit)
        return edit

    async def write(self, edit: Edit, only_if: ColumnElement[bool] | None = None) -> bool:
        if written := await write(self.tx, edit, only_if):
            self._written.append(edit)
        return written

    def _find_worker(self) -> str | None:
        if self._ctx.slots.room() <= 0:
            return None
        self._slots += 1
        self._ctx.slots.taken += 1
        return self._ctx.bus.process_id


@asynccontextmanager
async def committing(ctx: Context) -> AsyncIterator[Commits]:
    """A transaction in which sessions are changed together with other rows."""
    with Commits(ctx, ctx.db) as commits:
        async with ctx.db.transaction() as commits.tx:
            yield commits


async def locked_state(tx: Queries, session_id: str) -> State | None:
    """For a command that runs without a server."""
    state = await tx.first(_AS_SERVER[1], wanted=session_id)
    return state and await _with_open_rows(tx, state)


async def _with_open_rows(tx: Queries, state: State) -> State:
    """Separate statements, because one that waited for the lock sees other tables as they were."""
    session = state.session
    if session.current_turn_id:
        state = replace(state, turn=await tx.first(TURN, wanted=session.current_turn_id))
    elif session.parked_on or session.run_id:
        state = replace(state, last_turn=await tx.first(TURN, wanted=session.last_turn_id))
    if session.run_id:
        state = replace(state, run=await tx.first(_RUN, wanted=session.run_id))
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
