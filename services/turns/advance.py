"""The rules by which turns start and end. Pure: they read and change only an `Edit`."""

from infra.jobs import Job
from infra.tags import origin
from models.base import new_id
from models.events import EventType
from models.jobs import RunTurn, SyncLink
from models.messages import Message, Situation
from models.sessions import ParkedOn, SessionPhase
from models.turns import Failure, Turn, TurnOutcome
from models.waits import WaitKind
from services.calendar import describe_day
from services.turns import calls
from services.turns.children import keep_in_touch
from services.turns.compaction import release_compaction
from services.turns.edit import Edit
from services.turns.notices import notify
from services.turns.pins import consider_subject
from services.turns.runs import end_run_if_over, follow_turn

MAX_LOST_ATTEMPTS = 3
_PARKS = {
    WaitKind.APPROVAL: ParkedOn.APPROVALS,
    WaitKind.BROWSER: ParkedOn.BROWSER_TOOL,
    WaitKind.REPORT: ParkedOn.SUB_AGENTS,
}


def advance(edit: Edit) -> None:
    """Start the next turn if one is due. It ends every commit, so no input is ever stranded."""
    session = edit.session
    if edit.turn is None:
        end_run_if_over(edit)
        if session.deleted_at is None:
            release_compaction(edit)
            _start_if_due(edit)
    follow_turn(edit)
    notify(edit)
    keep_in_touch(edit)
    awaited = {wait.kind for wait in calls.open_waits(edit)}
    session.parked_on = [] if edit.turn else [_PARKS[kind] for kind in _PARKS if kind in awaited]
    resting = SessionPhase.PARKED if session.parked_on else SessionPhase.IDLE
    session.phase = SessionPhase.RUNNING if edit.turn else resting
    session.open_call_count = len(edit.calls)
    if session.pending_count != len(edit.queued):
        session.pending_count = len(edit.queued)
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
    """An owner ends its turn itself, since only it has the text so far."""
    if edit.turn and edit.turn.stop_requested_at is None:
        edit.change_turn().stop_requested_at = edit.now
        if edit.turn.worker_id is None:
            end_turn(edit, TurnOutcome.CANCELLED)


def stop(edit: Edit, *, for_everyone: bool = True) -> None:
    """Whatever is under way: the open turn, or else the last one, if something is left waiting."""
    if edit.turn:
        request_stop(edit)
    elif edit.before.last_turn:
        edit.turn = edit.before.last_turn
        if for_everyone:
            calls.close_waits(edit)
        end_turn(edit, TurnOutcome.CANCELLED)


def end_turn(edit: Edit, outcome: TurnOutcome, error: Failure | None = None) -> None:
    """A stop that has been acknowledged wins over any other ending."""
    session, turn = edit.session, edit.change_turn()
    if turn.stop_requested_at or outcome == TurnOutcome.CANCELLED:
        outcome, error = TurnOutcome.CANCELLED, None
        calls.close_waits(edit, of=turn.acts_for_id)
    calls.abandon_calls(edit)
    if outcome == TurnOutcome.COMPLETED:
        consider_subject(edit, turn.acts_for_id)
    turn.outcome, turn.error, turn.ended_at = outcome, error, edit.now
    edit.turn = session.current_turn_id = None
    session.last_outcome = outcome
    session.epoch += 1
    edit.emit(EventType.TURN_ENDED, turn.id)
    edit.drop_draft()
    if turn.link_id:
        edit.jobs.append(Job(SyncLink(turn.link_id)))


def take_over(edit: Edit) -> None:
    """Resume a turn whose owner is gone, unless it has lost too many."""
    turn = edit.change_turn()
    turn.lost_attempts += 1
    if turn.lost_attempts >= MAX_LOST_ATTEMPTS:
        reason = f"Its server stopped {turn.lost_attempts} times in a row while running this turn."
        end_turn(edit, TurnOutcome.FAILED, Failure("ATTEMPTS_EXHAUSTED", reason, retryable=True))
    else:
        hand_over(edit)


def hand_over(edit: Edit) -> None:
    """Begin another attempt, from the last stored step."""
    turn = edit.change_turn()
    if turn.stop_requested_at:
        end_turn(edit, TurnOutcome.CANCELLED)
    else:
        turn.attempt += 1
        calls.give_up_writes(edit)
        _begin_attempt(edit, turn)


def claim(edit: Edit, worker_id: str) -> None:
    """Take a turn from the queue."""
    edit.change_turn().worker_id = worker_id
    edit.session.epoch += 1


def start_turn(edit: Edit, member_id: str | None, model: str | None, link_id: str | None) -> None:
    """A turn acts for one person, and reads all that is waiting from them, or from one thread."""
    session = edit.session
    turn = Turn(
        id=new_id("trn"),
        workspace_id=session.workspace_id,
        session_id=session.id,
        acts_for_id=member_id,
        model=model or session.model,
        link_id=link_id,
        first_seq=session.seq + 1,
        created_at=edit.now,
    )
    edit.turn = edit.changes.turns[turn.id] = turn
    calls.read_settled(edit, turn)
    read_messages(edit)
    session.current_turn_id = session.last_turn_id = turn.id
    session.last_outcome = None
    edit.session_changed = True
    _begin_attempt(edit, turn)


def is_for(turn: Turn, message: Message) -> bool:
    """A linked thread is sent a turn's answer, so what is said in private gets its own turn."""
    return (message.author_id, message.link_id) == (turn.acts_for_id, turn.link_id)


def read_messages(edit: Edit) -> None:
    """Give the open turn its person's queued messages."""
    session, turn = edit.session, edit.change_turn()
    theirs = [message for message in edit.queued if is_for(turn, message)]
    edit.queued = [message for message in edit.queued if not is_for(turn, message)]
    if theirs:
        calls.write_past(edit, turn)
    for waiting in theirs:
        message = edit.store(waiting)
        message.turn_id = turn.id
        date = describe_day(edit.now, session.timezone)
        context, opened = session.context | message.context, message.open_record_id
        message.situation = Situation(date, context, session.purpose, session.subject_id, opened)
        session.open_record_id = opened
        turn.model, turn.credential_id = message.model or turn.model, message.credential_id
        session.browser_tools, message.browser_tools = message.browser_tools, []
        edit.append(message)
    turn.reads_queue = False


def _start_if_due(edit: Edit) -> None:
    """Whoever has waited longest goes first."""
    settled = calls.due_waits(edit)
    due = [(w.settled_at or edit.now, w.decider_id, w.model, w.link_id) for w in settled]
    due += [(m.created_at, m.author_id, None, m.link_id) for m in edit.queued[:1]]
    if due:
        _, member_id, model, link_id = min(due, key=lambda waiting: waiting[0])
        start_turn(edit, member_id, model, link_id)


def _begin_attempt(edit: Edit, turn: Turn) -> None:
    """Here if this process has room. Otherwise wherever the queue takes it."""
    turn.worker_id = edit.find_worker()
    if turn.worker_id is None:
        edit.jobs.append(Job(RunTurn(turn.session_id, turn.id, tuple(origin().items()))))
    edit.session.epoch += 1
    edit.emit(EventType.TURN_STARTED, turn.id)
    edit.drop_draft()
