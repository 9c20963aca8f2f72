"""Setting and clearing a session's subject."""

from models.parts import ChangeKind, ChangePart
from models.sessions import Session
from models.tools import ToolCall
from services.access import Caller
from services.context import Context
from services.records import tools
from services.records.access import get_record
from services.turns.commit import commit
from services.turns.edit import Edit
from services.turns.people import add_change, require_asker, require_writable

_DELETIONS = (tools.DELETE.name, tools.DELETE_MANY.name)


async def set_subject(
    ctx: Context, caller: Caller, session_id: str, record_id: str | None
) -> Session:
    caller.chatting()
    if record_id is not None:
        await get_record(ctx, caller, record_id)

    def choose(edit: Edit) -> None:
        require_asker(edit.before, caller)
        require_writable(edit.session)
        change_subject(edit, caller.member_id, record_id)

    return (await commit(ctx, caller, session_id, choose)).session


def change_subject(edit: Edit, actor_id: str | None, record_id: str | None) -> None:
    session = edit.session
    if session.subject_id != record_id:
        session.subject_id, session.unpinned_turns = record_id, 0
        add_change(edit, actor_id, ChangePart(ChangeKind.SUBJECT, value=record_id))


def pin_if_touched(edit: Edit, call: ToolCall) -> None:
    """For a call that has just ended."""
    opened = edit.session.open_record_id
    is_armed = opened is not None and edit.session.subject_id is None
    if is_armed and call.name not in _DELETIONS and opened in tools.record_ids_of(call):
        change_subject(edit, None, opened)
