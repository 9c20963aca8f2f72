"""The rules for who does what in a session, and its rows of changes. Pure, like `advance`."""

from models.base import new_id
from models.messages import Message, MessageRole
from models.parts import ChangeKind, ChangePart
from models.sessions import ParticipantRole, Session, SessionMode
from services.access import Caller
from services.errors import Code, Refusal
from services.turns.advance import request_stop, withdraw
from services.turns.calls import close_waits
from services.turns.edit import Edit, State


def owns(session: Session, caller: Caller) -> bool:
    """Whoever can open the session of a run without a person stands in for its owner."""
    return session.owner_id in (None, caller.member_id)


def require_owner(session: Session, caller: Caller) -> None:
    caller.chatting()
    _require_no_child(session)
    if not owns(session, caller):
        raise Refusal(Code.FORBIDDEN, "Only the session's owner can do this.")


def require_asker(state: State, caller: Caller) -> None:
    caller.chatting()
    if state.role != ParticipantRole.ASK:
        message = f"This needs the ASK role in the session, and yours is {state.role}."
        raise Refusal(Code.FORBIDDEN, message)


def require_may_stop(edit: Edit, caller: Caller) -> None:
    turn = edit.turn or edit.before.last_turn
    if turn and turn.acts_for_id != caller.member_id and not owns(edit.session, caller):
        raise Refusal(Code.FORBIDDEN, "Only the session's owner can stop another person's turn.")


def _require_no_child(session: Session) -> None:
    if session.parent_id:
        raise Refusal(Code.INVALID_STATE, "This is a sub-agent's session. Act on its parent.")


def require_writable(session: Session) -> None:
    _require_no_child(session)
    if session.archived_at:
        raise Refusal(
            Code.INVALID_STATE, "The session is archived. Restore it with `archived: false` first."
        )


def add_change(edit: Edit, actor_id: str | None, change: ChangePart) -> None:
    row = Message(
        id=new_id("msg"),
        workspace_id=edit.session.workspace_id,
        session_id=edit.session.id,
        role=MessageRole.SYSTEM,
        author_id=actor_id,
        parts=[change],
        created_at=edit.now,
    )
    edit.append(edit.store(row))
    edit.session_changed = True


def set_mode(edit: Edit, actor_id: str | None, mode: SessionMode) -> None:
    if edit.session.mode != mode:
        edit.session.mode, edit.session.mode_set_by_id = mode, actor_id
        if not edit.before.is_new:
            add_change(edit, actor_id, ChangePart(ChangeKind.MODE, value=mode))


def lapse(edit: Edit, member_id: str) -> None:
    """Nothing more happens in the name of someone who may no longer ask."""
    for message in [each for each in edit.queued if each.author_id == member_id]:
        withdraw(edit, message)
    close_waits(edit, "The person who asked no longer takes part.", of=member_id)
    if edit.turn and edit.turn.acts_for_id == member_id:
        request_stop(edit)
