"""Stopping a turn, or withdrawing a message that no turn has read."""

import asyncio
import time
from enum import StrEnum

from models.messages import FinishReason, Message
from models.parts import Part
from models.sessions import Session
from models.turns import TurnOutcome
from services.access import Caller
from services.children import sync_busy_children
from services.context import Context
from services.drafts import saved_draft
from services.errors import invalid, not_found
from services.events import current_session
from services.messages import messages_by_id, own_message
from services.session_lists import find_session
from services.turns.advance import end_turn, stop, withdraw
from services.turns.calls import dismiss_setup_requests
from services.turns.commit import commit
from services.turns.edit import Edit
from services.turns.people import owns, require_asker, require_may_stop
from services.turns.steps import store_step

# Longer than a lease renewal, which brings a living owner the stop if the bus has lost it.
OWNER_PATIENCE_SECONDS = 2.5


class StopOutcome(StrEnum):
    STOPPED = "STOPPED"
    WITHDRAWN = "WITHDRAWN"
    NO_ACTIVE_TURN = "NO_ACTIVE_TURN"


Stopped = tuple[StopOutcome, Session]


async def stop_session(
    ctx: Context, caller: Caller, session_id: str, turn_id: str | None, client_id: str | None
) -> Stopped:
    if client_id is None:
        return await _stop_turn(ctx, caller, session_id, turn_id)
    if turn_id is not None:
        raise invalid("turnId", "cannot be given together with `clientMessageId`")
    message = await own_message(ctx, caller, client_id)
    if message and message.session_id == session_id:
        return await stop_message(ctx, caller, message)
    return StopOutcome.NO_ACTIVE_TURN, await _current(ctx, caller, session_id)


async def stop_message(ctx: Context, caller: Caller, message: Message) -> Stopped:
    """A queued message is withdrawn. One that has been read stands for its turn."""
    turn_id = message.turn_id
    if message.is_post:
        return StopOutcome.NO_ACTIVE_TURN, await _current(ctx, caller, message.session_id)
    if turn_id is None:

        def take_back(edit: Edit) -> None:
            for queued in [queued for queued in edit.queued if queued.id == message.id]:
                withdraw(edit, queued)

        edit = await commit(ctx, caller, message.session_id, take_back)
        read_meanwhile = await messages_by_id(ctx, caller, [message.id])
        if not read_meanwhile:
            return StopOutcome.WITHDRAWN, edit.session
        turn_id = read_meanwhile[0].turn_id
    return await _stop_turn(ctx, caller, message.session_id, turn_id)


async def end_without_owner(ctx: Context, session: Session) -> None:
    """Cancel the session's open turn, keeping as much of its text as the owner had saved."""
    draft = await saved_draft(ctx.db, session)
    await commit(ctx, None, session.id, lambda edit: cancel_with_draft(edit, session, draft))


def cancel_with_draft(edit: Edit, session: Session, draft: tuple[str, list[Part]] | None) -> None:
    """`session` is as it was when the draft was read."""
    if edit.turn and edit.turn.id == session.current_turn_id:
        if draft and edit.session.step_seq == session.step_seq:
            message_id, parts = draft
            store_step(edit, message_id, parts, None, FinishReason.INTERRUPTED)
        end_turn(edit, TurnOutcome.CANCELLED)


async def _stop_turn(ctx: Context, caller: Caller, session_id: str, turn_id: str | None) -> Stopped:
    def ask(edit: Edit) -> None:
        require_asker(edit.before, caller)
        if turn_id in (None, edit.session.last_turn_id):
            require_may_stop(edit, caller)
            stop(edit, for_everyone=owns(edit.session, caller))
            if edit.turn is None:
                dismiss_setup_requests(edit, caller.member_id)

    edit = await commit(ctx, caller, session_id, ask)
    target = edit.before.turn or edit.before.last_turn
    if target is None or turn_id not in (None, target.id):
        return StopOutcome.NO_ACTIVE_TURN, edit.session
    has_ended = edit.session.current_turn_id != target.id
    if not has_ended:
        await await_stop(ctx, edit.session)
    if edit.session.has_children:
        await sync_busy_children(ctx, session_id)
    elif has_ended:
        return StopOutcome.STOPPED, edit.session
    return StopOutcome.STOPPED, await _current(ctx, caller, session_id)


async def await_stop(ctx: Context, session: Session) -> None:
    """Wait for the owner to end the turn that it was asked to stop, and else end it here."""
    turn_id, deadline, pause = (
        session.current_turn_id,
        time.monotonic() + OWNER_PATIENCE_SECONDS,
        0.004,
    )
    while session.current_turn_id == turn_id:
        if time.monotonic() > deadline:
            await end_without_owner(ctx, session)
        await asyncio.sleep(pause)
        pause = min(pause * 2, 0.1)
        session = await current_session(ctx.db, session.id, deleted=True)


async def _current(ctx: Context, caller: Caller, session_id: str) -> Session:
    if session := await find_session(ctx, caller, session_id):
        return session
    raise not_found("session")
