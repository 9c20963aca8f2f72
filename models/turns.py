"""Turns, the processes that run them, and what their calls used."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from sqlalchemy import BigInteger, Index, Text, text

from models.base import DOCUMENT, ID, INSTANT, Row, column, table_of
from models.tokens import Usage


class TurnOutcome(StrEnum):
    COMPLETED = "COMPLETED"
    PARKED = "PARKED"
    FAILED = "FAILED"
    CANCELLED = "CANCELLED"


@dataclass(frozen=True, slots=True)
class Failure:
    code: str
    message: str
    retryable: bool


class Turn(Row):
    id: str = column(ID, primary_key=True)
    workspace_id: str = column(ID)
    session_id: str = column(ID, foreign_key="sessions.id")
    acts_for_id: str | None = column(ID, None)
    credential_id: str | None = column(ID, None)  # of the last message that it read
    model: str | None = column(Text, None)  # as chosen by its message or session
    link_id: str | None = column(ID, None)  # the linked thread that it answers
    first_seq: int
    worker_id: str | None = column(ID, None)
    attempt: int = 1
    lost_attempts: int = 0  # owners that died since the turn last made progress
    steps: int = 0
    spawns: int = 0
    reads_queue: bool = False  # at its next step, even if it was about to finish
    stop_requested_at: datetime | None = column(INSTANT, None)
    outcome: TurnOutcome | None = column(Text, None)
    error: Failure | None = column(DOCUMENT, None)
    usage: Usage = column(DOCUMENT, Usage)
    created_at: datetime = column(INSTANT)
    ended_at: datetime | None = column(INSTANT, None)


class Worker(Row):
    """One process's lease on all its turns, by the database's clock."""

    id: str = column(ID, primary_key=True)
    expires_at: datetime = column(INSTANT)


class Call(Row):
    """One model call. It has no foreign keys, because it outlives the session."""

    id: str = column(ID, primary_key=True)
    workspace_id: str = column(ID)
    session_id: str | None = column(ID, None)  # None for a transcription
    turn_id: str | None = column(ID, None)  # None for a side job, such as a recap
    member_id: str | None = column(ID, None)
    definition_id: str | None = column(ID, None)
    model: str = column(Text)
    input_tokens: int = column(BigInteger)
    output_tokens: int = column(BigInteger)
    cached_tokens: int = column(BigInteger)
    cache_write_tokens: int = column(BigInteger)
    reasoning_tokens: int = column(BigInteger)
    cost_usd: float | None
    estimated: bool
    duration_ms: int
    created_at: datetime = column(INSTANT)


_OPEN = text("outcome IS NULL")

turns = table_of(
    Turn,
    "turns",
    Index("turns_by_session", "session_id"),
    Index("turns_one_open", "session_id", unique=True, postgresql_where=_OPEN),
)
workers = table_of(Worker, "workers")
usage = table_of(Call, "usage")
