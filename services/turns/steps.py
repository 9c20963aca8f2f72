"""The rules within a turn: storing a step, and what follows it. Pure, like `advance`."""

from dataclasses import asdict

from models.agents import Config
from models.base import new_id, now
from models.events import EventType
from models.messages import FinishReason, Message, MessageRole
from models.parts import Part, text_of
from models.sessions import Session
from models.tokens import Usage
from models.turns import Call, TurnOutcome
from models.waits import ASKED_IN_PASSING, WaitKind
from services.turns.advance import end_turn, is_for, read_messages
from services.turns.calls import calls_in_hand, read_settled
from services.turns.edit import Edit
from services.turns.limits import limit_reached


def store_step(
    edit: Edit, message_id: str, parts: list[Part], model: str | None, reason: FinishReason
) -> Message:
    assert edit.turn is not None
    message = Message(
        id=message_id,
        workspace_id=edit.session.workspace_id,
        session_id=edit.session.id,
        turn_id=edit.turn.id,
        role=MessageRole.ASSISTANT,
        parts=parts,
        has_calls=any(part.type == "tool_call" for part in parts),
        model=model,
        finish_reason=reason,
        created_at=edit.now,
    )
    edit.append(stored := edit.store(message))
    if edit.run:
        edit.change_run().output = text_of(parts)
    edit.drop_draft()
    return stored


def count_step(edit: Edit) -> None:
    turn = edit.change_turn()
    turn.steps += 1
    turn.lost_attempts = 0
    if edit.run:
        edit.change_run().steps += 1
    edit.drop_draft()


def record_call(
    edit: Edit, model: str, usage: Usage, duration_ms: int, *, aside: bool = False
) -> None:
    """A call made `aside`, as a critic's is, does not make its model the run's."""
    turn = edit.change_turn()
    turn.usage += usage
    if edit.run:
        run = edit.change_run()
        run.usage, run.model = run.usage + usage, run.model if aside else model
    call = call_row(edit.session, turn.acts_for_id, model, usage, duration_ms)
    call.turn_id = turn.id
    add_call(edit, call, usage)


def add_call(edit: Edit, call: Call, usage: Usage) -> None:
    session = edit.session
    session.usage += usage
    if session.parent_id:
        session.unreported = session.unreported + usage if session.unreported else usage
    edit.usage.append(call)


def call_row(
    session: Session, member_id: str | None, model: str, usage: Usage, duration_ms: int
) -> Call:
    return Call(
        id=new_id("use"),
        workspace_id=session.workspace_id,
        session_id=session.id,
        member_id=member_id,
        definition_id=session.definition_id,
        model=model,
        duration_ms=duration_ms,
        created_at=now(),
        **asdict(usage),
    )


def restart_step(edit: Edit, code: str, text: str) -> None:
    """Tell subscribers why the step in flight begins again."""
    edit.emit(EventType.NOTICE, detail={"code": code, "text": text})
    edit.drop_draft()


def after_answer(edit: Edit, config: Config) -> None:
    """A step without calls ends the turn, unless it was asked to read the queue first."""
    if reads_on(edit, config):
        read_messages(edit)
        edit.drop_draft()  # an empty step has no event of its own to show that its commit landed
    else:
        end_turn(edit, TurnOutcome.COMPLETED)


def reads_on(edit: Edit, config: Config) -> bool:
    assert edit.turn is not None
    return edit.turn.reads_queue and edit.turn.stop_requested_at is None and _may_read(edit, config)


def after_calls(edit: Edit, config: Config) -> None:
    """Once no call is in hand, the turn ends if it waits for someone, and else takes a step."""
    if (turn := edit.turn) is None or calls_in_hand(edit):
        return
    read_settled(edit, turn, only=WaitKind.LATER_REPORT)
    awaited = {wait.kind for wait in edit.waits.values() if wait.turn_id == turn.id}
    awaited.discard(WaitKind.LATER_REPORT)
    if awaited - ASKED_IN_PASSING:
        end_turn(edit, TurnOutcome.PARKED)
    elif awaited or turn.stop_requested_at:
        end_turn(edit, TurnOutcome.COMPLETED)
    elif _may_read(edit, config):
        read_messages(edit)


def _may_read(edit: Edit, config: Config) -> bool:
    """Whether the turn's own person has waited longest, and a step is left to answer them."""
    turn = edit.turn
    is_next = turn and edit.queued and is_for(turn, edit.queued[0])
    return bool(turn and is_next and limit_reached(config, edit.run or turn) is None)
