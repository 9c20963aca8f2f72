"""Tools that the host application registers, and that we call over HTTP."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any

import asyncpg
from sqlalchemy import delete, insert, select, update

from infra.database import Queries, Statement, as_row
from models.base import new_id
from models.tools import HostTool, host_tools
from services.access import ANY_ID, WORKSPACE, Caller, visible_host_tools
from services.context import Context
from services.errors import Code, Refusal, invalid, not_found
from services.keyring import Keyring
from services.outgoing import checked_url, derived_secret
from services.permissions import Permission
from services.tools.descriptors import DEFAULT_TIMEOUT_SECONDS
from services.tools.schemas import check_declaration
from services.tools.shelves import restocking

MAX_HOST_TOOLS = 100  # with the core and browser tools, within the 128 that providers take
MAX_TIMEOUT_SECONDS = 600

_OF_WORKSPACE = Statement(
    select(host_tools).where(host_tools.c.workspace_id == WORKSPACE).order_by(host_tools.c.id),
    as_row(HostTool),
)
_BY_IDS = Statement(visible_host_tools().where(host_tools.c.id == ANY_ID), as_row(HostTool))


def signing_secret(keyring: Keyring, tool: HostTool) -> str:
    return derived_secret(keyring, tool.id, tool.secret_version)


async def workspace_host_tools(db: Queries, workspace_id: str) -> list[HostTool]:
    return await db.all(_OF_WORKSPACE, workspace=workspace_id)


async def list_host_tools(ctx: Context, caller: Caller) -> list[HostTool]:
    caller.require(Permission.MANAGE_AGENTS)
    return await workspace_host_tools(ctx.db, caller.workspace_id)


async def host_tools_by_id(ctx: Context, caller: Caller, ids: list[str]) -> list[HostTool]:
    return await ctx.db.all(_BY_IDS, ids=ids, **caller.scope)


async def create_host_tool(ctx: Context, caller: Caller, fields: Mapping[str, Any]) -> HostTool:
    caller.require(Permission.MANAGE_AGENTS)
    values = await _checked({"timeout_seconds": DEFAULT_TIMEOUT_SECONDS, **fields})
    values["url"] = await checked_url(ctx, fields["url"])
    tool = HostTool(id=new_id("htl"), workspace_id=caller.workspace_id, **values)
    async with _changing(ctx, caller) as tx:
        if len(await workspace_host_tools(tx, caller.workspace_id)) >= MAX_HOST_TOOLS:
            message = f"A workspace can have {MAX_HOST_TOOLS} host tools. Delete one first."
            raise Refusal(Code.LIMIT_EXCEEDED, message)
        await tx.run(insert(host_tools).values(tool.model_dump()))
    return tool


async def update_host_tool(
    ctx: Context, caller: Caller, tool_id: str, fields: Mapping[str, Any], rotate_secret: bool
) -> HostTool:
    before = await _existing(ctx, caller, tool_id)
    checked = await _checked({**before.model_dump(), **fields})
    values = {name: checked[name] for name in fields}
    if "url" in fields:  # an address that is refused by now must not hold up a new secret
        values["url"] = await checked_url(ctx, fields["url"])
    values["secret_version"] = host_tools.c.secret_version + int(rotate_secret)
    async with _changing(ctx, caller) as tx:
        this = host_tools.c.id == tool_id
        rows = await tx.run(update(host_tools).where(this).values(values).returning(host_tools))
    if not rows:
        raise not_found("host tool")
    return HostTool(**rows[0])


async def delete_host_tool(ctx: Context, caller: Caller, tool_id: str) -> None:
    await _existing(ctx, caller, tool_id)
    async with _changing(ctx, caller) as tx:
        await tx.run(delete(host_tools).where(host_tools.c.id == tool_id))


async def _existing(ctx: Context, caller: Caller, tool_id: str) -> HostTool:
    if not (found := await host_tools_by_id(ctx, caller, [tool_id])):
        raise not_found("host tool")
    return found[0]


async def _checked(values: dict[str, Any]) -> dict[str, Any]:
    schema = await check_declaration(values["name"], values["description"], values["input_schema"])
    if not 1 <= values["timeout_seconds"] <= MAX_TIMEOUT_SECONDS:
        raise invalid("timeoutSeconds", f"must be 1 to {MAX_TIMEOUT_SECONDS}")
    return values | {"input_schema": schema}


@asynccontextmanager
async def _changing(ctx: Context, caller: Caller) -> AsyncIterator[Queries]:
    try:
        async with restocking(ctx.db, caller.workspace_id) as tx:
            yield tx
    except asyncpg.UniqueViolationError:
        message = "Another host tool has this name. Update that one, or choose a different name."
        raise Refusal(Code.CONFLICT, message, field="name") from None
