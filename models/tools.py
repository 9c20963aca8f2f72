"""Tool calls, host tools, and what the core tools keep."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import Index, Text, text

from models.base import DOCUMENT, ID, INSTANT, Row, column, now, table_of


class ToolRisk(StrEnum):
    READ = "READ"
    WRITE = "WRITE"
    DESTRUCTIVE = "DESTRUCTIVE"


class ApprovalMode(StrEnum):
    ASK = "ASK"
    AUTO = "AUTO"


class ToolCallState(StrEnum):
    PENDING = "PENDING"
    RUNNING = "RUNNING"
    SUCCEEDED = "SUCCEEDED"
    FAILED = "FAILED"
    REJECTED = "REJECTED"
    CANCELLED = "CANCELLED"
    UNKNOWN = "UNKNOWN"


class PlanStatus(StrEnum):
    PENDING = "PENDING"
    IN_PROGRESS = "IN_PROGRESS"
    DONE = "DONE"


@dataclass(frozen=True, slots=True)
class PlanItem:
    text: str
    status: PlanStatus


@dataclass(frozen=True, slots=True)
class BrowserTool:
    """Declared with a message, and run by the client that sent it."""

    name: str
    description: str
    input_schema: dict[str, Any]
    client_id: str
    member_id: str | None = None  # whose client it is


class ToolCall(Row):
    id: str = column(ID, primary_key=True)
    workspace_id: str = column(ID)
    session_id: str = column(ID)
    turn_id: str = column(ID)
    message_id: str = column(ID)
    definition_id: str | None = column(ID, None)  # which says whether its details are hidden
    seq: int = 0
    name: str = column(Text)
    arguments: Any = column(DOCUMENT, None, nullable=True)  # None if they were not valid JSON
    edited: bool = False  # by whoever approved it
    risk: ToolRisk | None = column(Text, None)
    state: ToolCallState = column(Text, ToolCallState.PENDING)
    result: Any = column(DOCUMENT, None, nullable=True)
    result_position: int | None = None  # the transcript's length when the result came
    started_at: datetime | None = column(INSTANT, None)
    ended_at: datetime | None = column(INSTANT, None)


class HostTool(Row):
    id: str = column(ID, primary_key=True)
    workspace_id: str = column(ID, foreign_key="workspaces.id")
    name: str = column(Text)
    description: str = column(Text)
    input_schema: dict[str, Any] = column(DOCUMENT)
    risk: ToolRisk = column(Text)
    url: str = column(Text)
    timeout_seconds: int
    secret_version: int = 1  # its signing secret is derived from this, and not stored
    created_at: datetime = column(INSTANT, now)


class Artifact(Row):
    """One revision. A session's revisions of one document share its `name`."""

    id: str = column(ID, primary_key=True)
    workspace_id: str = column(ID)
    session_id: str = column(ID)
    name: str = column(Text)
    title: str = column(Text)
    content: str = column(Text)
    created_at: datetime = column(INSTANT)


tool_calls = table_of(
    ToolCall,
    "tool_calls",
    Index("tool_calls_by_message", "session_id", "message_id"),
    Index("tool_calls_open", "session_id", postgresql_where=text("ended_at IS NULL")),
)
host_tools = table_of(
    HostTool, "host_tools", Index("host_tools_name", "workspace_id", "name", unique=True)
)
artifacts = table_of(Artifact, "artifacts", Index("artifacts_by_session", "session_id", "id"))
