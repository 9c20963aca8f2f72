"""The messages of a session."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from sqlalchemy import ColumnElement, Index, Text, case, func, literal_column, select, text
from sqlalchemy.dialects.postgresql import aggregate_order_by

from models.base import DOCUMENT, ID, INSTANT, Row, column, table_of
from models.parts import Part
from models.subjects import Pick
from models.tools import BrowserTool, ToolCall, tool_calls


class MessageRole(StrEnum):
    USER = "USER"
    ASSISTANT = "ASSISTANT"
    SYSTEM = "SYSTEM"


class FinishReason(StrEnum):
    STOP = "stop"
    LENGTH = "length"
    REFUSED = "refused"
    INTERRUPTED = "interrupted"


class Screening(StrEnum):
    PENDING = "PENDING"
    CLEAR = "CLEAR"
    SUSPICIOUS = "SUSPICIOUS"
    UNCHECKED = "UNCHECKED"


@dataclass(frozen=True, slots=True)
class Situation:
    """What held when a turn read a message. Stored, so that the model's prefix never changes."""

    date: str
    context: dict[str, str]
    purpose: str | None
    subject_id: str | None = None
    open_record_id: str | None = None


class MessageColumns(Row):
    id: str = column(ID, primary_key=True)
    workspace_id: str = column(ID)
    session_id: str = column(ID, foreign_key="sessions.id")
    turn_id: str | None = column(ID, None)
    position: int | None = None  # None while queued
    seq: int = 0
    role: MessageRole = column(Text)
    author_id: str | None = column(ID, None)
    client_message_id: str | None = column(Text, None)
    credential_id: str | None = column(ID, None)  # what it was sent with
    speaker: str | None = column(Text, None)  # the author's name then, if others took part
    link_id: str | None = column(ID, None)  # the thread that it came from; its author only acts
    is_post: bool = False  # said to people, so no turn answers it
    mention_ids: list[str] = column(DOCUMENT, list)
    screening: Screening | None = column(Text, None)
    parts: list[Part] = column(DOCUMENT)
    has_calls: bool = False
    from_aside: bool = False
    browser_tools: list[BrowserTool] = column(DOCUMENT, list)  # until a turn reads it
    model: str | None = column(Text, None)  # the one asked for, or the one that wrote it
    finish_reason: FinishReason | None = column(Text, None)
    context: dict[str, str] = column(DOCUMENT, dict)
    open_record_id: str | None = column(ID, None)
    picks: list[Pick] | None = column(DOCUMENT, None)
    situation: Situation | None = column(DOCUMENT, None)
    created_at: datetime = column(INSTANT)
    amended_at: datetime | None = column(INSTANT, None)
    removed_at: datetime | None = column(INSTANT, None)


class Message(MessageColumns):
    calls: list[ToolCall] = column(DOCUMENT, list)  # read along with it, by `CALLS`


TO_SCREEN = text("screening = 'PENDING'")

messages = table_of(
    MessageColumns,
    "messages",
    Index("messages_position", "session_id", "position", unique=True),
    Index("messages_by_turn", "turn_id", postgresql_where=text("turn_id IS NOT NULL")),
    Index("messages_to_screen", "session_id", "created_at", postgresql_where=TO_SCREEN),
    Index(
        "messages_client_id",
        "author_id",
        "client_message_id",
        unique=True,
        postgresql_where=text("client_message_id IS NOT NULL"),
    ),
)

_its_calls = select(
    func.json_agg(aggregate_order_by(tool_calls.table_valued(), tool_calls.c.id))
).where(tool_calls.c.session_id == messages.c.session_id, tool_calls.c.message_id == messages.c.id)
CALLS = func.coalesce(
    case((messages.c.has_calls, _its_calls.correlate(messages).scalar_subquery())),
    literal_column("'[]'"),
).label("calls")


def start_of_text(characters: ColumnElement[int]) -> ColumnElement[str]:
    """Of a row of `messages`, cut by Postgres so that a huge one is never sent here."""
    part = func.json_array_elements(messages.c.parts).column_valued("part")
    joined = select(func.string_agg(part.op("->>")("text"), "")).where(
        part.op("->>", return_type=Text)("type") == "text"
    )
    whole = func.coalesce(joined.correlate(messages).scalar_subquery(), "")
    return func.left(whole, characters).label("text")
