"""Asking more of a session's turn: to read the queue now, or to try again."""

from models.messages import FinishReason
from models.sessions import Session
from models.turns import Turn, TurnOutcome
from services.access import Caller
from services.context import Context
from services.errors import Code, Refusal, not_found
from services.messages import messages_of_turns, turns_by_id
from services.sessions import require_agent
from services.turns.advance import start_turn
from services.turns.commit import commit
from services.turns.edit import Edit
from services.turns.people import require_asker, require_writable
from services.usage.budgets import require_conversations


async def read_queued_messages(ctx: Context, caller: Caller, session_id: str) -> Session:
    def ask(edit: Edit) -> None:
        require_asker(edit.before, caller)
        if edit.turn and edit.queued and edit.turn.acts_for_id == caller.member_id:
            edit.change_turn().reads_queue = True

    return (await commit(ctx, caller, session_id, ask)).session


async def retry_turn(ctx: Context, caller: Caller, turn_id: str) -> tuple[Turn, Session]:
    """A new turn goes on from the failed one's last whole step, so no tool runs again."""
    if not (found := await turns_by_id(ctx, caller, [turn_id])):
        raise not_found("turn")
    failed = found[0]
    if caller.chatting().id != failed.acts_for_id:
        raise Refusal(Code.FORBIDDEN, "Only the person for whom a turn acted can retry it.")
    require_conversations(ctx)
    written = await messages_of_turns(ctx, caller, [turn_id])

    def again(edit: Edit) -> None:
        require_asker(edit.before, caller)
        require_writable(edit.session)
        if failed.outcome != TurnOutcome.FAILED or edit.session.last_turn_id != turn_id:
            raise Refusal(
                Code.INVALID_STATE, "Only a session's latest turn, if it failed, can be retried."
            )
        require_agent(edit.before)
        for message in written:
            if message.finish_reason == FinishReason.INTERRUPTED:
                edit.store(message).removed_at = edit.now
        start_turn(edit, failed.acts_for_id, failed.model, failed.link_id)
        edit.change_turn().credential_id = caller.credential_id

    edit = await commit(ctx, caller, failed.session_id, again)
    assert edit.turn is not None
    return edit.turn, edit.session
