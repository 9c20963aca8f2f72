"""Copies the start of a session into a fork, inside Postgres, so that its size costs us nothing."""

from typing import Any

from sqlalchemy import (
    JSON,
    ColumnElement,
    Table,
    Text,
    bindparam,
    case,
    cast,
    false,
    func,
    insert,
    literal,
    literal_column,
    null,
    select,
)
from sqlalchemy.dialects.postgresql import aggregate_order_by

from infra.database import Queries, Record, Statement, as_record
from models.base import DOCUMENT, ID
from models.messages import messages
from models.summaries import summaries
from models.tools import ToolCallState, artifacts, tool_calls
from models.turns import TurnOutcome, turns
from services.access import ONE_ID
from services.cuts import KEPT, KEPT_CALLS, UNTIL, has_kept_message
from services.tools.built_in import PUBLISH_ARTIFACT, SPAWN_AGENT

UNFINISHED = (
    "The conversation was forked before this call ended. It does not run here, "
    "though it may have run in the original."
)

_FORK = bindparam("fork", type_=ID)
_NONE: ColumnElement[Any] = literal_column("'[]'::json")


def _renamed(old: ColumnElement[Any]) -> ColumnElement[str]:
    """It follows from the old id, so references need no lookup, and keeps its time, so order."""
    return func.left(old, -10).op("||")(func.left(func.md5(_FORK.op("||")(old)), 10))


def _copy(table: Table, *which: ColumnElement[bool], **changed: Any) -> Statement[Record]:
    """Every column that is not named is copied as it is."""
    changed |= {"session_id": _FORK} | ({"id": _renamed(table.c.id)} if "id" in table.c else {})
    columns = [column for column in table.c if column.computed is None]
    values = [changed.get(column.name, column) for column in columns]
    rows = select(*values).where(table.c.session_id == ONE_ID, *which)
    return Statement(insert(table).from_select(columns, rows, include_defaults=False), as_record)


def _with_new_id(document: ColumnElement[Any], key: str) -> ColumnElement[Any]:
    """As text, since jsonb would reorder keys. Inside a string, the quotes would be escaped."""
    old = document.op("->>", return_type=Text)(key)
    quoted = (func.concat('"', each, '"') for each in (old, _renamed(old)))
    return cast(func.replace(cast(document, Text), *quoted), JSON)


_part = func.json_array_elements(messages.c.parts).table_valued("value", with_ordinality="place")
_part = _part.render_derived()
_parts = select(
    func.json_agg(aggregate_order_by(_with_new_id(_part.c.value, "call_id"), _part.c.place))
)
_MESSAGES = _copy(
    messages,
    KEPT,
    turn_id=_renamed(messages.c.turn_id),
    seq=literal(0),
    client_message_id=null(),
    mention_ids=_NONE,
    parts=case(
        (messages.c.has_calls, _parts.correlate(messages).scalar_subquery()),
        else_=messages.c.parts,
    ),
)
_TURNS = _copy(
    turns,
    has_kept_message(messages.c.turn_id == turns.c.id),
    first_seq=literal(0),
    worker_id=null(),
    reads_queue=false(),
    outcome=func.coalesce(turns.c.outcome, TurnOutcome.CANCELLED.value),
    usage=literal_column("'{}'::json"),
    ended_at=func.coalesce(turns.c.ended_at, func.now()),
)

_call = tool_calls.c
_is_open = _call.ended_at.is_(None)
_publishes = (_call.name == PUBLISH_ARTIFACT.name) & (_call.state == ToolCallState.SUCCEEDED)
_CALLS = _copy(
    tool_calls,
    KEPT_CALLS,
    turn_id=_renamed(_call.turn_id),
    message_id=_renamed(_call.message_id),
    seq=literal(0),
    state=case((_is_open, ToolCallState.CANCELLED.value), else_=_call.state),
    result=case(
        (_is_open, literal(UNFINISHED, DOCUMENT)),
        (_publishes, _with_new_id(_call.result, "artifactId")),
        else_=_call.result,
    ),
    result_position=func.least(_call.result_position, UNTIL),  # which ignores a null
    # A spawn that has started names its sub-agent, and that stays with the original.
    started_at=case((_call.name != SPAWN_AGENT.name, _call.started_at)),
    ended_at=func.coalesce(_call.ended_at, func.now()),
)
_published = select(_call.result.op("->>", return_type=Text)("artifactId"))
_ARTIFACTS = _copy(artifacts, artifacts.c.id.in_(_published.where(_publishes, KEPT_CALLS)))
_SUMMARIES = _copy(summaries, summaries.c.until_position <= UNTIL)


async def copy_transcript(tx: Queries, session_id: str, fork_id: str, until: int) -> None:
    """The messages before `until`, with their turns, calls, artifacts and summaries."""
    for statement in (_MESSAGES, _TURNS, _CALLS, _ARTIFACTS, _SUMMARIES):
        await tx.all(statement, wanted=session_id, fork=fork_id, until=until)
