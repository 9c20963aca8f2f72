"""What starts runs by itself: triggers, and a definition's one schedule."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import Index, Text, text

from models.agents import RunFor
from models.base import DOCUMENT, ID, INSTANT, Row, column, now, table_of


class TriggerType(StrEnum):
    WEBHOOK = "WEBHOOK"
    RECORD_CREATED = "RECORD_CREATED"
    RECORD_UPDATED = "RECORD_UPDATED"
    RECORD_DELETED = "RECORD_DELETED"
    GITHUB = "GITHUB"
    SLACK = "SLACK"


class FilterMatch(StrEnum):
    AND = "AND"
    OR = "OR"


class FilterOperator(StrEnum):
    EQUALS = "EQUALS"
    NOT_EQUALS = "NOT_EQUALS"
    IN = "IN"
    CONTAINS = "CONTAINS"
    GREATER_THAN = "GREATER_THAN"
    LESS_THAN = "LESS_THAN"
    IS_SET = "IS_SET"
    IS_NOT_SET = "IS_NOT_SET"


@dataclass(frozen=True, slots=True)
class Rule:
    attribute: str
    operator: FilterOperator
    value: Any


@dataclass(frozen=True, slots=True)
class Filter:
    match: FilterMatch
    rules: list[Rule]


@dataclass(frozen=True, slots=True)
class Schedule:
    cron: str
    timezone: str
    continue_conversation: bool | None = None  # None, in a change, keeps what was there
    allow_overlap: bool | None = None
    run_for: RunFor | None = None  # only in a change; the definition keeps it


@dataclass(frozen=True, slots=True)
class WebhookCall:
    at: datetime
    status: int
    payload: Any
    truncated: bool


class Trigger(Row):
    """Changed only under the lock of its definition's row."""

    id: str = column(ID, primary_key=True)
    workspace_id: str = column(ID)
    definition_id: str = column(ID, foreign_key="definitions.id")
    type: TriggerType | None = column(Text, None)  # None for the schedule
    author_id: str | None = column(ID, None)  # whose rights its runs use; None for a workspace key
    taken_over_at: datetime | None = column(INSTANT, None)  # when its author last changed
    enabled: bool = False
    settings: dict[str, Any] | None = column(DOCUMENT, None)  # what it watches, as its kind has it
    filter: Filter | None = column(DOCUMENT, None)
    continuation_key: str | None = column(Text, None)
    secret_version: int = 1  # its webhook address is derived from this, and not stored
    last_call: WebhookCall | None = column(DOCUMENT, None)
    schedule: Schedule | None = column(DOCUMENT, None)
    next_run_at: datetime | None = column(INSTANT, None)
    created_at: datetime = column(INSTANT, now)


class Continuation(Row):
    """The session that a trigger's runs with one key share."""

    trigger_id: str = column(ID, primary_key=True)
    key: str = column(Text, primary_key=True)
    acts_for: str = column(ID, primary_key=True)  # empty for no person
    session_id: str = column(ID)
    version: int
    run_count: int
    last_fired_at: datetime = column(INSTANT)


triggers = table_of(
    Trigger,
    "triggers",
    Index("triggers_by_definition", "definition_id"),
    Index("triggers_schedule", "definition_id", unique=True, postgresql_where=text("type IS NULL")),
    Index(
        "triggers_watching",
        "workspace_id",
        "type",
        postgresql_where=text("enabled AND settings IS NOT NULL"),
    ),
    Index("triggers_due", "next_run_at", postgresql_where=text("next_run_at IS NOT NULL")),
)
continuations = table_of(Continuation, "continuations")
