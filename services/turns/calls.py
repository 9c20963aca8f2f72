"""The rules for tool calls and what they wait for. Pure, like `advance`."""

from datetime import timedelta
from typing import Any

from models.base import new_id
from models.tools import ToolCall, ToolCallState, ToolRisk
from models.turns import Turn
from models.waits import ASKED_IN_PASSING, Wait, WaitKind, WaitState
from services.tools.descriptors import ROUTINE_TOOL_PREFIX, Tool
from services.turns.edit import Edit, State

UNKNOWN_OUTCOME = (
    "The call was started, but its result never arrived, so it may or may not have taken effect. "
    "It was not repeated. Check before you try it again."
)
_STOPPED = "The turn ended before this call did. It changed nothing."
_STOP = "The user stopped the turn."
_WRITTEN_PAST = "The user wrote a new message instead."
_PREFIXES = {
    WaitKind.APPROVAL: "apr",
    WaitKind.QUESTIONS: "qst",
    WaitKind.SETUP: "stp",
    WaitKind.BROWSER: "brw",
}


def start_call(edit: Edit, call: ToolCall, tool: Tool) -> None:
    """Stored before the tool runs, so that a write is never run twice."""
    started = edit.change_call(call)
    started.state, started.started_at = ToolCallState.RUNNING, edit.now
    started.risk = ToolRisk.READ if tool.idempotent else tool.risk  # decides if a crash repeats it


def finish_call(edit: Edit, call: ToolCall, state: ToolCallState, result: Any) -> None:
    finished = edit.change_call(call)
    finished.state, finished.result, finished.ended_at = state, result, edit.now
    finished.result_position = edit.session.next_position
    del edit.calls[call.id]


def calls_in_hand(state: Edit | State) -> list[ToolCall]:
    """Running, or approved and about to: all that is open and waits for nobody."""
    waiting = {wait.call_id for wait in state.waits.values()}
    return [call for call in state.calls.values() if call.id not in waiting]


def give_up_writes(edit: Edit) -> None:
    """For when a turn loses its owner. Reads stay running, for the next owner to repeat."""
    for call in calls_in_hand(edit):
        if call.state == ToolCallState.RUNNING and call.risk != ToolRisk.READ:
            finish_call(edit, call, ToolCallState.UNKNOWN, UNKNOWN_OUTCOME)


def abandon_calls(edit: Edit) -> None:
    give_up_writes(edit)
    for call in calls_in_hand(edit):
        drop_call(edit, call, ToolCallState.CANCELLED, _STOPPED)


def drop_call(edit: Edit, call: ToolCall, state: ToolCallState, reason: str) -> None:
    """A routine's call is repeated like a read, but may have queued its run already."""
    if call.state == ToolCallState.RUNNING and call.name.startswith(ROUTINE_TOOL_PREFIX):
        state, reason = ToolCallState.UNKNOWN, UNKNOWN_OUTCOME
    finish_call(edit, call, state, reason)


def open_wait(
    edit: Edit,
    call: ToolCall,
    tool: Tool,
    kind: WaitKind,
    timeout_seconds: int,
    preview: Any = None,
) -> None:
    """For a person. Questions are for the session's starter, and all else for the turn's person."""
    edit.change_call(call).risk = None if tool.waits_for else tool.risk
    wait = new_wait(edit, call, kind)
    wait.client_id, wait.preview = tool.client_id, preview
    if kind == WaitKind.APPROVAL:
        wait.input_schema = tool.input_schema
    if kind == WaitKind.QUESTIONS and edit.session.owner_id not in (None, wait.decider_id):
        wait.decider_id, wait.model = edit.session.owner_id, None  # who pays for their own choice
    if kind not in ASKED_IN_PASSING or edit.run:
        wait.expires_at = edit.now + timedelta(seconds=timeout_seconds)
    edit.report_wait(wait)


def new_wait(edit: Edit, call: ToolCall, kind: WaitKind) -> Wait:
    assert edit.turn is not None
    return Wait(
        id=new_id(_PREFIXES.get(kind, "rpt")),
        workspace_id=call.workspace_id,
        session_id=call.session_id,
        parent_id=edit.session.parent_id,
        turn_id=edit.turn.id,
        message_id=call.message_id,
        call_id=call.id,
        kind=kind,
        decider_id=edit.turn.acts_for_id,
        model=edit.turn.model,
        link_id=edit.turn.link_id,
        created_at=edit.now,
    )


def open_waits(edit: Edit) -> list[Wait]:
    return [wait for wait in edit.waits.values() if wait.state == WaitState.OPEN]


def settle(edit: Edit, wait: Wait, state: WaitState, response: Any = None) -> None:
    settled = edit.report_wait(wait)
    settled.state, settled.response, settled.settled_at = state, response, edit.now


def expire_waits(edit: Edit) -> None:
    for wait in open_waits(edit):
        if wait.expires_at and wait.expires_at <= edit.now:
            settle(edit, wait, WaitState.EXPIRED)


def due_waits(edit: Edit) -> list[Wait]:
    """Those that wake the session: a step's approvals together, a person's reports together, and
    an answer once all else is in.
    """
    waits = [wait for wait in edit.waits.values() if wait.kind != WaitKind.LATER_REPORT]
    still_open = [wait for wait in waits if wait.state == WaitState.OPEN]

    def holds_up(other: Wait, wait: Wait) -> bool:
        same_step, parks = other.message_id == wait.message_id, other.kind not in ASKED_IN_PASSING
        if wait.child_id and other.child_id:
            return other.decider_id == wait.decider_id
        return (same_step or parks) if wait.kind in ASKED_IN_PASSING else (same_step and parks)

    return [
        wait
        for wait in waits
        if wait.state != WaitState.OPEN and not any(holds_up(other, wait) for other in still_open)
    ]


def write_past(edit: Edit, turn: Turn) -> None:
    """A new message ends what waited for its sender; approvals only if the agent says so.

    A reply in a linked thread ends nothing that was asked in private.
    """
    for wait in open_waits(edit):
        if turn.link_id and not wait.link_id:
            continue
        asks, is_theirs = wait.kind == WaitKind.APPROVAL, wait.decider_id == turn.acts_for_id
        if is_theirs and wait.child_id is None and (edit.session.declines_approvals or not asks):
            settle(edit, wait, WaitState.REJECTED if asks else WaitState.CLOSED, _WRITTEN_PAST)
            _read(edit, edit.waits[wait.id])


def read_settled(edit: Edit, turn: Turn, only: WaitKind | None = None) -> None:
    """Of its person. A linked thread's and a private one's each go on in a turn of their kind."""
    for wait in [each for each in edit.waits.values() if only in (None, each.kind)]:
        suits = bool(wait.link_id) == bool(turn.link_id) or wait.kind == WaitKind.LATER_REPORT
        if wait.state != WaitState.OPEN and wait.decider_id == turn.acts_for_id and suits:
            _read(edit, wait)


def close_waits(
    edit: Edit, reason: str = _STOP, *, of: str | None = None, questions_too: bool = False
) -> None:
    """One person's, or everyone's. An answer becomes its call's result, and starts no turn."""
    for wait in [each for each in edit.waits.values() if of in (None, each.decider_id)]:
        if wait.state == WaitState.OPEN:
            if wait.kind == WaitKind.QUESTIONS and not questions_too:
                continue
            settle(edit, wait, WaitState.CLOSED, reason)
        _read(edit, edit.waits[wait.id])
        if approved := edit.calls.get(wait.call_id):
            finish_call(edit, approved, ToolCallState.CANCELLED, _STOPPED)


def dismiss_setup_requests(edit: Edit, member_id: str | None) -> None:
    """For a stop that finds no turn to end."""
    for wait in open_waits(edit):
        if wait.kind == WaitKind.SETUP and wait.decider_id == member_id:
            settle(edit, wait, WaitState.CLOSED, _STOP)
            _read(edit, edit.waits[wait.id])


def _read(edit: Edit, wait: Wait) -> None:
    """An approved call is left in hand, for the turn to start. Any other gets its result."""
    edit.change_wait(wait).read_at = edit.now
    del edit.waits[wait.id]
    call, response = edit.calls[wait.call_id], wait.response
    match wait.state:
        case WaitState.APPROVED if response is not None and response != call.arguments:
            changed = edit.change_call(call)
            changed.arguments, changed.edited = response, True
        case WaitState.REJECTED:
            reason = f" Their reason: {response}" if response else ""
            finish_call(edit, call, ToolCallState.REJECTED, f"The user rejected this call.{reason}")
        case WaitState.ANSWERED:
            finish_call(edit, call, ToolCallState.SUCCEEDED, response)
        case WaitState.FAILED:
            finish_call(edit, call, ToolCallState.FAILED, response)
        case WaitState.EXPIRED if wait.kind == WaitKind.APPROVAL:
            result = "Nobody approved this call in time, so it did not run."
            finish_call(edit, call, ToolCallState.REJECTED, result)
        case WaitState.EXPIRED:
            finish_call(edit, call, ToolCallState.FAILED, "No answer came in time.")
        case WaitState.CLOSED:
            finish_call(edit, call, ToolCallState.CANCELLED, f"This call got no answer. {response}")
