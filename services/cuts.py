"""What a session's plan and preview were at a place in its transcript, for edits and forks."""

from sqlalchemy import ColumnElement, Integer, Text, bindparam, cast, func, literal, select, true

from infra.database import Queries, Statement, as_row
from models.messages import Message, messages, start_of_text
from models.parts import gist_of
from models.tools import PlanItem, PlanStatus, ToolCallState, tool_calls
from services.access import ONE_ID
from services.tools.built_in import UPDATE_PLAN
from services.turns.edit import PREVIEW_CHARACTERS, first_words

UNTIL = bindparam("until", type_=Integer)
KEPT = messages.c.removed_at.is_(None) & (messages.c.position < UNTIL)


def has_kept_message(which: ColumnElement[bool]) -> ColumnElement[bool]:
    """Not a join or EXISTS, which without statistics Postgres may run once for every pair."""
    return select(true()).where(which, KEPT).limit(1).correlate_except(messages).scalar_subquery()


KEPT_CALLS = (tool_calls.c.session_id == ONE_ID) & has_kept_message(
    messages.c.id == tool_calls.c.message_id
)
_PLAN = Statement(
    select(tool_calls.c.arguments)
    .where(
        tool_calls.c.name == UPDATE_PLAN.name,
        tool_calls.c.state == ToolCallState.SUCCEEDED,
        KEPT_CALLS,
    )
    .order_by(tool_calls.c.ended_at.desc(), tool_calls.c.id.desc())
    .limit(1),
    lambda record: record["arguments"]["items"],
)
_has_words = start_of_text(literal(10_000)).op("~")(r"\S")
_has_files = func.strpos(cast(messages.c.parts, Text), '"file_id":') > 0
_LAST_SAID = Statement(
    select(messages)
    .where(messages.c.session_id == ONE_ID, KEPT, _has_words | _has_files)
    .order_by(messages.c.position.desc())
    .limit(1),
    as_row(Message),
)


async def plan_before(tx: Queries, session_id: str, until: int) -> list[PlanItem]:
    items = await tx.first(_PLAN, wanted=session_id, until=until) or ()
    return [PlanItem(item["text"], PlanStatus(item["status"])) for item in items]


async def preview_before(tx: Queries, session_id: str, until: int) -> str | None:
    last = await tx.first(_LAST_SAID, wanted=session_id, until=until)
    return preview_of(last) if last else None


def preview_of(message: Message) -> str:
    return first_words(gist_of(message.parts), PREVIEW_CHARACTERS)
