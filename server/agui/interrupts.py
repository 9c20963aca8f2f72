"""What waits for a person as AG-UI's interrupts, and the answers that `resume` brings."""

from typing import Any

import msgspec

from models.waits import WaitKind, WaitState
from server.agui.request import Json, Resumed, converted
from services.access import Caller
from services.context import Context
from services.errors import not_found
from services.setup_requests.answering import answer_setup_request
from services.setup_requests.items import card_of
from services.tools.questions import Question, questions_of
from services.waits import Waiting, answer_questions, decide_approval, waits_by_id


class _Decision(msgspec.Struct, rename="camel"):
    approved: bool
    edited_args: dict[str, Any] | None = None
    reason: str | None = None


_DECISION = {
    "type": "object",
    "properties": {
        "approved": {"type": "boolean"},
        "editedArgs": {"type": "object"},
        "reason": {"type": "string"},
    },
    "required": ["approved"],
}


def interrupt(waiting: Waiting) -> Json:
    """For its decider, who sees the arguments even under `hideToolDetails`."""
    wait, call = waiting.wait, waiting.call
    shown: Json = {"id": wait.id, "metadata": {"toolName": call.name, "arguments": call.arguments}}
    if wait.parent_id is None:  # a sub-agent's call is not among the client's messages
        shown["toolCallId"] = call.id
    if wait.expires_at:
        shown["expiresAt"] = wait.expires_at.isoformat()
    if wait.kind == WaitKind.APPROVAL:
        message = f"Allow {call.name} to run?"
        return shown | {"reason": "tool_call", "message": message, "responseSchema": _DECISION}
    if wait.kind == WaitKind.SETUP:  # values must not pass through a client's runtime and its logs
        card = card_of(wait.preview)
        lines = [card.reason, *(f"{item.name}. {item.audience}" for item in card.items)]
        message = "\n".join([*lines, "Set these up in Antiphon, then continue."])
        return shown | {"reason": "confirmation", "message": message}
    questions = questions_of(call.arguments)
    return shown | {
        "reason": "input_required",
        "message": "\n".join(each.text for each in questions),
        "responseSchema": {
            "type": "object",
            "properties": {each.id: _answer_schema(each) for each in questions},
        },
    }


def _answer_schema(question: Question) -> Json:
    choices: list[Json] = [{"const": each.id, "title": each.label} for each in question.options]
    if question.takes_free_text:
        choices.append({"type": "string"})
    one = {"type": "string", "anyOf": choices}
    return {"title": question.text} | (
        {"type": "array", "items": one} if question.multi_select else one
    )


async def resume(ctx: Context, caller: Caller, session_id: str, entries: list[Resumed]) -> bool:
    """Returns whether any was still open."""
    found = await waits_by_id(ctx, caller, [entry.interrupt_id for entry in entries])
    waits = {
        each.id: each.wait
        for each in found
        if session_id in (each.wait.session_id, each.wait.parent_id)
        and each.wait.kind != WaitKind.BROWSER
    }
    if any(entry.interrupt_id not in waits for entry in entries):
        raise not_found("interrupt in this thread")
    for entry in entries:
        wait, resolved = waits[entry.interrupt_id], entry.status == "resolved"
        if wait.kind == WaitKind.QUESTIONS:
            await answer_questions(ctx, caller, wait.id, entry.payload if resolved else {})
        elif wait.kind == WaitKind.SETUP:
            await answer_setup_request(ctx, caller, wait.id, ())
        else:
            what = 'An approval\'s `payload` must be like {"approved": true}'
            said = converted(entry.payload, _Decision, what) if resolved else _Decision(False)
            await decide_approval(
                ctx, caller, wait.id, said.approved, said.edited_args, said.reason
            )
    return any(wait.state == WaitState.OPEN for wait in waits.values())
