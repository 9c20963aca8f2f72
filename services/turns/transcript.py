"""Reads the part of a session's messages that a model is sent."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple

from pydantic import TypeAdapter
from pydantic_core import to_json
from sqlalchemy import (
    ColumnElement,
    Integer,
    Select,
    Text,
    bindparam,
    cast,
    exists,
    func,
    literal_column,
    select,
    true,
    union_all,
)
from sqlalchemy.dialects.postgresql import aggregate_order_by

from infra.database import Record
from models.base import ID
from models.files import file_links
from models.messages import CALLS, Message, MessageRole, Situation, messages
from models.parts import Part, TextPart, text_of
from models.sessions import Session
from models.subjects import Pick
from models.summaries import Summary, summaries
from models.tools import ToolCall
from services.access import ONE_ID
from services.turns.window import UNTIL, bounds, is_question_or_answer

END = 2**31 - 1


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
    picks: list[Pick] | None = None

    def place_of(self, call: ToolCall) -> tuple[int, int]:
        """How a summary names one of its calls."""
        ids = [part.call_id for part in self.parts if part.type == "tool_call"]
        return self.position, ids.index(call.id)


@dataclass(frozen=True, slots=True)
class History:
    said: list[Said]  # any that the summary covers are here only for its pending calls
    summary: Summary | None = None
    whole_from: int | None = None


class Shape(NamedTuple):
    """Each has a statement of its own, so that a plain chat pays for none of this."""

    inherits: bool
    folded: bool
    windowed: bool


_SAID = [field.name for field in fields(Said)]
_TRANSCRIPT = TypeAdapter(list[Said])
_row = messages.c
_ZERO = literal_column("0", Integer)


def as_columns(shape: Shape) -> list[ColumnElement[Any]]:
    """So that a step reads them in the same statement as its rights. They take `parameters`."""
    columns: list[ColumnElement[Any]] = []
    first: ColumnElement[int] = _ZERO
    whole_from: ColumnElement[int] = _ZERO
    stored = select(*(_row[name] for name in _SAID if name != CALLS.name), CALLS).where(
        _row.position < UNTIL, _row.removed_at.is_(None)
    )
    sources = [_row.session_id == ONE_ID]
    if shape.inherits:
        is_parents = _row.session_id == bindparam("parent", type_=ID)
        sources.append(is_parents & (_row.position < bindparam("inherits_until", type_=Integer)))
    recent, waiting = stored, []
    if shape.windowed:
        first, whole_from = bounds()
        recent = recent.where((_row.position >= whole_from) | is_question_or_answer(messages))
        columns.append(whole_from.label("whole_from"))
    if shape.folded:
        summary = _newest_summary(first).cte("summary")
        first = func.coalesce(select(summary.c.until_position).scalar_subquery(), first)
        pending = select(summary.c.pending).scalar_subquery()
        waiting = [_each_of(pending, stored.where(s, _row.position >= whole_from)) for s in sources]
        as_json = select(func.to_json(summary.table_valued()))
        columns.append(as_json.scalar_subquery().label("summary"))
        has_files = exists().where(file_links.c.session_id == bindparam("root", type_=ID))
        columns.append(has_files.label("folded_with_files"))
    said = union_all(
        *waiting, *(recent.where(s, _row.position >= first) for s in sources)
    ).subquery()
    in_order: Any = func.json_agg(aggregate_order_by(said.table_valued(), said.c.position))
    return [*columns, select(cast(in_order, Text)).scalar_subquery().label("transcript")]


def _each_of(pending: ColumnElement[Any], among: Select[Any]) -> Select[Any]:
    """One look-up for each message. Given a list, Postgres would filter the whole session."""
    call = func.json_array_elements(pending).column_valued()
    wanted = select(cast(call.op("->>")(_ZERO), Integer).label("position")).distinct().subquery()
    found = among.where(_row.position == wanted.c.position).limit(1).correlate(wanted).lateral()
    return select(found).join_from(wanted, found, true())


def _newest_summary(after: ColumnElement[int]) -> Select[Any]:
    until = summaries.c.until_position
    in_reach = (until > after) & (until <= bindparam("folded_until", type_=Integer))
    found = select(summaries).where(summaries.c.session_id == ONE_ID, in_reach)
    return found.order_by(until.desc()).limit(1)


def shape_of(session: Session, window: int | None) -> Shape:
    """A sub-agent reads all its own messages. A forked one keeps its parent's window."""
    inherits = session.inherits_until is not None
    windowed = window is not None and (inherits or session.parent_id is None)
    return Shape(inherits, session.folded_until > 0, windowed)


def parameters(session: Session, turn_id: str, window: int | None, until: int) -> dict[str, Any]:
    return {
        "wanted": session.id,
        "parent": session.parent_id,
        "inherits_until": session.inherits_until,
        "folded_until": session.folded_until,
        "until": until,
        "root": session.parent_id or session.id,
        "turn": turn_id,
        "window": window,
        "whole_from": session.inherits_whole_from,
    }


def extended(record: Record, added: Sequence[Message]) -> Record:
    """As if these, which follow its last message, had been stored already."""
    new = to_json([{name: getattr(each, name) for name in _SAID} for each in added]).decode()
    stored = record["transcript"]
    return {**record, "transcript": f"{stored[:-1]},{new[1:]}" if stored else new}


def read_history(session: Session, record: Record) -> History:
    """A forked sub-agent is not told the results that its parent got after the fork."""
    transcript = _TRANSCRIPT.validate_json(record["transcript"] or "[]")
    if (fork := session.inherits_until) is not None:
        for call in (call for said in transcript if said.position < fork for call in said.calls):
            if (call.result_position or 0) > fork:
                call.result_position = None
    if whole_from := record.get("whole_from"):
        transcript = [_bare(said) if said.position < whole_from else said for said in transcript]
    if summary := record.get("summary") and Summary(**record["summary"]):
        for said in transcript:
            if said.position < summary.until_position:
                said.calls[:] = [c for c in said.calls if said.place_of(c) in summary.pending]
    return History(transcript, summary, whole_from)


def _bare(said: Said) -> Said:
    """Without reasoning, whose signature may be bound to the steps that are left out."""
    if said.role != MessageRole.ASSISTANT:
        return said
    return replace(said, parts=[TextPart(text_of(said.parts))], model=None)
