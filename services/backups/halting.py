"""Brings restored sessions to rest, so that none goes on until a person does something."""

from sqlalchemy import bindparam, exists, func, select, union

from infra.database import Queries, Statement
from infra.jobs import enqueue
from models.base import INSTANT, now
from models.sessions import SessionPhase, sessions
from models.turns import TurnOutcome, turns
from models.waits import WaitState, waits
from services.drafts import saved_draft
from services.stopping import cancel_with_draft
from services.turns.advance import advance, end_turn
from services.turns.calls import expire_waits, open_waits, settle
from services.turns.commit import locked_state
from services.turns.edit import Edit
from services.turns.writing import write

_NO_REPORT = "The server was restored from a backup. The sub-agent may have done its work before."

_NOW = bindparam("now", type_=INSTANT)
_is_open = waits.c.read_at.is_(None) & (waits.c.state == WaitState.OPEN)
_ABOUT_TO_GO_ON = Statement(
    union(
        select(turns.c.session_id).where(turns.c.outcome.is_(None)),
        select(waits.c.session_id).where(_is_open, waits.c.expires_at <= _NOW),
    ),
    lambda record: str(record["session_id"]),
)
_child_awaits_a_person = waits.c.briefed & exists().where(
    sessions.c.id == waits.c.child_id, sessions.c.phase == SessionPhase.PARKED
)
_REPORTS_DUE = (
    select(waits.c.session_id, func.array_agg(waits.c.id).label("wait_ids"))
    .where(_is_open, waits.c.child_id.is_not(None), ~_child_awaits_a_person)
    .group_by(waits.c.session_id)
)


async def halt_sessions(tx: Queries) -> int:
    """Returns how many. Reports come second, since a sub-agent that is halted owes one."""
    halted = set(await tx.all(_ABOUT_TO_GO_ON, now=now()))
    for session_id in halted:
        await _halt(tx, session_id, [])
    for row in await tx.run(_REPORTS_DUE):
        await _halt(tx, row["session_id"], row["wait_ids"])
        halted.add(row["session_id"])
    return len(halted)


async def _halt(tx: Queries, session_id: str, report_ids: list[str]) -> None:
    """What waits is read by a turn that is cancelled at once, so it stays in the transcript."""
    if (state := await locked_state(tx, session_id)) is None:
        return
    edit = Edit(state, find_worker=lambda: None)
    expire_waits(edit)
    for wait in open_waits(edit):
        if wait.id in report_ids:
            settle(edit, wait, WaitState.FAILED, _NO_REPORT)
    cancel_with_draft(edit, state.session, await saved_draft(tx, state.session))
    advance(edit)
    while edit.turn:
        end_turn(edit, TurnOutcome.CANCELLED)
        advance(edit)
    await write(tx, edit)
    if edit.jobs:
        await enqueue(tx, edit.jobs)
