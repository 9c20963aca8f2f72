"""Agents and their versions."""

import hashlib
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from functools import cache
from typing import Annotated, Any

import asyncpg
import msgspec
from pydantic import ValidationError
from pydantic.alias_generators import to_camel
from sqlalchemy import Integer, bindparam, insert, select, true, update

from infra.database import Queries, Statement, as_row
from models.agents import (
    AgentStatus,
    Appearance,
    Color,
    Config,
    Definition,
    DefinitionKind,
    Expression,
    Shape,
    Version,
    definitions,
    versions,
)
from models.base import ID, new_id, now
from models.people import workspaces
from models.sessions import sessions
from services.access import ANY_ID, ONE_ID, Caller, Permission, visible_agents, visible_sessions
from services.context import Context
from services.errors import Code, Refusal, invalid, not_found
from services.model_choice import check_model
from services.paging import LIMIT, Page, forward_page, read_cursor, rows_to_fetch
from services.tools.descriptors import GRANTABLE

AgentCursor: Any = Annotated[str, msgspec.Meta(pattern=r"^agt_\w+$")]
VersionCursor: Any = Annotated[int, msgspec.Meta(ge=1, lt=2**31)]

_BY_IDS = Statement(visible_agents().where(definitions.c.id == ANY_ID), as_row(Definition))
_LOCK = Statement(
    visible_agents().where(definitions.c.id == ONE_ID).with_for_update(key_share=True),
    as_row(Definition),
)
# A session goes on showing its agent after that is switched off or deleted.
_OF_SESSIONS = Statement(
    visible_sessions()
    .join(definitions, definitions.c.id == sessions.c.definition_id)
    .where(sessions.c.id == ANY_ID)
    .with_only_columns(definitions, sessions.c.id.label("session_id")),
    lambda record: (record["session_id"], Definition(**record)),
)
_NEWEST_VERSIONS = (
    select(versions)
    .where(
        versions.c.definition_id == definitions.c.id,
        versions.c.number < bindparam("below", type_=Integer),
    )
    .order_by(versions.c.number.desc())
    .limit(LIMIT)
    .lateral()
)
_VERSIONS = Statement(
    visible_agents()
    .join(_NEWEST_VERSIONS, true())
    .where(definitions.c.id == ANY_ID)
    .with_only_columns(_NEWEST_VERSIONS)
    .order_by(_NEWEST_VERSIONS.c.number.desc()),
    as_row(Version),
)


async def agents_by_id(ctx: Context, caller: Caller, ids: list[str]) -> list[Definition]:
    return await ctx.db.all(_BY_IDS, ids=ids, **caller.scope)


async def agents_of_sessions(
    ctx: Context, caller: Caller, ids: list[str]
) -> list[tuple[str, Definition]]:
    return await ctx.db.all(_OF_SESSIONS, ids=ids, **caller.scope)


async def active_agent(ctx: Context, caller: Caller, agent_id: str) -> Definition:
    if not (found := await agents_by_id(ctx, caller, [agent_id])):
        raise not_found("agent")
    if found[0].status != AgentStatus.ACTIVE:
        raise agent_not_active()
    return found[0]


def agent_not_active() -> Refusal:
    return Refusal(Code.INVALID_STATE, "The agent is not active. Activate it, or choose another.")


@cache
def _listing(paged: bool) -> Statement[Definition]:
    query = visible_agents().order_by(definitions.c.id.desc()).limit(LIMIT)
    if paged:
        query = query.where(definitions.c.id < bindparam("after", type_=ID))
    return Statement(query, as_row(Definition))


async def list_agents(
    ctx: Context, caller: Caller, first: int, after: str | None
) -> Page[Definition]:
    rows = await ctx.db.all(
        _listing(after is not None),
        page_limit=rows_to_fetch("first", first),
        after=None if after is None else read_cursor("after", after, AgentCursor),
        **caller.scope,
    )
    return forward_page(rows, first, after, lambda agent: agent.id)


async def version_pages(
    ctx: Context, caller: Caller, agent_ids: list[str], first: int, after: str | None
) -> dict[str, Page[Version]]:
    caller.require(Permission.READ_DEFINITIONS)
    below = 2**31 - 1 if after is None else read_cursor("after", after, VersionCursor)
    limit = rows_to_fetch("first", first)
    found: dict[str, list[Version]] = {agent_id: [] for agent_id in agent_ids}
    for row in await ctx.db.all(
        _VERSIONS, ids=agent_ids, below=below, page_limit=limit, **caller.scope
    ):
        found[row.definition_id].append(row)
    return {
        agent_id: forward_page(rows, first, after, lambda row: row.number)
        for agent_id, rows in found.items()
    }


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
    ctx: Context, caller: Caller, content: Mapping[str, Any], status: AgentStatus
) -> Definition:
    caller.require(Permission.CREATE_DEFINITIONS)
    if content.get("tool_groups") is None:
        content = {**content, "tool_groups": list(GRANTABLE)}
    config = _checked_config(ctx, caller, {}, content)
    agent = Definition(
        id=new_id("agt"),
        workspace_id=caller.workspace_id,
        kind=DefinitionKind.AGENT,
        owner_id=caller.member_id,
        name=config.name,
        status=status,
        version=1,
        config=config,
    )
    async with _saving(ctx) as tx:
        await tx.run(insert(definitions).values(agent.model_dump()))
        await _add_version(tx, agent)
    return agent


async def update_agent(
    ctx: Context,
    caller: Caller,
    agent_id: str,
    content: Mapping[str, Any],
    status: AgentStatus | None,
    expected_version: int | None,
) -> Definition:
    async with _saving(ctx) as tx:
        agent = await _lock_editable(tx, caller, agent_id)
        if expected_version not in (None, agent.version):
            raise Refusal(
                Code.CONFLICT,
                f"The agent is at version {agent.version} now. Read it again, then save.",
                field="expectedVersion",
            )
        config = _checked_config(ctx, caller, agent.config.model_dump(), content)
        agent.status, agent.updated_at = status or agent.status, now()
        if config != agent.config:
            agent.config, agent.name, agent.version = config, config.name, agent.version + 1
            await _add_version(tx, agent)
        await _store(tx, agent)
    return agent


async def delete_agent(ctx: Context, caller: Caller, agent_id: str) -> None:
    async with ctx.db.transaction() as tx:
        agent = await _lock_editable(tx, caller, agent_id)
        agent.status, agent.deleted_at = AgentStatus.INACTIVE, now()
        await _store(tx, agent)


async def set_default_agent(ctx: Context, caller: Caller, agent_id: str | None) -> None:
    caller.require(Permission.EDIT_ANY_DEFINITION)
    if agent_id is not None:
        await active_agent(ctx, caller, agent_id)
    ours = workspaces.c.id == caller.workspace_id
    await ctx.db.run(update(workspaces).where(ours).values(default_agent_id=agent_id))


def _checked_config(
    ctx: Context, caller: Caller, before: Mapping[str, Any], content: Mapping[str, Any]
) -> Config:
    """A null in `content` puts that field back to its default."""
    given = {name: value for name, value in {**before, **content}.items() if value is not None}
    try:
        config = Config.model_validate(given)
    except ValidationError as error:
        problem = error.errors()[0]
        raise invalid(to_camel(str(problem["loc"][0])), f"is not valid: {problem['msg']}") from None
    check_model(ctx, caller, "model", content.get("model"))
    for name in content.get("fallback_models") or ():
        check_model(ctx, caller, "fallbackModels", name)
    for field, groups in (("toolGroups", config.tool_groups), ("onlyTools", config.only_tools)):
        if unknown := set(groups) - GRANTABLE.keys():
            message = f"There is no tool group `{min(unknown)[:64]}`. `toolCatalog` lists them."
            raise Refusal(Code.UNKNOWN_GRANT, message, field=field)
    if set(config.ask_tools) & set(config.automatic_tools):
        raise invalid("askTools", "must not name a tool that is in `automaticTools`")
    config.tool_groups = sorted(set(config.tool_groups))
    return config


@asynccontextmanager
async def _saving(ctx: Context) -> AsyncIterator[Queries]:
    try:
        async with ctx.db.transaction() as tx:
            yield tx
    except asyncpg.UniqueViolationError:
        message = "Another agent has this name. Choose a different one."
        raise Refusal(Code.CONFLICT, message, field="name") from None


async def _lock_editable(tx: Queries, caller: Caller, agent_id: str) -> Definition:
    agent = await tx.first(_LOCK, wanted=agent_id, **caller.scope)
    if agent is None:
        raise not_found("agent")
    own = agent.owner_id is not None and agent.owner_id == caller.member_id
    caller.require(Permission.CREATE_DEFINITIONS if own else Permission.EDIT_ANY_DEFINITION)
    return agent


async def _store(tx: Queries, agent: Definition) -> None:
    values = agent.model_dump(exclude={"id"})
    await tx.run(update(definitions).where(definitions.c.id == agent.id).values(values))


async def _add_version(tx: Queries, agent: Definition) -> None:
    version = Version(
        definition_id=agent.id,
        number=agent.version,
        workspace_id=agent.workspace_id,
        config=agent.config,
    )
    await tx.run(insert(versions).values(version.model_dump()))
