"""The rules by which turns start and end. Pure: they read and change only an `Edit`."""

from dataclasses import asdict

from models.base import new_id
from models.events import EventType
from models.messages import FinishReason, Message, MessageRole, Situation
from models.parts import Part
from models.sessions import SessionPhase
from models.tokens import Usage
from models.turns import Call, Failure, Turn, TurnOutcome
from services.calendar import describe_day
from services.turns.edit import Edit

MAX_LOST_ATTEMPTS = 3


def advance(edit: Edit) -> None:
    """Start the next turn if one is due. It ends every commit, so no input is ever stranded."""
    if edit.turn is None and edit.queued and edit.session.deleted_at is None:
        _start_turn(edit)
    if edit.session.pending_count != len(edit.queued):
        edit.session.pending_count = len(edit.queued)
        edit.session_changed = True
    if edit.session_changed:
        edit.emit(EventType.SESSION)


def accept(edit: Edit, message: Message) -> None:
    """With no turn running, the message is first reported when `advance` reads it."""
    edit.queued.append(edit.store(message) if edit.turn else message)


def withdraw(edit: Edit, message: Message) -> None:
    edit.queued.remove(message)
    edit.store(message).removed_at = edit.now


def request_stop(edit: Edit) -> None:
    """The owner ends the turn, since only it has the text so far."""
    if edit.turn and edit.turn.stop_requested_at is None:
        edit.change_turn().stop_requested_at = edit.now


def store_step(
    edit: Edit, message_id: str, parts: list[Part], model: str | None, reason: FinishReason
) -> None:
    assert edit.turn is not None
    message = Message(
        id=message_id,
        workspace_id=edit.session.workspace_id,
        session_id=edit.session.id,
        turn_id=edit.turn.id,
        role=MessageRole.ASSISTANT,
        parts=parts,
        model=model,
        finish_reason=reason,
        created_at=edit.now,
    )
    edit.append(edit.store(message))
    edit.drop_draft()


def record_call(edit: Edit, model: str, usage: Usage, duration_ms: int) -> None:
    session, turn = edit.session, edit.change_turn()
    session.usage += usage
    turn.usage += usage
    call = Call(
        id=new_id("use"),
        workspace_id=session.workspace_id,
        session_id=session.id,
        turn_id=turn.id,
        member_id=turn.acts_for_id,
        definition_id=session.definition_id,
        model=model,
        duration_ms=duration_ms,
        created_at=edit.now,
        **asdict(usage),
    )
    edit.calls.append(call)


def restart_step(edit: Edit, code: str, text: str) -> None:
    """Tell subscribers why the step in flight begins again."""
    edit.emit(EventType.NOTICE, detail={"code": code, "text": text})
    edit.drop_draft()


def end_turn(edit: Edit, outcome: TurnOutcome, error: Failure | None = None) -> None:
    """A stop that has been acknowledged wins over any other ending."""
    session, turn = edit.session, edit.change_turn()
    if turn.stop_requested_at:
        outcome, error = TurnOutcome.CANCELLED, None
    turn.outcome, turn.error, turn.ended_at = outcome, error, edit.now
    edit.turn = session.current_turn_id = None
    session.phase, session.last_outcome = SessionPhase.IDLE, outcome
    session.epoch += 1
    edit.emit(EventType.TURN_ENDED, turn.id)
    edit.drop_draft()


def take_over(edit: Edit) -> None:
    """Resume a turn whose owner is gone, unless it has lost too many."""
    turn = edit.change_turn()
    turn.lost_attempts += 1
    if turn.lost_attempts >= MAX_LOST_ATTEMPTS:
        reason = f"Its server stopped {turn.lost_attempts} times in a row while running this turn."
        end_turn(edit, TurnOutcome.FAILED, Failure("ATTEMPTS_EXHAUSTED", reason, retryable=True))
    else:
        turn.attempt += 1
        _claim(edit, turn)


def _start_turn(edit: Edit) -> None:
    """A turn acts for one person: whoever has waited longest, with all their messages."""
    session, author_id = edit.session, edit.queued[0].author_id
    turn = Turn(
        id=new_id("trn"),
        workspace_id=session.workspace_id,
        session_id=session.id,
        acts_for_id=author_id,
        model=session.model,
        first_seq=session.seq + 1,
        created_at=edit.now,
    )
    edit.turn = edit.changes.turns[turn.id] = turn
    date = describe_day(edit.now, session.timezone)
    for waiting in edit.queued:
        if waiting.author_id == author_id:
            message = edit.store(waiting)
            message.turn_id = turn.id
            message.situation = Situation(date, session.context | message.context, session.purpose)
            turn.model = message.model or turn.model
            edit.append(message)
    edit.queued = [message for message in edit.queued if message.author_id != author_id]
    session.current_turn_id = session.last_turn_id = turn.id
    session.phase, session.last_outcome = SessionPhase.RUNNING, None
    edit.session_changed = True
    _claim(edit, turn)


def _claim(edit: Edit, turn: Turn) -> None:
    turn.worker_id = edit.worker_id
    edit.session.epoch += 1
    edit.emit(EventType.TURN_STARTED, turn.id)
    edit.drop_draft()
