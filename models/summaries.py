"""What a model reads in place of a session's earlier messages, and what each step read."""

from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import Integer, Text

from models.base import DOCUMENT, ID, INSTANT, Row, column, now, table_of
from models.messages import Situation


class CompactionOutcome(StrEnum):
    COMPACTED = "COMPACTED"
    NOTHING_TO_FOLD = "NOTHING_TO_FOLD"
    FAILED = "FAILED"


class Summary(Row):
    """It covers every message before `until_position`, so the newest one is all that is read."""

    session_id: str = column(ID, primary_key=True, foreign_key="sessions.id", ondelete="CASCADE")
    until_position: int = column(Integer, primary_key=True)
    workspace_id: str = column(ID)
    text: str = column(Text)
    model: str = column(Text)
    situation: Situation | None = column(DOCUMENT, None)  # the last one that it covers
    # Calls whose results it lacks: a message's position, and which of its calls. Not their ids,
    # which a fork changes.
    pending: list[tuple[int, int]] = column(DOCUMENT, list)
    definition_ids: list[str] = column(DOCUMENT, list)  # those whose calls it may quote
    created_at: datetime = column(INSTANT, now)


class StepInput(Row):
    """Enough to build a step's request again. The instructions are in the version."""

    session_id: str = column(ID, primary_key=True, foreign_key="sessions.id", ondelete="CASCADE")
    message_id: str = column(ID, primary_key=True)
    workspace_id: str = column(ID)
    definition_id: str | None = column(ID, None)
    version: int | None = None
    folded_until: int
    whole_from: int | None = None  # under a `history_window`, where the current exchange began
    until_position: int
    open_call_ids: list[str] = column(DOCUMENT, list)
    tools_digest: str = column(Text)  # of the next two, which are kept only when they change
    tools: list[Any] | None = column(DOCUMENT, None)
    briefing: str | None = column(Text, None)


summaries = table_of(Summary, "summaries")
step_inputs = table_of(StepInput, "step_inputs")
