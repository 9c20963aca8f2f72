"""Who sees which MCP servers, and who manages them."""

from typing import Any

from sqlalchemy import Boolean, Select, bindparam, select

from infra.database import Queries, Statement, as_row
from models.mcp import McpServer, mcp_servers
from services.access import ANY_ID, CALLER, ONE_ID, WORKSPACE, Caller
from services.connectors import sees_connectors
from services.context import Context
from services.errors import not_found
from services.permissions import Permission


def _visible() -> Select[Any]:
    return select(mcp_servers).where(
        bindparam("sees_connectors", type_=Boolean),
        mcp_servers.c.workspace_id == WORKSPACE,
        mcp_servers.c.owner_id.is_(None) | (mcp_servers.c.owner_id == CALLER),
    )


_ALL = Statement(_visible().order_by(mcp_servers.c.id), as_row(McpServer))
_BY_IDS = Statement(_visible().where(mcp_servers.c.id == ANY_ID), as_row(McpServer))
_one = select(mcp_servers).where(mcp_servers.c.id == ONE_ID)
ONE = Statement(_one, as_row(McpServer))
_ON_SHELF = Statement(
    select(mcp_servers)
    .where(
        mcp_servers.c.workspace_id == WORKSPACE, mcp_servers.c.owner_id.is_not_distinct_from(CALLER)
    )
    .order_by(mcp_servers.c.id),
    as_row(McpServer),
)


def _scope(caller: Caller) -> dict[str, Any]:
    return caller.scope | {"sees_connectors": sees_connectors(caller)}


def needed_for(owner_id: str | None) -> Permission:
    return Permission.ADD_CONNECTORS if owner_id else Permission.MANAGE_CONNECTORS


def manages(caller: Caller, server: McpServer) -> bool:
    """Of one that they see."""
    return caller.may(needed_for(server.owner_id))


async def list_servers(ctx: Context, caller: Caller) -> list[McpServer]:
    """The workspace's and their own."""
    if not sees_connectors(caller):
        caller.require(Permission.READ_DEFINITIONS)
    return await ctx.db.all(_ALL, **_scope(caller))


async def servers_by_id(ctx: Context, caller: Caller, ids: list[str]) -> list[McpServer]:
    return await ctx.db.all(_BY_IDS, ids=ids, **_scope(caller))


async def managed_server(db: Queries, caller: Caller, server_id: str) -> McpServer:
    if (server := await db.first(_BY_IDS, ids=[server_id], **_scope(caller))) is None:
        raise not_found("MCP server")
    caller.require(needed_for(server.owner_id))
    return server


async def servers_on_shelf(db: Queries, workspace_id: str, owner_id: str | None) -> list[McpServer]:
    return await db.all(_ON_SHELF, workspace=workspace_id, caller=owner_id)
