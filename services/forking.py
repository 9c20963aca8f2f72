"""Forking a chat into an independent one, from a single snapshot and without its lock."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass

import asyncpg
import msgspec
from sqlalchemy import Text, bindparam, func, insert, select, text

from infra.database import Queries, Statement, as_record, as_row
from models.base import ID, new_id, now
from models.forks import ForkKey, fork_keys
from models.messages import Message, MessageRole, messages
from models.parts import TextPart
from models.sessions import Session, SessionKind
from models.summaries import summaries
from services.access import CALLER, ONE_ID, Caller
from services.asides import check_exchange, session_to_branch
from services.context import Context
from services.copying import copy_transcript
from services.cuts import KEPT, UNTIL, plan_before, preview_before
from services.errors import Code, Refusal, check_length, invalid
from services.events import current_session
from services.files.links import link_copied_files
from services.ports import Exchange
from services.sessions import give_title
from services.turns.commit import committing, whole
from services.turns.edit import Edit, State

_SUFFIX = " (fork)"
_TITLE_CHARACTERS = 500 - len(_SUFFIX)
_CARRIED_OVER = (
    *("workspace_id", "definition_id", "version", "requires_purpose", "declines_approvals"),
    *("purpose", "model", "timezone", "context", "client_metadata", "subject_id"),
    *("approval_mode", "has_others_words", "loaded_groups", "work_mode"),
)

_ONE_SNAPSHOT = Statement(text("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"), as_record)
_places = select(*messages.c["id", "position"]).where(messages.c.session_id == ONE_ID, KEPT)
_AT = Statement(_places.where(messages.c.id == bindparam("at", type_=ID)), as_record)
_LAST = Statement(_places.order_by(messages.c.position.desc()).limit(1), as_record)
_FOLDED = Statement(
    select(func.max(summaries.c.until_position).label("until")).where(
        summaries.c.session_id == ONE_ID, summaries.c.until_position <= UNTIL
    ),
    lambda record: record["until"],
)
_KEY = Statement(
    select(fork_keys).where(
        fork_keys.c.member_id == CALLER, fork_keys.c.key == bindparam("key", type_=Text)
    ),
    as_row(ForkKey),
)


@dataclass(frozen=True, slots=True)
class Forking:
    session_id: str
    at_message_id: str | None = None
    aside: Exchange | None = None
    idempotency_key: str | None = None

    def digest(self) -> str:
        return hashlib.sha256(msgspec.json.encode(self)).hexdigest()


async def fork_session(ctx: Context, caller: Caller, asked: Forking) -> Session:
    key, member_id = asked.idempotency_key, caller.person().id
    check_length("idempotencyKey", key, 256)
    if asked.aside:
        check_exchange("aside.", asked.aside)
    try:
        while True:
            if (await session_to_branch(ctx, caller, asked.session_id)).kind != SessionKind.CHAT:
                raise Refusal(Code.INVALID_STATE, "Only a chat can be forked, and this is a run's.")
            # The sweep, or a purge, changed a file that it points to after its snapshot.
            with suppress(asyncpg.SerializationError):
                return await whole(ctx, _fork(ctx, member_id, asked))
    except (asyncpg.UniqueViolationError, Refusal):
        # A retry is answered like the first try, even if the original has gone since.
        if not key or (used := await ctx.db.first(_KEY, caller=member_id, key=key)) is None:
            raise
    if used.digest != asked.digest():
        reason = "This `idempotencyKey` names another fork. Use a new one for each."
        raise Refusal(Code.CONFLICT, reason, field="idempotencyKey")
    return await current_session(ctx.db, used.session_id)


async def _fork(ctx: Context, member_id: str, asked: Forking) -> Session:
    async with committing(ctx) as commits:
        tx = commits.tx
        await tx.all(_ONE_SNAPSHOT)
        copy = await _new_session(tx, member_id, asked)

        def add_aside(edit: Edit) -> None:
            if asked.aside:
                _append(edit, MessageRole.USER, asked.aside.question)
                _append(edit, MessageRole.ASSISTANT, asked.aside.answer)
                give_title(edit, asked.aside.question)
            edit.session_changed = False  # nobody can be following yet

        fork = (await commits.apply(State(copy, is_new=True), add_aside)).session
        if asked.idempotency_key:
            key = ForkKey(
                member_id=member_id,
                key=asked.idempotency_key,
                workspace_id=fork.workspace_id,
                session_id=fork.id,
                digest=asked.digest(),
            )
            await tx.run(insert(fork_keys).values(key.model_dump()))
        await copy_transcript(tx, asked.session_id, fork.id, copy.next_position)
        await link_copied_files(tx, fork.id, asked.session_id)
    return fork


async def _new_session(tx: Queries, member_id: str, asked: Forking) -> Session:
    origin, at = await current_session(tx, asked.session_id), asked.at_message_id
    last = await tx.first(
        _LAST if at is None else _AT, wanted=origin.id, until=origin.next_position, at=at
    )
    if last is None and at is not None:
        raise invalid("atMessageId", "must name a message in this session's transcript")
    until = last["position"] + 1 if last and at else origin.next_position
    return Session(
        **{name: getattr(origin, name) for name in _CARRIED_OVER},
        id=new_id("ses"),
        owner_id=member_id,
        forked_from_id=origin.id,
        forked_at_message_id=last["id"] if last else None,
        title=origin.title and origin.title[:_TITLE_CHARACTERS] + _SUFFIX,
        preview=await preview_before(tx, origin.id, until),
        plan=await plan_before(tx, origin.id, until),
        next_position=until,
        folded_until=await tx.first(_FOLDED, wanted=origin.id, until=until) or 0,
        created_at=now(),
        last_activity_at=now(),
    )


def _append(edit: Edit, role: MessageRole, said: str) -> None:
    session = edit.session
    message = Message(
        id=new_id("msg"),
        workspace_id=session.workspace_id,
        session_id=session.id,
        role=role,
        author_id=session.owner_id if role == MessageRole.USER else None,
        parts=[TextPart(said)],
        from_aside=True,
        created_at=edit.now,
    )
    edit.changes.messages[message.id] = message
    edit.append(message)
