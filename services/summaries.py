"""Compacting a session on request, and reading its summary and its steps' inputs."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import bindparam, select, true

from infra.database import Statement, as_row
from models.base import ID
from models.sessions import Session, sessions
from models.summaries import StepInput, Summary, step_inputs, summaries
from models.tools import tool_calls
from services.access import ANY_ID, ONE_ID, Caller, visible_sessions
from services.context import Context
from services.errors import Code, Refusal
from services.messages import messages_by_id, turns_by_id
from services.permissions import Permission
from services.rights import rights_by_id
from services.session_lists import find_session
from services.tools.built_in import LOAD_TOOLS
from services.tools.descriptors import ROUTINE_TOOL_PREFIX, Group
from services.tools.hiding import hiding_from
from services.turns.commit import commit
from services.turns.compaction import ask_for_compaction
from services.turns.edit import Edit
from services.turns.people import owns, require_owner, require_writable
from services.usage.budgets import require_room

_newest = (
    select(summaries)
    .where(summaries.c.session_id == sessions.c.id)
    .order_by(summaries.c.until_position.desc())
    .limit(1)
    .lateral()
)
_NEWEST = Statement(
    visible_sessions()
    .where(sessions.c.id == ANY_ID)
    .join(_newest, true())
    .with_only_columns(_newest),
    as_row(Summary),
)
_other = step_inputs.alias()
_KEPT_ONCE = ("tools", "briefing")
_same = select(_other).where(
    _other.c.session_id == ONE_ID,
    _other.c.tools_digest == step_inputs.c.tools_digest,
    _other.c.tools.is_not(None),
)
_STEP = Statement(
    select(
        *(column for column in step_inputs.c if column.name not in _KEPT_ONCE),
        *(
            _same.with_only_columns(_other.c[name]).limit(1).scalar_subquery().label(name)
            for name in _KEPT_ONCE
        ),
    ).where(
        step_inputs.c.session_id == ONE_ID,
        step_inputs.c.message_id == bindparam("message", type_=ID),
    ),
    as_row(StepInput),
)
_CALLERS = Statement(
    select(tool_calls.c.definition_id)
    .where(tool_calls.c.session_id == ANY_ID, tool_calls.c.definition_id.is_not(None))
    .distinct(),
    lambda record: str(record["definition_id"]),
)


@dataclass(frozen=True, slots=True)
class SentRequest:
    model: str
    format: str
    body: Any


async def compact_session(ctx: Context, caller: Caller, session_id: str) -> Session:
    member = caller.chatting()
    await require_room(ctx, caller)

    def ask(edit: Edit) -> None:
        require_owner(edit.session, caller)
        require_writable(edit.session)
        ask_for_compaction(edit, member.id)

    return (await commit(ctx, caller, session_id, ask)).session


async def newest_summaries(ctx: Context, caller: Caller, session_ids: list[str]) -> list[Summary]:
    return await ctx.db.all(_NEWEST, ids=session_ids, **caller.scope)


async def model_input(ctx: Context, caller: Caller, message_id: str) -> SentRequest | None:
    message = next(iter(await messages_by_id(ctx, caller, [message_id])), None)
    session = await find_session(ctx, caller, message.session_id) if message else None
    if message is None or session is None or message.removed_at:
        return None
    if not owns(session, caller):
        raise Refusal(Code.FORBIDDEN, "Only the session's owner can read a model's input.")
    step = await ctx.db.first(_STEP, wanted=session.id, message=message.id)
    if step is None or message.model is None:
        return None
    await _require_no_secrets(ctx, caller, session, step, message.turn_id or "")
    return SentRequest(message.model, *await ctx.requests.rebuild(session, step, message.model))


async def _require_no_secrets(
    ctx: Context, caller: Caller, session: Session, step: StepInput, turn_id: str
) -> None:
    """An input shows instructions, tools and every result, also those of an earlier agent."""
    if step.definition_id is None:
        caller.require(Permission.CREATE_DEFINITIONS)
    elif not any(each.edits for each in await rights_by_id(ctx, caller, [step.definition_id])):
        raise Refusal(Code.FORBIDDEN, "Only those who can edit the agent can read its input.")
    agent_ids = await ctx.db.all(_CALLERS, ids=[session.id, session.parent_id])
    if step.folded_until:  # a summary may quote the arguments that launched a run
        for summary in await newest_summaries(ctx, caller, [session.id]):
            agent_ids += summary.definition_ids
    if await hiding_from(ctx, caller, agent_ids):
        raise Refusal(Code.FORBIDDEN, "The session has tool calls whose details are hidden.")
    if step.briefing or any(map(_is_personal, step.tools or ())):
        turns = await turns_by_id(ctx, caller, [turn_id])
        if any(turn.acts_for_id not in (None, caller.member_id) for turn in turns):
            message = "It may show another person's routines, connectors or memory pages."
            raise Refusal(Code.FORBIDDEN, message)


def _is_personal(tool: dict[str, Any]) -> bool:
    """A server that has been loaded is named in the briefing."""
    if tool["name"] == LOAD_TOOLS:
        return f"`{Group.MCP}:" in tool["description"]
    return bool(tool["name"].startswith(ROUTINE_TOOL_PREFIX))
