"""A session's event log, and the plain events that subscribers follow."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any, Literal

from sqlalchemy import Integer, Text

from models.base import DOCUMENT, ID, INSTANT, Row, column, table_of
from models.messages import Message
from models.parts import Channel
from models.sessions import Session
from models.tools import ToolCall
from models.turns import Turn
from models.waits import Wait

MAX_SIGNAL_BYTES = 256 * 1024


class EventType(StrEnum):
    MESSAGE = "MESSAGE"
    REMOVAL = "REMOVAL"  # of the messages in `detail["ids"]`, with spaces between them
    TURN_STARTED = "TURN_STARTED"
    TURN_ENDED = "TURN_ENDED"
    SESSION = "SESSION"
    NOTICE = "NOTICE"
    TOOL_CALL = "TOOL_CALL"
    WAIT = "WAIT"
    PLAN = "PLAN"
    COMPACTION = "COMPACTION"
    SCHEMA_DRAFT = "SCHEMA_DRAFT"
    RUN = "RUN"  # the subject is the call that launched `detail["run"]`


class Event(Row):
    """Refers to its subject and does not copy it, so a replay shows the subject as it is now."""

    session_id: str = column(ID, primary_key=True)
    seq: int = column(Integer, primary_key=True)
    type: EventType = column(Text)
    subject_id: str | None = column(ID, None)
    detail: dict[str, str] | None = column(DOCUMENT, None)
    emitted_at: datetime = column(INSTANT)


events = table_of(Event, "events")


@dataclass(slots=True)
class Changes:
    """Consecutive events with their subjects: one commit, or one page of a replay."""

    session: Session
    events: list[Event] = field(default_factory=list)
    messages: dict[str, Message] = field(default_factory=dict)
    turns: dict[str, Turn] = field(default_factory=dict)
    calls: dict[str, ToolCall] = field(default_factory=dict)  # those of the waits too
    waits: dict[str, Wait] = field(default_factory=dict)
    removed_ids: set[str] = field(default_factory=set)  # of the calls' messages, in a replay
    size: int = 0  # roughly, in bytes
    signal: Literal["changes"] = "changes"

    def for_other_processes(self) -> "Changes":
        """Redis drops a listener that it has much to send to, so large ones go by Postgres."""
        return self if self.size < MAX_SIGNAL_BYTES else Changes(self.session, turns=self.turns)


# `view` lets an upper layer present an event once for all its subscribers.


@dataclass(slots=True)
class Stored:
    event: Event
    changes: Changes
    view: Any = None


@dataclass(slots=True)
class Delta:
    session_id: str
    seq: int
    emitted_at: datetime
    message_id: str
    channel: Channel
    text: str
    reset: bool
    view: Any = None


@dataclass(slots=True)
class UpToDate:
    session: Session
    view: Any = None


LiveEvent = Stored | Delta | UpToDate


def stored_after(changes: Changes, seq: int) -> list[LiveEvent]:
    return [Stored(event, changes) for event in changes.events if event.seq > seq]
