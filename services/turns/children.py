"""The rules between a session and its sub-agents. Pure, like `advance`."""

from infra.jobs import Job
from models.events import EventType
from models.jobs import DeleteChildren, SyncChild
from models.tools import ToolCall, ToolCallState
from models.waits import Wait, WaitKind, WaitState
from services.tools.built_in import MESSAGE_AGENT, SPAWN_AGENT
from services.tools.descriptors import Tool
from services.turns.calls import finish_call, new_wait, open_waits
from services.turns.edit import Edit

MAX_SPAWNS_A_TURN = 10
MAX_OPEN_REPORTS = 50


def child_id_of(call: ToolCall) -> str | None:
    """A spawned session's id follows from the call's, so the model can be told it at once."""
    if call.name == SPAWN_AGENT.name:
        return call.id.replace("call_", "ses_", 1)
    if call.name == MESSAGE_AGENT.name and isinstance(call.arguments, dict):
        return str(call.arguments.get("agentId"))
    return None


def orchestrate(edit: Edit, call: ToolCall, tool: Tool) -> None:
    turn, working = edit.change_turn(), [wait for wait in open_waits(edit) if wait.child_id]
    if (child_id := child_id_of(call)) is None:
        theirs = [wait for wait in working if wait.decider_id == turn.acts_for_id]
        for wait in theirs:
            awaited = await_report(edit, wait)
            awaited.turn_id, awaited.message_id = turn.id, call.message_id
        result = "Their reports follow." if theirs else "No sub-agent is working."
        finish_call(edit, call, ToolCallState.SUCCEEDED, result)
    elif tool is SPAWN_AGENT and turn.spawns >= MAX_SPAWNS_A_TURN:
        reason = f"A turn can spawn {MAX_SPAWNS_A_TURN} sub-agents, so this one was not spawned."
        finish_call(edit, call, ToolCallState.FAILED, reason)
    elif len(working) >= MAX_OPEN_REPORTS:
        reason = f"{MAX_OPEN_REPORTS} reports are due already. Wait for them first."
        finish_call(edit, call, ToolCallState.FAILED, reason)
    else:
        turn.spawns += tool is SPAWN_AGENT
        edit.session.has_children = True
        running = edit.change_call(call)
        running.state, running.started_at = ToolCallState.RUNNING, edit.now
        kind = WaitKind.REPORT if call.arguments.get("wait", True) else WaitKind.LATER_REPORT
        wait = new_wait(edit, call, kind)
        wait.child_id = child_id
        edit.report_wait(wait)


def await_report(edit: Edit, wait: Wait) -> Wait:
    awaited = edit.change_wait(wait)
    awaited.kind, edit.session_changed = WaitKind.REPORT, True
    return awaited


def keep_in_touch(edit: Edit) -> None:
    """A commit holds one session's lock, so what concerns another session is a job."""
    session, before = edit.session, edit.before
    if session.parent_id:
        reported = [event for event in edit.changes.events if event.type == EventType.WAIT]
        approval_ids = tuple(dict.fromkeys(event.subject_id or "" for event in reported))
        if approval_ids or _ended(edit):
            edit.jobs.append(Job(SyncChild(session.parent_id, session.id, approval_ids)))
    elif session.has_children:
        waits = [wait for wait in edit.changes.waits.values() if _is_news(edit, wait)]
        for child_id in dict.fromkeys(wait.child_id for wait in waits if wait.child_id):
            edit.jobs.append(Job(SyncChild(session.id, child_id)))
        if session.deleted_at and not before.session.deleted_at:
            edit.jobs.append(Job(DeleteChildren(session.id)))


def _ended(edit: Edit) -> bool:
    return any(turn.outcome for turn in edit.changes.turns.values())


def _is_news(edit: Edit, wait: Wait) -> bool:
    return wait.id not in edit.before.waits or wait.state == WaitState.CLOSED
