"""Storing a message: for the agent to answer, or as a post between people."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

import asyncpg

from models.base import new_id
from models.events import Changes
from models.files import File
from models.inbox import NotificationType
from models.messages import Message, MessageRole, Screening
from models.parts import Part, TextPart, files_of, gist_of, text_of
from models.sessions import ParticipantRole, Session, SessionMode
from models.tools import BrowserTool
from services.access import Caller
from services.calendar import is_known_zone
from services.context import Context
from services.errors import Code, Refusal, check_length, invalid, not_found, too_large
from services.files.links import check_file_ids, link_files, lock_files
from services.messages import own_message
from services.model_choice import check_model
from services.participants import taking_part
from services.session_lists import find_session
from services.sessions import (
    Pairs,
    check_text,
    checked_context,
    give_title,
    new_session,
    remember_model,
    require_agent,
    require_purpose,
)
from services.subjects.pointing import Picking, checked_pointing, pickings_of, point
from services.tools.schemas import check_declaration
from services.turns.advance import accept, request_stop
from services.turns.commit import commit, committing, whole
from services.turns.edit import Edit, State, first_words
from services.turns.notices import BODY_CHARACTERS, send_notice
from services.turns.people import owns, require_asker, require_may_stop, require_writable, set_mode
from services.usage.budgets import require_conversations, require_room

MAX_QUEUED_MESSAGES = 100
MAX_QUEUED_CHARACTERS = 4_000_000
MAX_BROWSER_TOOLS = 20
MAX_MENTIONS = 100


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
    ask: bool = False
    mentions: Sequence[str] = ()
    file_ids: Sequence[str] = ()
    awaits_answer: bool = False
    open_record_id: str | None = None
    picks: Sequence[Picking] = ()


@dataclass(frozen=True, slots=True)
class Sent:
    message: Message
    session: Session
    changes: Changes | None  # None if the message had been sent before

    @property
    def after_seq(self) -> int:
        return max(self.message.seq - 1, self.session.pruned_seq)


async def send(ctx: Context, caller: Caller, outgoing: Outgoing) -> Sent:
    sender = caller.person()
    check_file_ids(outgoing.file_ids)
    check_text("text", outgoing.text, may_be_blank=bool(outgoing.file_ids))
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
    ctx.presence.set_typing(sent.session.id, sender, False)
    await remember_model(ctx, caller, sent.session, sent.message.model)
    return sent


async def _store(ctx: Context, caller: Caller, outgoing: Outgoing) -> Sent:
    check_model(ctx, caller, "model", outgoing.model)
    context, message_id = checked_context(outgoing.context), new_id("msg")
    browser_tools = await checked_tools(caller, outgoing.browser_tools)
    mentioned = await _mentioned(ctx, outgoing)
    require_conversations(ctx)
    pointing = None
    if outgoing.open_record_id or outgoing.picks:
        pointing = await checked_pointing(
            ctx, caller, outgoing.session_id, outgoing.open_record_id, outgoing.picks
        )
    no_room = None
    try:
        await require_room(ctx, caller)
    except Refusal as refusal:  # people can still talk to each other
        no_room = refusal

    def take(edit: Edit, attached: Sequence[File] = ()) -> None:
        session, sender = edit.session, caller.chatting()
        is_post = _is_post(edit, caller, outgoing)
        if mentioned != set(outgoing.mentions):
            raise invalid("mentions", "must name only participants of this session")
        parts: list[Part] = [TextPart(outgoing.text), *(file.as_part() for file in attached)]
        writers = {sender.id, *(file.uploader_id for file in attached)}
        session.has_others_words |= writers != {session.owner_id}
        is_screened = ctx.catalog.screens and not owns(session, caller)
        give_title(edit, gist_of(parts))
        message = Message(
            id=message_id,
            workspace_id=session.workspace_id,
            session_id=session.id,
            role=MessageRole.USER,
            author_id=sender.id,
            credential_id=caller.credential_id,
            client_message_id=outgoing.client_message_id,
            speaker=sender.name if session.invited_count or session.has_others_words else None,
            is_post=is_post,
            mention_ids=list(dict.fromkeys(outgoing.mentions)),
            screening=Screening.PENDING if is_screened else None,
            parts=parts,
            created_at=edit.now,
        )
        if is_post:
            set_mode(edit, sender.id, SessionMode.DISCUSSION)
            edit.append(edit.store(message))
            edit.session_changed = True
        elif no_room:
            raise no_room
        else:
            message.model, message.context = outgoing.model, context
            message.browser_tools = browser_tools
            if pointing:
                point(edit, message, pointing)
            _ask(edit, caller, outgoing, message)
        for member_id in mentioned - {sender.id}:
            title, body = (
                f"{sender.name} mentioned you",
                first_words(gist_of(parts), BODY_CHARACTERS),
            )
            send_notice(edit, member_id, NotificationType.MENTION, message_id, body, title)

    target = outgoing.session_id
    state = await new_session(ctx, caller, outgoing.agent_id) if target is None else target
    if outgoing.file_ids:
        edit = await whole(ctx, _commit_with_files(ctx, caller, state, outgoing.file_ids, take))
    else:
        edit = await commit(ctx, caller, state, take)
    return Sent(edit.changes.messages[message_id], edit.session, edit.changes)


async def _commit_with_files(
    ctx: Context,
    caller: Caller,
    session: str | State,
    file_ids: Sequence[str],
    take: Callable[[Edit, Sequence[File]], None],
) -> Edit:
    async with committing(ctx) as commits:
        state = await commits.lock_visible(session, caller) if isinstance(session, str) else session
        attached = await lock_files(commits.tx, caller, file_ids, "fileIds")
        edit = await commits.apply(state, lambda edit: take(edit, attached))
        await link_files(commits.tx, edit.session.id, file_ids)
    return edit


async def _mentioned(ctx: Context, outgoing: Outgoing) -> set[str]:
    if len(outgoing.mentions) > MAX_MENTIONS:
        raise too_large("mentions", f"{MAX_MENTIONS} people")
    if outgoing.mentions and outgoing.session_id:
        return await taking_part(ctx, outgoing.session_id, outgoing.mentions)
    return set()


async def checked_tools(caller: Caller, declared: Sequence[BrowserTool]) -> list[BrowserTool]:
    if len(declared) > MAX_BROWSER_TOOLS:
        raise too_large("browserTools", f"{MAX_BROWSER_TOOLS} tools")
    if len({tool.name for tool in declared}) < len(declared):
        raise invalid("browserTools", "must not repeat a name")
    checked = []
    for tool in declared:
        check_length("clientId", tool.client_id, 256)
        schema = await check_declaration(tool.name, tool.description, tool.input_schema)
        checked.append(replace(tool, input_schema=schema, member_id=caller.member_id))
    return checked


def _is_post(edit: Edit, caller: Caller, outgoing: Outgoing) -> bool:
    session, only_posts = edit.session, edit.before.role == ParticipantRole.POST
    if outgoing.ask or not only_posts:
        require_asker(edit.before, caller)
    require_writable(session)
    if outgoing.agent_id not in (None, session.definition_id):
        raise invalid("agentId", "is not this session's agent; leave it out")
    is_post = only_posts or (session.mode == SessionMode.DISCUSSION and not outgoing.ask)
    if is_post and outgoing.awaits_answer:
        message = (
            "No turn would read this. Send it with `ask: true`, or post it with `sendMessage`."
        )
        raise Refusal(Code.INVALID_STATE, message)
    if is_post and outgoing.picks:
        raise invalid("picks", "are for the agent, so in a discussion they need `ask: true`")
    return is_post


def _ask(edit: Edit, caller: Caller, outgoing: Outgoing, message: Message) -> None:
    _check_open(edit, outgoing)
    if outgoing.timezone and is_known_zone(outgoing.timezone):
        edit.session.timezone = outgoing.timezone
    if edit.turn and outgoing.when_busy == WhenBusy.INTERRUPT:
        require_may_stop(edit, caller)
        request_stop(edit)
    accept(edit, message)


def _check_open(edit: Edit, outgoing: Outgoing) -> None:
    session = edit.session
    require_agent(edit.before)
    require_purpose(session)
    if edit.turn and outgoing.when_busy == WhenBusy.REJECT:
        message = "A turn is running. Wait for it, or send with `whenBusy` QUEUE or INTERRUPT."
        raise Refusal(Code.TURN_IN_PROGRESS, message)
    characters = len(outgoing.text) + sum(len(text_of(each.parts)) for each in edit.queued)
    if len(edit.queued) >= MAX_QUEUED_MESSAGES or characters > MAX_QUEUED_CHARACTERS:
        message = "The session's queue is full. Wait for the turn, or stop it."
        raise Refusal(Code.LIMIT_EXCEEDED, message)


async def _repeat(ctx: Context, caller: Caller, outgoing: Outgoing, earlier: Message) -> Sent:
    same_session = outgoing.session_id in (None, earlier.session_id)
    same_files = [part.file_id for part in files_of(earlier.parts)] == list(outgoing.file_ids)
    same_picks = pickings_of(earlier) == list(outgoing.picks)
    if not (same_session and same_files and same_picks) or text_of(earlier.parts) != outgoing.text:
        message = "This `clientMessageId` names another message. Use a new one for each."
        raise Refusal(Code.CONFLICT, message, field="clientMessageId")
    session = await find_session(ctx, caller, earlier.session_id)
    if session is None:
        raise not_found("session")
    return Sent(earlier, session, None)
