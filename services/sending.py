"""Sending a message, and following it to the end of the turn that reads it."""

import asyncio
from collections.abc import Sequence
from contextlib import aclosing, suppress
from dataclasses import dataclass, replace
from enum import StrEnum

import asyncpg

from models.base import new_id, now
from models.events import Changes, EventType, LiveEvent, Stored
from models.messages import Message, MessageRole
from models.parts import TextPart, text_of
from models.sessions import Session
from models.tools import BrowserTool
from models.turns import Turn
from services.access import Caller
from services.agents import agent_not_active
from services.calendar import is_known_zone
from services.context import Context
from services.errors import Code, Refusal, check_length, invalid, not_found, too_large
from services.messages import own_message, turns_by_id
from services.model_choice import check_model
from services.ports import EventBatches
from services.session_lists import find_session
from services.sessions import (
    Pairs,
    check_text,
    checked_context,
    give_title,
    new_session,
    remember_model,
    require_writable,
)
from services.stopping import stop_message
from services.tools.schemas import check_declaration
from services.turns.advance import accept, request_stop
from services.turns.commit import commit
from services.turns.edit import Edit
from services.usage.budgets import require_room

MAX_QUEUED_MESSAGES = 100
MAX_QUEUED_CHARACTERS = 4_000_000
MAX_BROWSER_TOOLS = 20


class WhenBusy(StrEnum):
    QUEUE = "QUEUE"
    REJECT = "REJECT"
    INTERRUPT = "INTERRUPT"


@dataclass(frozen=True, slots=True)
class Outgoing:
    text: str
    session_id: str | None = None
    agent_id: str | None = None
    client_message_id: str | None = None
    when_busy: WhenBusy = WhenBusy.QUEUE
    timezone: str | None = None
    model: str | None = None
    context: Pairs = ()
    browser_tools: Sequence[BrowserTool] = ()


@dataclass(frozen=True, slots=True)
class Sent:
    message: Message
    session: Session
    changes: Changes | None  # None if the message had been sent before

    @property
    def after_seq(self) -> int:
        return max(self.message.seq - 1, self.session.pruned_seq)


async def send(ctx: Context, caller: Caller, outgoing: Outgoing) -> Sent:
    caller.person()
    check_text("text", outgoing.text)
    check_length("clientMessageId", outgoing.client_message_id, 256)
    try:
        sent = await _store(ctx, caller, outgoing)
    except (asyncpg.UniqueViolationError, Refusal) as error:
        # A retry is answered like the first try, even if that is why the session is now busy.
        client_id = outgoing.client_message_id
        if client_id and (earlier := await own_message(ctx, caller, client_id)):
            return await _repeat(ctx, caller, outgoing, earlier)
        if client_id and not isinstance(error, Refusal):
            raise not_found("session") from None  # the first try's session has been deleted
        raise
    await remember_model(ctx, caller, sent.session, outgoing.model)
    return sent


async def converse(
    ctx: Context, caller: Caller, outgoing: Outgoing, cancel_on_close: bool, seen_seq: int
) -> EventBatches:
    """A repeat leaves out the stored events up to `seen_seq`."""
    sending = ctx.tasks.start(send(ctx, caller, outgoing))

    async def stop() -> None:
        with suppress(Refusal):
            await stop_message(ctx, caller, (await sending).message)

    try:
        sent = await asyncio.shield(sending)  # a client may leave while its message is stored
        async with aclosing(_until_answered(ctx, caller, sent)) as batches:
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
    sent = await send(ctx, caller, outgoing)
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
    raise Refusal(Code.INVALID_STATE, "The message was withdrawn, so no turn will read it.")


async def _store(ctx: Context, caller: Caller, outgoing: Outgoing) -> Sent:
    check_model(ctx, caller, "model", outgoing.model)
    await require_room(ctx, caller)
    context, message_id = checked_context(outgoing.context), new_id("msg")

    browser_tools = await _checked_tools(outgoing.browser_tools)

    def take(edit: Edit) -> None:
        session = edit.session
        _check_open(edit, caller, outgoing)
        if outgoing.timezone and is_known_zone(outgoing.timezone):
            session.timezone = outgoing.timezone
        if outgoing.when_busy == WhenBusy.INTERRUPT:
            request_stop(edit)
        give_title(edit, outgoing.text)
        message = Message(
            id=message_id,
            workspace_id=session.workspace_id,
            session_id=session.id,
            role=MessageRole.USER,
            author_id=caller.member_id,
            client_message_id=outgoing.client_message_id,
            parts=[TextPart(outgoing.text)],
            model=outgoing.model,
            context=context,
            browser_tools=browser_tools,
            created_at=edit.now,
        )
        accept(edit, message)

    target = outgoing.session_id
    state = await new_session(ctx, caller, outgoing.agent_id) if target is None else target
    edit = await commit(ctx, caller, state, take)
    return Sent(edit.changes.messages[message_id], edit.session, edit.changes)


async def _checked_tools(declared: Sequence[BrowserTool]) -> list[BrowserTool]:
    if len(declared) > MAX_BROWSER_TOOLS:
        raise too_large("browserTools", f"{MAX_BROWSER_TOOLS} tools")
    if len({tool.name for tool in declared}) < len(declared):
        raise invalid("browserTools", "must not repeat a name")
    checked = []
    for tool in declared:
        check_length("clientId", tool.client_id, 256)
        schema = await check_declaration(tool.name, tool.description, tool.input_schema)
        checked.append(replace(tool, input_schema=schema))
    return checked


def _check_open(edit: Edit, caller: Caller, outgoing: Outgoing) -> None:
    session = edit.session
    caller.chatting()
    require_writable(session)
    if outgoing.agent_id not in (None, session.definition_id):
        raise invalid("agentId", "is not this session's agent; leave it out")
    if not edit.before.agent_active:
        raise agent_not_active()
    if session.requires_purpose and session.purpose is None and session.last_turn_id is None:
        raise invalid("purpose", "is required by this agent; set it on the session first")
    if edit.turn and outgoing.when_busy == WhenBusy.REJECT:
        message = "A turn is running. Wait for it, or send with `whenBusy` QUEUE or INTERRUPT."
        raise Refusal(Code.TURN_IN_PROGRESS, message)
    characters = len(outgoing.text) + sum(len(text_of(each.parts)) for each in edit.queued)
    if len(edit.queued) >= MAX_QUEUED_MESSAGES or characters > MAX_QUEUED_CHARACTERS:
        message = "The session's queue is full. Wait for the turn, or stop it."
        raise Refusal(Code.LIMIT_EXCEEDED, message)


async def _repeat(ctx: Context, caller: Caller, outgoing: Outgoing, earlier: Message) -> Sent:
    same_session = outgoing.session_id in (None, earlier.session_id)
    if not same_session or text_of(earlier.parts) != outgoing.text:
        message = "This `clientMessageId` names another message. Use a new one for each."
        raise Refusal(Code.CONFLICT, message, field="clientMessageId")
    session = await find_session(ctx, caller, earlier.session_id)
    if session is None:
        raise not_found("session")
    return Sent(earlier, session, None)


async def _until_answered(ctx: Context, caller: Caller, sent: Sent) -> EventBatches:
    """Events from the message on, through the end of its turn or its withdrawal."""
    message = sent.message
    if message.removed_at:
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
        caller, sent.session, message.seq - 1, announce=False, known=sent.changes
    )
    async with aclosing(following):
        async for batch in following:
            for index, item in enumerate(batch):
                if is_last(item):
                    yield batch[: index + 1]
                    return
            yield batch
