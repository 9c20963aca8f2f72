"""Rewriting one's own message: an edit runs again from there, and an amendment runs nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import asyncpg
from sqlalchemy import Integer, bindparam, delete, func, select, update

from infra.database import Queries, Statement, as_row
from models.base import ID, new_id, now
from models.events import EventType
from models.messages import Message, MessageRole, Screening, messages
from models.parts import Part, TextPart, files_of, text_of
from models.sessions import ParticipantRole, Session, SessionKind, SessionMode
from models.summaries import summaries
from models.waits import WaitKind
from services.access import CALLER, ONE_ID, Caller, visible_messages
from services.children import sync_busy_children
from services.context import Context
from services.cuts import plan_before, preview_of
from services.errors import Code, Refusal, check_length, not_found
from services.events import current_session
from services.messages import own_message
from services.sessions import check_text, require_agent, require_purpose
from services.turns.advance import accept
from services.turns.calls import close_waits
from services.turns.commit import Commits, committing, whole
from services.turns.edit import Edit, State
from services.turns.people import owns, require_owner, require_writable
from services.usage.budgets import require_conversations, require_room

IDS_AN_EVENT = 1000
_DROPPED = "The user edited an earlier message."

_row, _POSITION = messages.c, bindparam("place", type_=Integer)
_is_no_change = _row.parts[0]["type"].as_string().is_distinct_from("change")
_from_there = (
    _row.session_id == ONE_ID,
    _row.position >= _POSITION,
    _row.removed_at.is_(None),
    _is_no_change,
)
_MESSAGE = Statement(
    visible_messages().where(_row.id == ONE_ID, _row.removed_at.is_(None)), as_row(Message)
)
_is_anothers = (_row.role == MessageRole.USER) & (
    _row.author_id.is_distinct_from(CALLER) | _row.link_id.is_not(None)
)
_FOLLOWING = Statement(
    select(
        func.bool_or(_is_anothers).label("others"),
        func.bool_or(_row.role == MessageRole.ASSISTANT).label("answers"),
        func.max(_row.position).label("last"),
    ).where(*_from_there),
    dict,
)
_DROP = Statement(
    update(messages)
    .where(*_from_there)
    .values(removed_at=func.now(), seq=bindparam("event", type_=Integer))
    .returning(_row.id),
    lambda record: str(record["id"]),
)
_REMOVED_BY = Statement(
    select(_row.seq).where(
        _row.id == ONE_ID,
        _row.session_id == bindparam("within", type_=ID),
        _row.removed_at.is_not(None),
    ),
    lambda record: int(record["seq"]),
)
_covers = summaries.c.until_position > _POSITION
_UNFOLD = Statement(
    select(func.coalesce(func.max(summaries.c.until_position), 0).label("until"))
    .where(summaries.c.session_id == ONE_ID, ~_covers)
    .add_cte(delete(summaries).where(summaries.c.session_id == ONE_ID, _covers).cte()),
    lambda record: int(record["until"]),
)


@dataclass(frozen=True, slots=True)
class Edited:
    message: Message
    session: Session
    after_seq: int  # before the removals, and not just before the new message


async def edit_message(
    ctx: Context, caller: Caller, message_id: str, text: str, client_id: str | None
) -> Edited:
    caller.person()
    check_length("clientMessageId", client_id, 256)
    try:
        sent = await whole(ctx, _replace(ctx, caller, message_id, text, client_id))
    except (asyncpg.UniqueViolationError, Refusal) as error:
        earlier = await own_message(ctx, caller, client_id) if client_id else None
        if earlier and (repeat := await _repeat(ctx, earlier, message_id, text)):
            return repeat
        if isinstance(error, Refusal) and not earlier:
            raise
        reason = "This `clientMessageId` names another message. Use a new one for each."
        raise Refusal(Code.CONFLICT, reason, field="clientMessageId") from None
    if sent.session.has_children:
        await sync_busy_children(ctx, sent.session.id)
    return sent


async def amend_message(
    ctx: Context, caller: Caller, message_id: str, text: str
) -> tuple[Message, Session]:
    caller.person()
    require_conversations(ctx)
    return await whole(ctx, _amend(ctx, caller, message_id, text))


async def _replace(
    ctx: Context, caller: Caller, message_id: str, text: str, client_id: str | None
) -> Edited:
    await require_room(ctx, caller)
    async with committing(ctx) as commits:
        state, old, following = await _lock(commits, caller, message_id)
        tx, session = commits.tx, state.session
        _require_editable(state, caller)
        if following["others"]:
            reason = "Someone else has written since, and an edit would drop that. Fork instead."
            raise Refusal(Code.INVALID_STATE, reason)
        parts = _with_text(old, text)
        dropped = await tx.all(_DROP, wanted=session.id, place=old.position, event=session.seq + 1)
        folded_until = await _unfold(tx, old)
        plan = await plan_before(tx, session.id, session.next_position)
        new = Message(
            id=new_id("msg"),
            workspace_id=session.workspace_id,
            session_id=session.id,
            role=MessageRole.USER,
            author_id=old.author_id,
            client_message_id=client_id,
            credential_id=caller.credential_id,
            speaker=old.speaker,
            parts=parts,
            model=old.model if old.model and not ctx.catalog.problem(old.model) else None,
            context=old.context,
            open_record_id=old.open_record_id,
            picks=old.picks,
            browser_tools=[t for t in session.browser_tools if t.member_id == old.author_id],
            created_at=now(),
        )

        def rewind(edit: Edit) -> None:
            _mark_rewritten(edit, folded_until)
            _drop(edit, dropped)
            if plan != session.plan:
                edit.session.plan = plan
                edit.emit(EventType.PLAN)
            accept(edit, new)

        edit = await commits.apply(state, rewind)
    return Edited(edit.changes.messages[new.id], edit.session, session.seq)


async def _amend(
    ctx: Context, caller: Caller, message_id: str, text: str
) -> tuple[Message, Session]:
    async with committing(ctx) as commits:
        state, old, following = await _lock(commits, caller, message_id)
        if state.role == ParticipantRole.VIEW:
            reason = "This needs the POST or ASK role in the session, and yours is VIEW."
            raise Refusal(Code.FORBIDDEN, reason)
        if following["others"] or following["answers"]:
            reason = "A reply follows this message, so it stays as it is. Send a new one."
            raise Refusal(Code.INVALID_STATE, reason)
        parts = _with_text(old, text)
        if text == text_of(old.parts):
            return old, state.session
        folded_until = await _unfold(commits.tx, old)

        def rewrite(edit: Edit) -> None:
            _mark_rewritten(edit, folded_until)
            new = edit.store(old)
            new.parts, new.amended_at = parts, edit.now
            is_screened = ctx.catalog.screens and not owns(edit.session, caller)
            new.screening = Screening.PENDING if is_screened else None
            if following["last"] == old.position:
                edit.session.preview = preview_of(new)

        edit = await commits.apply(state, rewrite)
    return edit.changes.messages[old.id], edit.session


async def _lock(
    commits: Commits, caller: Caller, message_id: str
) -> tuple[State, Message, dict[str, Any]]:
    """The caller's own message, as it is once its session is locked, and what follows it."""
    tx = commits.tx
    seen = await tx.first(_MESSAGE, wanted=message_id, **caller.scope)
    state = await commits.lock(seen.session_id, caller) if seen else None
    message = await tx.first(_MESSAGE, wanted=message_id, **caller.scope) if state else None
    if state is None or message is None:
        raise not_found("message")
    is_theirs = message.author_id == caller.chatting().id and not message.link_id
    if not is_theirs or message.role != MessageRole.USER:
        raise Refusal(Code.FORBIDDEN, "Only a message that you wrote can be rewritten.")
    require_writable(state.session)
    if state.session.kind != SessionKind.CHAT:
        raise Refusal(Code.INVALID_STATE, "A run's session is its record, and stays as it is.")
    if state.turn:  # so no message is queued either
        raise Refusal(Code.INVALID_STATE, "A turn is running. Wait for it, or stop it.")
    (following,) = await tx.all(
        _FOLLOWING, wanted=message.session_id, place=message.position, **caller.scope
    )
    return state, message, following


def _require_editable(state: State, caller: Caller) -> None:
    require_owner(state.session, caller)
    if state.session.mode == SessionMode.DISCUSSION:
        reason = "Nothing is dropped from a discussion. Use `amendMessage`, or change the mode."
        raise Refusal(Code.INVALID_STATE, reason)
    require_agent(state)
    require_purpose(state.session)


def _with_text(message: Message, text: str) -> list[Part]:
    check_text("text", text, may_be_blank=bool(files_of(message.parts)))
    return [TextPart(text), *(part for part in message.parts if part.type != "text")]


async def _unfold(tx: Queries, message: Message) -> int:
    """Deletes the summaries that cover the message. Returns how far the others reach."""
    (until,) = await tx.all(_UNFOLD, wanted=message.session_id, place=message.position)
    return until


def _mark_rewritten(edit: Edit, folded_until: int) -> None:
    edit.session.rewrites += 1
    edit.session.folded_until = folded_until
    edit.session_changed = True


def _drop(edit: Edit, message_ids: Sequence[str]) -> None:
    """Closes what the dropped steps wait for, which also stops their sub-agents."""
    dropped = set(message_ids)
    kept = [w for w in edit.waits.values() if edit.calls[w.call_id].message_id not in dropped]
    for wait in kept:
        del edit.waits[wait.id]
    close_waits(edit, _DROPPED, questions_too=True)
    edit.waits |= {wait.id: wait for wait in kept}
    for wait in kept:
        if wait.message_id in dropped:  # a dropped `wait_for_agents` had it park the session
            call, freed = edit.calls[wait.call_id], edit.change_wait(wait)
            freed.message_id, freed.turn_id = call.message_id, call.turn_id
            if not call.arguments.get("wait", True):
                freed.kind = WaitKind.LATER_REPORT
    for start in range(0, len(message_ids), IDS_AN_EVENT):
        ids = " ".join(message_ids[start : start + IDS_AN_EVENT])
        edit.emit(EventType.REMOVAL, detail={"ids": ids})


async def _repeat(ctx: Context, earlier: Message, message_id: str, text: str) -> Edited | None:
    """If `earlier` is what this very edit stored, the answer to its first try."""
    removed_by = await ctx.db.first(_REMOVED_BY, wanted=message_id, within=earlier.session_id)
    if removed_by is None or text_of(earlier.parts) != text:
        return None
    session = await current_session(ctx.db, earlier.session_id)
    return Edited(earlier, session, max(removed_by - 1, session.pruned_seq))
