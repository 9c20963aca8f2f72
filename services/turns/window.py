"""Where a `history_window` begins. Each look-up walks an index back from the session's end."""

from typing import Any

from sqlalchemy import (
    ColumnElement,
    FromClause,
    Integer,
    Select,
    bindparam,
    func,
    select,
    union_all,
)

from models.base import ID
from models.messages import FinishReason, MessageRole, messages
from models.tools import tool_calls
from models.waits import waits

UNTIL = bindparam("until", type_=Integer)
_ROOT = bindparam("root", type_=ID)


def is_question_or_answer(rows: FromClause) -> ColumnElement[bool]:
    return ((rows.c.role == MessageRole.USER) & ~rows.c.is_post) | _is_answer(rows)


def bounds() -> tuple[ColumnElement[int], ColumnElement[int]]:
    """The first position of the oldest exchange in the window, and that of the current one."""
    last_at = _answers(UNTIL, "created_at").limit(1).scalar_subquery()
    # An exchange stays open until a step has read what its calls waited for.
    awaited = select(waits.c.call_id).where(waits.c.session_id == _ROOT)
    unread = union_all(
        awaited.where(waits.c.read_at.is_(None)), awaited.where(waits.c.read_at >= last_at)
    ).subquery()
    step = messages.alias()
    its_step = select(tool_calls.c.message_id).where(tool_calls.c.id == unread.c.call_id)
    position = select(step.c.position).where(
        step.c.id == its_step.correlate(unread).scalar_subquery(), step.c.removed_at.is_(None)
    )
    oldest = select(func.min(position.correlate(unread).scalar_subquery())).select_from(unread)
    before = func.least(oldest.scalar_subquery(), UNTIL)
    given = bindparam("whole_from", type_=Integer)
    current = select(func.coalesce(given, _after(_answers(before))).label("position")).cte()
    whole_from = select(current.c.position).scalar_subquery()
    return _after(_answers(whole_from).offset(bindparam("window", type_=Integer))), whole_from


def _is_answer(rows: FromClause) -> ColumnElement[bool]:
    is_whole = rows.c.finish_reason.is_distinct_from(FinishReason.INTERRUPTED)
    return (rows.c.role == MessageRole.ASSISTANT) & ~rows.c.has_calls & is_whole


def _answers(before: ColumnElement[int], column: str = "position") -> Select[Any]:
    """Newest first. One of the turn under way may yet be sent back, so it ends nothing."""
    rows = messages.alias()
    return (
        select(rows.c[column])
        .where(rows.c.session_id == _ROOT, rows.c.position < before, rows.c.removed_at.is_(None))
        .where(_is_answer(rows), rows.c.turn_id.is_distinct_from(bindparam("turn", type_=ID)))
        .order_by(rows.c.position.desc())
    )


def _after(answers: Select[Any]) -> ColumnElement[int]:
    return func.coalesce(answers.limit(1).scalar_subquery() + 1, 0)
