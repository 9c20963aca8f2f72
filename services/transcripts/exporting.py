"""Reads a session as it was at one moment, a little at a time, holding no connection between."""

from collections.abc import AsyncGenerator, AsyncIterator

import msgspec
from sqlalchemy import Integer, Text, bindparam, cast, func, select

from infra.database import Statement, as_record, as_row
from infra.extraction.formats import FileKind
from infra.file_store import StoreFailure
from models.messages import CALLS, Message, MessageRole, messages
from models.parts import FilePart
from models.sessions import Session
from models.tools import ToolCall, ToolCallState
from services.access import ONE_ID, Caller
from services.context import Context
from services.errors import Code, Refusal, not_found
from services.files.links import file_held_by
from services.files.reading import report
from services.session_lists import find_session
from services.tools.hiding import hiding_from
from services.transcripts.document import (
    FORMAT,
    VERSION,
    WITHHELD,
    Attachment,
    Call,
    Entry,
    Heading,
    Piece,
    Reasoning,
    raw,
)
from services.transcripts.document import Text as TextPiece
from services.turns.people import owns

MESSAGES_AT_ONCE = 200
BYTES_AT_ONCE = 1_000_000

_BETWEEN = (
    select(messages, CALLS)
    .where(messages.c.session_id == ONE_ID, messages.c.removed_at.is_(None))
    .where(messages.c.position >= bindparam("start", type_=Integer))
    .where(messages.c.position < bindparam("end", type_=Integer))
    .order_by(messages.c.position)
)
_MESSAGES = Statement(_BETWEEN, as_row(Message))
_size = func.octet_length(cast(messages.c.parts, Text)) + func.octet_length(cast(CALLS, Text))
_SIZES = Statement(_BETWEEN.with_only_columns(messages.c.position, _size.label("size")), as_record)


async def exportable(ctx: Context, caller: Caller, session_id: str) -> Session:
    caller.person()
    if not (session_id.isidentifier() and (session := await find_session(ctx, caller, session_id))):
        raise not_found("session")
    if not owns(session, caller):
        raise Refusal(Code.FORBIDDEN, "Only the session's owner can export it.")
    return session


def heading_of(session: Session) -> Heading:
    return Heading(
        FORMAT,
        VERSION,
        title=session.title,
        purpose=session.purpose,
        context=session.context,
        metadata=raw(session.client_metadata),
        has_others_words=session.has_others_words,
    )


async def entries_of(ctx: Context, caller: Caller, session: Session) -> AsyncIterator[Entry]:
    """A transcript only grows, unless it is rewritten, and then the export is given up."""
    async for start, end in _stretches(ctx, session):
        rows = await ctx.db.all(_MESSAGES, wanted=session.id, start=start, end=end)
        agent_ids = {call.definition_id for row in rows for call in row.calls if call.definition_id}
        hiding = await hiding_from(ctx, caller, list(agent_ids)) if agent_ids else {}
        await _require_unchanged(ctx, caller, session)
        for row in rows:
            if not any(part.type == "change" for part in row.parts):
                yield await _entry(ctx, session, row, hiding)
    await _require_unchanged(ctx, caller, session)


async def as_json(heading: Heading, entries: AsyncIterator[Entry]) -> AsyncGenerator[bytes, None]:
    """One message to a line."""
    yield msgspec.json.encode(heading)[:-1] + b',"messages":['
    separator = b"\n"
    async for entry in entries:
        yield separator + msgspec.json.encode(entry)
        separator = b",\n"
    yield b"\n]}\n"


async def _require_unchanged(ctx: Context, caller: Caller, session: Session) -> None:
    if (await exportable(ctx, caller, session.id)).rewrites != session.rewrites:
        raise Refusal(Code.CONFLICT, "A message was edited meanwhile. Export the session again.")


async def _stretches(ctx: Context, session: Session) -> AsyncIterator[tuple[int, int]]:
    """Ranges of positions, each small in messages and in bytes."""
    for start in range(0, session.next_position, MESSAGES_AT_ONCE):
        done, end, size = start, min(start + MESSAGES_AT_ONCE, session.next_position), 0
        for row in await ctx.db.all(_SIZES, wanted=session.id, start=start, end=end):
            if size > BYTES_AT_ONCE:
                yield done, row["position"]
                done, size = row["position"], 0
            size += row["size"]
        yield done, end


async def _entry(ctx: Context, session: Session, row: Message, hiding: dict[str, bool]) -> Entry:
    calls = {call.id: call for call in row.calls}
    pieces: list[Piece] = []
    for part in row.parts:
        if part.type == "tool_call":
            call = calls[part.call_id]
            pieces.append(_call(session, call, hidden=call.definition_id in hiding))
        elif part.type == "file":
            pieces.append(await _attachment(ctx, session, part))
        elif part.type != "change" and part.text:
            pieces.append((TextPiece if part.type == "text" else Reasoning)(part.text))
    is_owners = row.author_id is not None and row.author_id == session.owner_id
    return Entry(
        role=row.role,
        created_at=row.created_at,
        speaker=row.speaker,
        by_other=row.role == MessageRole.USER and not is_owners,
        is_post=row.is_post,
        from_aside=row.from_aside,
        context=row.context,
        parts=pieces,
    )


def _call(session: Session, call: ToolCall, *, hidden: bool) -> Call:
    is_later = call.seq > session.seq  # it went on after the export began
    state = ToolCallState.PENDING if is_later else call.state
    if hidden or call.result == WITHHELD:
        return Call(call.name, state, details_hidden=True)
    result = raw(None if is_later else call.result)
    return Call(call.name, state, raw(call.arguments), result, call.edited)


async def _attachment(ctx: Context, session: Session, part: FilePart) -> Attachment:
    attachment = Attachment(part.name, part.media_type, part.size)
    if file := await file_held_by(ctx.db, session, part.file_id):
        attachment.note = file.note
        if file.kind != FileKind.PICTURE and file.reading_size:
            try:
                text = await ctx.files.read(file.reading_key, 0, file.reading_size)
                attachment.text = text.decode()
            except StoreFailure as failure:
                attachment.note = f"Its text {report(file, failure)}."
    return attachment
