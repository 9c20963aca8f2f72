"""Reads the part of a session's messages that a model is sent."""

from dataclasses import dataclass
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import ColumnElement, Integer, Text, bindparam, cast, func, select, union_all
from sqlalchemy.dialects.postgresql import aggregate_order_by

from models.base import ID
from models.messages import CALLS, MessageRole, Situation, messages
from models.parts import Part
from models.sessions import Session
from models.tools import ToolCall
from services.access import ONE_ID


@dataclass(frozen=True, slots=True)
class Said:
    """The little of a message that a model is sent."""

    position: int
    role: MessageRole
    parts: list[Part]
    model: str | None
    situation: Situation | None
    speaker: str | None
    is_post: bool
    calls: list[ToolCall]


_TRANSCRIPT = TypeAdapter(list[Said])


def as_column(inherits: bool) -> ColumnElement[str]:
    """So that a step reads it in the same statement as its rights. It takes `parameters`."""
    columns = messages.c["position", "role", "parts", "model", "situation", "speaker", "is_post"]
    kept = select(*columns, CALLS).where(
        messages.c.position.is_not(None), messages.c.removed_at.is_(None)
    )
    own = kept.where(messages.c.session_id == ONE_ID)
    inherited = kept.where(
        messages.c.session_id == bindparam("parent", type_=ID),
        messages.c.position < bindparam("inherits_until", type_=Integer),
    )
    said = (union_all(inherited, own) if inherits else own).subquery()
    in_order: Any = func.json_agg(aggregate_order_by(said.table_valued(), said.c.position))
    return select(cast(in_order, Text)).scalar_subquery().label("transcript")


def parameters(session: Session) -> dict[str, Any]:
    return {
        "wanted": session.id,
        "parent": session.parent_id,
        "inherits_until": session.inherits_until,
    }


def read_transcript(session: Session, column: str) -> list[Said]:
    """A forked sub-agent is not told the results that its parent got after the fork."""
    transcript = _TRANSCRIPT.validate_json(column)
    if (fork := session.inherits_until) is not None:
        for call in (call for said in transcript if said.position < fork for call in said.calls):
            if (call.result_position or 0) > fork:
                call.result_position = None
    return transcript
