"""Reading and settling approvals, questions and browser calls."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import msgspec
from sqlalchemy import bindparam, func, select, union_all

from infra.database import Record, Statement, as_row
from infra.jobs import Job, enqueue
from models.base import INSTANT, now
from models.jobs import ExpireWaits
from models.tools import ToolCall, tool_calls
from models.waits import Wait, WaitKind, WaitState, waits
from services.access import ANY_ID, Caller, within_visible_sessions
from services.context import Context
from services.errors import Code, Refusal, check_length, invalid, not_found, too_large
from services.events import current_session
from services.tools.questions import questions_of, result_of
from services.tools.schemas import argument_problem
from services.turns.calls import expire_waits, open_waits, settle
from services.turns.commit import commit
from services.turns.edit import Edit
from services.turns.people import require_writable

MAX_RESULT_BYTES = 1_000_000
EXPIRY_SECONDS = 1  # between two looks
_NAMES = {
    WaitKind.APPROVAL: "approval",
    WaitKind.QUESTIONS: "set of questions",
    WaitKind.SETUP: "setup request",
    WaitKind.BROWSER: "browser call",
}


@dataclass(frozen=True, slots=True)
class Waiting:
    wait: Wait
    call: ToolCall
    listed_in: str | None = None

    @property
    def id(self) -> str:
        return self.wait.id


def _read(record: Record) -> Waiting:
    return Waiting(Wait(**record), ToolCall(**record["call"]), record.get("listed_in"))


_WITH_CALL = (
    within_visible_sessions(waits, func.coalesce(waits.c.parent_id, waits.c.session_id))
    .where(waits.c.child_id.is_(None))
    .join(tool_calls, tool_calls.c.id == waits.c.call_id)
    .add_columns(func.to_json(tool_calls.table_valued()).label("call"))
)
_BY_IDS = Statement(_WITH_CALL.where(waits.c.id == ANY_ID), _read)
_open = _WITH_CALL.where(waits.c.read_at.is_(None), waits.c.state == WaitState.OPEN)
_OPEN = Statement(
    union_all(
        *(
            _open.add_columns(key.label("listed_in")).where(key == ANY_ID)
            for key in (waits.c.session_id, waits.c.parent_id)
        )
    ).order_by("id"),
    _read,
)
_PAST_DEADLINE = Statement(
    select(waits.c.session_id)
    .where(waits.c.settled_at.is_(None), waits.c.expires_at <= bindparam("now", type_=INSTANT))
    .order_by(waits.c.expires_at)
    .limit(500),
    lambda record: str(record["session_id"]),
)
_CALLS = Statement(
    within_visible_sessions(tool_calls).where(tool_calls.c.id == ANY_ID), as_row(ToolCall)
)


async def waits_by_id(ctx: Context, caller: Caller, ids: list[str]) -> list[Waiting]:
    return await ctx.db.all(_BY_IDS, ids=ids, **caller.scope)


async def open_waits_of(ctx: Context, caller: Caller, session_ids: list[str]) -> list[Waiting]:
    return await ctx.db.all(_OPEN, ids=session_ids, **caller.scope)


async def calls_by_id(ctx: Context, caller: Caller, ids: list[str]) -> list[ToolCall]:
    return await ctx.db.all(_CALLS, ids=ids, **caller.scope)


async def decide_approval(
    ctx: Context,
    caller: Caller,
    approval_id: str,
    approve: bool,
    arguments: Any,
    reason: str | None,
) -> Waiting:
    waiting = await own_wait(ctx, caller, approval_id, WaitKind.APPROVAL)
    if waiting.wait.state != WaitState.OPEN:
        return waiting
    if not approve:
        check_length("reason", reason or None, 10_000)
        return await _settle(ctx, caller, waiting, WaitState.REJECTED, reason)
    if arguments is not None:
        _check_size("arguments", arguments)
        if problem := await argument_problem(waiting.wait.input_schema or {}, arguments):
            raise invalid("arguments", f"do not fit the tool's schema: {problem}")
    return await _settle(ctx, caller, waiting, WaitState.APPROVED, arguments)


async def answer_questions(ctx: Context, caller: Caller, wait_id: str, answers: Any) -> Waiting:
    waiting = await own_wait(ctx, caller, wait_id, WaitKind.QUESTIONS)
    if waiting.wait.state != WaitState.OPEN:
        return waiting
    result = result_of(questions_of(waiting.call.arguments), answers)
    return await _settle(ctx, caller, waiting, WaitState.ANSWERED, result)


async def submit_browser_result(
    ctx: Context, caller: Caller, wait_id: str, client_id: str, result: Any, error: str | None
) -> Waiting:
    waiting = await own_wait(ctx, caller, wait_id, WaitKind.BROWSER)
    if client_id != waiting.wait.client_id:
        raise Refusal(Code.FORBIDDEN, "Only the client that declared the tool can answer its call.")
    check_length("error", error, 10_000)
    _check_size("result", result)
    if error is not None:
        return await _settle(ctx, caller, waiting, WaitState.FAILED, error)
    return await _settle(ctx, caller, waiting, WaitState.ANSWERED, result)


async def queue_expiries(ctx: Context) -> None:
    """A timer in the queue for each wait would slow every other job for as long as it waited."""
    if due := set(await ctx.db.all(_PAST_DEADLINE, now=now())):
        async with ctx.db.transaction() as tx:
            await enqueue(
                tx, [Job(ExpireWaits(each), once=f"expire:{each}") for each in sorted(due)]
            )


async def expire(ctx: Context, job: ExpireWaits) -> None:
    with suppress(Refusal):  # the session has been purged since
        await commit(ctx, None, job.session_id, expire_waits)


async def own_wait(ctx: Context, caller: Caller, wait_id: str, kind: WaitKind) -> Waiting:
    found = await waits_by_id(ctx, caller, [wait_id])
    if not found or found[0].wait.kind != kind:
        raise not_found(_NAMES[kind])
    if found[0].wait.decider_id not in (caller.chatting().id, None):  # None: whoever sees the run
        raise Refusal(Code.FORBIDDEN, "Only the person for whom the turn acted can answer this.")
    return found[0]


async def _settle(
    ctx: Context, caller: Caller, waiting: Waiting, state: WaitState, response: Any
) -> Waiting:
    """The first answer stands. A later one changes nothing, and returns the first."""
    if parent_id := waiting.wait.parent_id:  # it is seen in the parent, even if the child is hidden
        require_writable(await current_session(ctx.db, parent_id))

    def answer(edit: Edit) -> None:
        if not parent_id:
            require_writable(edit.session)
        expire_waits(edit)
        for wait in open_waits(edit):
            if wait.id == waiting.id:
                settle(edit, wait, state, response)

    changes = (
        await commit(ctx, None if parent_id else caller, waiting.wait.session_id, answer)
    ).changes
    if waiting.id in changes.waits:
        return Waiting(changes.waits[waiting.id], changes.calls[waiting.call.id])
    return await own_wait(ctx, caller, waiting.id, waiting.wait.kind)


def _check_size(field: str, value: Any) -> None:
    if len(msgspec.json.encode(value)) > MAX_RESULT_BYTES:
        raise too_large(field, f"{MAX_RESULT_BYTES:,} bytes of JSON")
