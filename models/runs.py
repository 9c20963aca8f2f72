"""Runs: unattended work of a routine or an agent. Underneath, each is turns of a session."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import Index, Text, text

from models.agents import DefinitionKind
from models.base import DOCUMENT, ID, INSTANT, Row, column, now, table_of
from models.tokens import Usage
from models.triggers import TriggerType
from models.turns import Failure


class RunStatus(StrEnum):
    QUEUED = "QUEUED"
    RUNNING = "RUNNING"
    WAITING = "WAITING"
    COMPLETED = "COMPLETED"
    FAILED = "FAILED"
    CANCELLED = "CANCELLED"
    SKIPPED = "SKIPPED"


class RunSource(StrEnum):
    MANUAL = "MANUAL"
    SCHEDULE = "SCHEDULE"
    TRIGGER = "TRIGGER"
    AGENT = "AGENT"


@dataclass(frozen=True, slots=True)
class Cause:
    """A run, as what led to another."""

    run_id: str
    definition_id: str | None  # None if the run only may have led to it
    depth: int

    @staticmethod
    def of(run: "Run | None") -> "Cause | None":
        return Cause(run.id, run.definition_id, run.depth) if run else None


class Run(Row):
    """While queued, it changes under its definition's lock. After that, with its session."""

    id: str = column(ID, primary_key=True)
    workspace_id: str = column(ID)
    definition_id: str = column(ID)
    definition_kind: DefinitionKind = column(Text)
    version: int
    source: RunSource = column(Text)
    trigger_id: str | None = column(ID, None)
    trigger_type: TriggerType | None = column(Text, None)
    acts_for_id: str | None = column(ID, None)
    # It means only that its content is its person's alone, whatever the definition's visibility.
    # So it is also set on a run that something private fired, or that such a run started.
    for_audience: bool = False
    cause_run_id: str | None = column(ID, None)
    depth: int = 0  # how many runs led to it
    dedupe_key: str | None = column(Text, None)
    continuation: str | None = column(Text, None)  # its key among its trigger's continuations
    link_id: str | None = column(ID, None)  # the thread that waits for its answer
    input: Any = column(DOCUMENT, None, nullable=True)

    status: RunStatus = column(Text, RunStatus.QUEUED)
    session_id: str | None = column(ID, None)
    output: Any = column(DOCUMENT, None, nullable=True)
    error: Failure | None = column(DOCUMENT, None)
    model: str | None = column(Text, None)  # the last one to answer
    usage: Usage = column(DOCUMENT, Usage)
    steps: int = 0
    corrections: int = 0  # answers sent back for not fitting the output schema
    critiques: int = 0  # and by the critic
    created_at: datetime = column(INSTANT)
    started_at: datetime | None = column(INSTANT, None)
    ended_at: datetime | None = column(INSTANT, None)
    updated_at: datetime = column(INSTANT, now)  # a trigger sets it, by the database's clock


runs = table_of(
    Run,
    "runs",
    Index("runs_by_definition", "definition_id", "created_at", "id"),
    Index("runs_by_kind", "workspace_id", "definition_kind", "created_at", "id"),
    Index("runs_by_status", "workspace_id", "definition_kind", "status", "created_at", "id"),
    Index("runs_by_change", "workspace_id", "updated_at"),
    Index("runs_open", "definition_id", "status", "id", postgresql_where=text("ended_at IS NULL")),
    Index(
        "runs_once",
        "definition_id",
        "dedupe_key",
        unique=True,
        postgresql_where=text("dedupe_key IS NOT NULL"),
    ),
)
