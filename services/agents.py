"""Agents: the definitions that people chat with."""

import hashlib
from collections.abc import Mapping
from typing import Any

from sqlalchemy import update

from infra.database import Record, Statement
from models.agents import (
    AgentStatus,
    Appearance,
    Color,
    Config,
    Definition,
    DefinitionKind,
    Expression,
    Shape,
    Visibility,
    definitions,
)
from models.people import workspaces
from models.sessions import sessions
from services import definition_lists, definition_locks
from services import definitions as shared
from services.access import ANY_ID, Caller, known_to_caller, visible_sessions
from services.context import Context
from services.errors import Code, Refusal, not_found
from services.permissions import Permission
from services.rights import require_use

AGENT = DefinitionKind.AGENT


def _of_session(record: Record) -> tuple[str, Definition]:
    """Taking part in a session shows who its agent is, and nothing of how it works."""
    agent = Definition(**record)
    if not record["known"]:
        shown = agent.config.model_dump(include={"name", "description", "appearance"})
        agent.config, agent.owner_id = Config(**shown), None
    return record["session_id"], agent


# A session goes on showing its agent after that is switched off or deleted.
_OF_SESSIONS = Statement(
    visible_sessions()
    .join(definitions, definitions.c.id == sessions.c.definition_id)
    .where(sessions.c.id == ANY_ID, definitions.c.kind == AGENT)
    .with_only_columns(
        definitions, sessions.c.id.label("session_id"), known_to_caller().label("known")
    ),
    _of_session,
)


async def agents_by_id(ctx: Context, caller: Caller, ids: list[str]) -> list[Definition]:
    found = await definition_lists.definitions_by_id(ctx, caller, ids)
    return [row for row in found if row.kind == AGENT]


async def agents_of_sessions(
    ctx: Context, caller: Caller, ids: list[str]
) -> list[tuple[str, Definition]]:
    return await ctx.db.all(_OF_SESSIONS, ids=ids, **caller.scope)


async def active_agent(ctx: Context, caller: Caller, agent_id: str) -> Definition:
    if not (found := await agents_by_id(ctx, caller, [agent_id])):
        raise not_found("agent")
    await require_use(ctx.db, caller, found[0])
    if found[0].status != AgentStatus.ACTIVE:
        raise agent_not_active()
    return found[0]


def agent_not_active() -> Refusal:
    return Refusal(Code.INVALID_STATE, "The agent is not active. Activate it, or choose another.")


def appearance_of(agent: Definition) -> Appearance:
    if agent.config.appearance:
        return agent.config.appearance
    shape, color, expression = hashlib.sha256(agent.id.encode()).digest()[:3]
    return Appearance(
        shape=list(Shape)[shape % len(Shape)],
        color=list(Color)[color % len(Color)],
        expression=list(Expression)[expression % len(Expression)],
    )


async def create_agent(
    ctx: Context,
    caller: Caller,
    content: Mapping[str, Any],
    status: AgentStatus,
    visibility: Visibility | None = None,
) -> Definition:
    async with definition_locks.saving(ctx, caller) as tx:
        return await shared.create(ctx, tx, caller, AGENT, content, status, visibility)


async def update_agent(
    ctx: Context,
    caller: Caller,
    agent_id: str,
    content: Mapping[str, Any],
    status: AgentStatus | None,
    expected_version: int | None,
) -> Definition:
    async with definition_locks.saving(ctx, caller) as tx:
        agent = await definition_locks.lock_editable(tx, caller, agent_id, AGENT)
        agent.status = status or agent.status
        await shared.revise(ctx, tx, caller, agent, content, expected_version)
    return agent


async def set_default_agent(ctx: Context, caller: Caller, agent_id: str | None) -> None:
    caller.require(Permission.EDIT_ANY_DEFINITION)
    async with definition_locks.saving(ctx, caller) as tx:
        if agent_id is not None:
            agent = await definition_locks.lock_visible(tx, caller, agent_id, AGENT)
            if agent.status != AgentStatus.ACTIVE:
                raise agent_not_active()
            if agent.visibility == Visibility.PRIVATE:
                raise Refusal(Code.INVALID_STATE, "A private agent cannot be the default.")
        ours = workspaces.c.id == caller.workspace_id
        await tx.run(update(workspaces).where(ours).values(default_agent_id=agent_id))
