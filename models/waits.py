"""What a call waits for from a person, their browser or a sub-agent. Waiting holds no process."""

from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import Index, Text, text

from models.base import DOCUMENT, ID, INSTANT, Row, column, table_of


class WaitKind(StrEnum):
    APPROVAL = "APPROVAL"
    QUESTIONS = "QUESTIONS"
    SETUP = "SETUP"
    BROWSER = "BROWSER"
    REPORT = "REPORT"
    LATER_REPORT = "LATER_REPORT"  # which neither parks the session nor wakes it


ASKED_IN_PASSING = frozenset({WaitKind.QUESTIONS, WaitKind.SETUP})  # the session stays idle


class WaitState(StrEnum):
    OPEN = "OPEN"
    APPROVED = "APPROVED"
    REJECTED = "REJECTED"
    ANSWERED = "ANSWERED"
    FAILED = "FAILED"
    EXPIRED = "EXPIRED"
    CLOSED = "CLOSED"


class Wait(Row):
    """Once settled it is an input, like a queued message, until a turn has read it."""

    id: str = column(ID, primary_key=True)
    workspace_id: str = column(ID)
    session_id: str = column(ID)
    turn_id: str = column(ID)
    message_id: str = column(ID)
    call_id: str = column(ID)
    seq: int = 0
    kind: WaitKind = column(Text)
    decider_id: str | None = column(ID, None)
    client_id: str | None = column(Text, None)  # the browser that must answer
    child_id: str | None = column(ID, None)  # the sub-agent that must report
    briefed: bool = False  # whether that sub-agent has been given the call's words
    parent_id: str | None = column(ID, None)  # where people see it, if its session is a sub-agent's
    model: str | None = column(Text, None)  # the turn's choice, which the next one keeps
    link_id: str | None = column(ID, None)  # the turn's, which the next one keeps too
    input_schema: dict[str, Any] | None = column(DOCUMENT, None)  # for edited arguments
    preview: Any = column(DOCUMENT, None, nullable=True)  # what its card shows, if not arguments
    state: WaitState = column(Text, WaitState.OPEN)
    response: Any = column(DOCUMENT, None, nullable=True)  # arguments, a reason, or a result
    created_at: datetime = column(INSTANT)
    expires_at: datetime | None = column(INSTANT, None)
    settled_at: datetime | None = column(INSTANT, None)
    read_at: datetime | None = column(INSTANT, None)


waits = table_of(
    Wait,
    "waits",
    Index("waits_by_session", "session_id", "read_at"),
    Index(
        "waits_by_parent", "parent_id", "read_at", postgresql_where=text("parent_id IS NOT NULL")
    ),
    Index("waits_by_deadline", "expires_at", postgresql_where=text("settled_at IS NULL")),
)
