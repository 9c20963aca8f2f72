"""Sending a message, and following it to the end of the turn that reads it."""

import asyncio
from contextlib import aclosing, suppress
from dataclasses import replace

from models.base import now
from models.events import EventType, LiveEvent, Stored, stored_after
from models.sessions import Session
from models.turns import Turn
from services.access import Caller
from services.context import Context
from services.errors import Code, Refusal
from services.messages import turns_by_id
from services.ports import EventBatches, Shortcut
from services.sending import Outgoing, Sent, send
from services.session_lists import find_session
from services.stopping import stop_message


async def converse(
    ctx: Context,
    caller: Caller,
    outgoing: Outgoing,
    cancel_on_close: bool,
    seen_seq: int,
    shortcut: Shortcut | None,
) -> EventBatches:
    """A repeat leaves out the stored events up to `seen_seq`."""
    sending = ctx.tasks.start(send(ctx, caller, outgoing))

    async def stop() -> None:
        with suppress(Refusal):
            await stop_message(ctx, caller, (await sending).message)

    try:
        sent = await asyncio.shield(sending)  # a client may leave while its message is stored
        async with aclosing(_until_answered(ctx, caller, sent, shortcut)) as batches:
            async for batch in batches:
                if seen_seq and sent.changes is None:
                    batch = [
                        e for e in batch if not isinstance(e, Stored) or e.event.seq > seen_seq
                    ]
                yield batch
    except (asyncio.CancelledError, GeneratorExit):
        # A socket that we close, at a token's expiry or for a shutdown, is meant to be resumed.
        closed_by_us = ctx.slots.closed or (caller.expires_at and caller.expires_at <= now())
        if cancel_on_close and not closed_by_us:
            ctx.tasks.spawn(stop())
        raise


async def send_and_wait(ctx: Context, caller: Caller, outgoing: Outgoing) -> tuple[Turn, Session]:
    sent = await send(ctx, caller, replace(outgoing, awaits_answer=True))
    if sent.changes is None and sent.message.turn_id:  # its events may be long gone
        for turn in await turns_by_id(ctx, caller, [sent.message.turn_id]):
            if turn.outcome:
                return turn, await find_session(ctx, caller, turn.session_id) or sent.session
    last = None
    try:
        async with aclosing(_until_answered(ctx, caller, sent)) as batches:
            async for batch in batches:
                last = batch[-1]
    except Refusal as ended:
        if ended.code not in (Code.TOKEN_EXPIRED, Code.SHUTTING_DOWN):
            raise
        advice = "The message is stored, and its turn goes on. Follow its session, or repeat the "
        advice += "request with the same `clientMessageId`."
        raise Refusal(
            ended.code, advice, sessionId=sent.session.id, afterSeq=sent.after_seq
        ) from None
    if isinstance(last, Stored) and last.event.type == EventType.TURN_ENDED:
        return last.changes.turns[last.event.subject_id or ""], last.changes.session
    raise Refusal(
        Code.INVALID_STATE, "No turn will read the message: it was withdrawn, or is a post."
    )


async def _until_answered(
    ctx: Context, caller: Caller, sent: Sent, shortcut: Shortcut | None = None
) -> EventBatches:
    """Events from the message on, through the end of its turn or its withdrawal."""
    message = sent.message
    if message.removed_at:
        return
    if message.is_post:
        if sent.changes:
            yield stored_after(sent.changes, message.seq - 1)
        return

    def is_last(item: LiveEvent) -> bool:
        nonlocal message
        if not isinstance(item, Stored):
            return False
        if item.event.subject_id == message.id:
            message = item.changes.messages[message.id]
            return message.removed_at is not None
        return item.event.type == EventType.TURN_ENDED and item.event.subject_id == message.turn_id

    following = ctx.follower.follow(
        caller, sent.session, message.seq - 1, announce=False, known=sent.changes, shortcut=shortcut
    )
    async with aclosing(following):
        async for batch in following:
            for index, item in enumerate(batch):
                if is_last(item):
                    yield batch[: index + 1]
                    return
            yield batch
