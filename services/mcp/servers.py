"""Adds, changes and deletes MCP servers."""

from collections.abc import Iterable, Mapping
from typing import Any

from sqlalchemy import delete, insert, update

from infra.database import Queries
from models.base import new_id, now
from models.mcp import McpCredential, McpServer, McpStatus, mcp_servers, oauth_values
from models.tools import ToolRisk
from services.access import Caller
from services.audit.recording import record
from services.context import Context
from services.definitions import revoke_grant
from services.errors import Code, Refusal, check_length, invalid, not_found
from services.mcp.access import managed_server, needed_for, servers_on_shelf
from services.mcp.catalog import Entry, HttpEntry, StdioEntry, credential_of, headers_of
from services.mcp.credentials import Access, access_of, changed_access, seal
from services.mcp.health import check
from services.mcp.offering import grant_of, new_prefix
from services.mcp.port import port
from services.permissions import Permission
from services.tools.descriptors import DEFAULT_TIMEOUT_SECONDS
from services.tools.host import MAX_TIMEOUT_SECONDS
from services.tools.shelves import restocking

MAX_SERVERS = 25  # of a workspace, and of each member
_ACCESS = ("url", "headers", "oauth")


def catalog_for(ctx: Context, caller: Caller) -> list[Entry]:
    """What they could connect. Only a workspace can have a command."""
    shares = caller.may(Permission.MANAGE_CONNECTORS)
    return [
        entry
        for entry in port(ctx).catalog.values()
        if shares or (isinstance(entry, HttpEntry) and caller.may(Permission.ADD_CONNECTORS))
        if entry.serves(caller.workspace_id)
    ]


def list_catalog(ctx: Context, caller: Caller) -> list[Entry]:
    if not caller.may(Permission.MANAGE_CONNECTORS):
        caller.require(Permission.ADD_CONNECTORS)
    return catalog_for(ctx, caller)


async def add_server(ctx: Context, caller: Caller, fields: Mapping[str, Any]) -> McpServer:
    """`fields` are those of `AddMcpServerInput`. It is kept even if it cannot be reached."""
    fields = {name: value for name, value in fields.items() if value is not None}
    owner_id = None if fields.get("shared") else caller.person().id
    caller.require(needed_for(owner_id))
    entry = None
    if "catalog_id" in fields:
        entry, fields = _from_catalog(ctx, caller, fields)
    elif missing := [name for name in ("name", "url") if name not in fields]:
        raise invalid(missing[0], "must be given, unless `catalogId` is")
    values = _checked({"timeout_seconds": DEFAULT_TIMEOUT_SECONDS, **fields})
    access = await changed_access(ctx, Access(), fields)
    server = McpServer(
        id=new_id("mcp"),
        workspace_id=caller.workspace_id,
        owner_id=owner_id,
        prefix="",
        catalog_id=entry.id if entry else None,
        stdio=isinstance(entry, StdioEntry),
        credential=access.credential,
        access=await seal(ctx, access),
        **values | _unchecked(),
    )
    async with restocking(ctx.db, caller.workspace_id) as tx:
        others = await servers_on_shelf(tx, caller.workspace_id, owner_id)
        if len(others) >= MAX_SERVERS:
            whose = "A member" if owner_id else "A workspace"
            message = f"{whose} can have {MAX_SERVERS} MCP servers. Delete one first."
            raise Refusal(Code.LIMIT_EXCEEDED, message)
        server.prefix = new_prefix(server.name, bool(owner_id), {each.prefix for each in others})
        await tx.run(insert(mcp_servers).values(server.model_dump()))
        await audit(tx, caller, "added", server)
    return await checked(ctx, server.id)


async def update_server(
    ctx: Context, caller: Caller, server_id: str, fields: Mapping[str, Any]
) -> McpServer:
    before, values = await managed_server(ctx.db, caller, server_id), _checked(fields)
    _refuse_fixed(before.catalog_id, before.stdio, fields)
    old = await access_of(ctx, before)
    new = await changed_access(ctx, old, fields)
    if new != old:
        values |= {"access": await seal(ctx, new), "credential": new.credential, "flow": None}
    async with restocking(ctx.db, caller.workspace_id) as tx:
        server = await managed_server(tx, caller, server_id)
        values["risks"] = _with_risks(server, fields.get("risks") or ())
        if new != old:
            if server.revision != before.revision:
                raise Refusal(Code.CONFLICT, "The server was changed meanwhile. Try again.")
            values["revision"] = server.revision + 1
            values |= {} if server.status == McpStatus.DISCONNECTED else _unchecked()
        if (new.url, new.oauth) != (old.url, old.oauth):
            await tx.run(delete(oauth_values).where(oauth_values.c.server_id == server_id))
        server = await change(tx, server_id, values)
        await audit(tx, caller, "updated", server)
    return server if new == old else await checked(ctx, server_id)


async def refresh_server(ctx: Context, caller: Caller, server_id: str) -> McpServer:
    if (await managed_server(ctx.db, caller, server_id)).status == McpStatus.DISCONNECTED:
        raise Refusal(Code.INVALID_STATE, "The server is disconnected. Reconnect it first.")
    return await checked(ctx, server_id)


async def set_connected(ctx: Context, caller: Caller, server_id: str, wanted: bool) -> McpServer:
    """Its grants and credentials stay either way."""
    off = {"status": McpStatus.DISCONNECTED, "problem": "It is disconnected.", "check_at": None}
    await managed_server(ctx.db, caller, server_id)
    async with restocking(ctx.db, caller.workspace_id) as tx:
        server = await managed_server(tx, caller, server_id)
        if wanted == (server.status == McpStatus.DISCONNECTED):
            values = (_unchecked() if wanted else off) | {"revision": server.revision + 1}
            await change(tx, server_id, values)
            await audit(tx, caller, "reconnected" if wanted else "disconnected", server)
    if not wanted:
        port(ctx).hang_up(server_id)
    return await checked(ctx, server_id)


async def delete_server(ctx: Context, caller: Caller, server_id: str) -> None:
    server = await managed_server(ctx.db, caller, server_id)
    if server.credential == McpCredential.OAUTH:
        await port(ctx).revoke_tokens(server)
    async with restocking(ctx.db, caller.workspace_id) as tx:
        await revoke_grant(tx, caller.workspace_id, grant_of(server_id))
        await tx.run(delete(mcp_servers).where(mcp_servers.c.id == server_id))
        await audit(tx, caller, "deleted", server)
    port(ctx).hang_up(server_id)


async def checked(ctx: Context, server_id: str) -> McpServer:
    if (server := await check(ctx, server_id)) is None:
        raise not_found("MCP server")
    return server


async def change(db: Queries, server_id: str, values: Mapping[str, Any]) -> McpServer:
    this = update(mcp_servers).where(mcp_servers.c.id == server_id)
    if not (rows := await db.run(this.values(dict(values)).returning(mcp_servers))):
        raise not_found("MCP server")
    return McpServer(**rows[0])


async def audit(db: Queries, caller: Caller, verb: str, server: McpServer) -> None:
    """A personal server is its owner's business."""
    if server.owner_id is None:
        await record(db, caller, f"mcp_server.{verb}", server.id, name=server.name)


def _unchecked() -> dict[str, Any]:
    """It is due at once, in case this process dies before its own check."""
    problem = "It has not been reached yet."
    return {"status": McpStatus.BROKEN, "problem": problem, "failures": 0, "check_at": now()}


def _from_catalog(
    ctx: Context, caller: Caller, fields: Mapping[str, Any]
) -> tuple[Entry, dict[str, Any]]:
    found = [each for each in catalog_for(ctx, caller) if each.id == fields["catalog_id"]]
    if not found:
        message = "There is no such entry. `mcpCatalog` lists them."
        raise Refusal(Code.NOT_FOUND, message, field="catalogId")
    entry = found[0]
    _refuse_fixed(entry.id, isinstance(entry, StdioEntry), fields)
    usual: dict[str, Any] = {"name": entry.name, "description": entry.description}
    if isinstance(entry, HttpEntry):
        usual["url"] = entry.url
    elif not fields.get("shared"):
        raise invalid("shared", "must be true for a server that runs as a command")
    if credential_of(entry) == McpCredential.OAUTH:
        usual["oauth"] = {}
    given = {name.lower() for name, _ in fields.get("headers", ())}
    if missing := [name for name in headers_of(entry) if name.lower() not in given]:
        raise invalid("headers", f"must have `{missing[0]}`, which this server needs")
    return entry, usual | dict(fields)


def _refuse_fixed(catalog_id: str | None, stdio: bool, fields: Mapping[str, Any]) -> None:
    for name in _ACCESS if stdio else ("url",) if catalog_id else ():
        if fields.get(name) is not None:
            raise invalid(name, "cannot be set for this server, which the operator has set up")


def _checked(fields: Mapping[str, Any]) -> dict[str, Any]:
    names = ("name", "description", "timeout_seconds")
    values = {name: fields[name] for name in names if fields.get(name) is not None}
    if "name" in values:
        values["name"] = " ".join(values["name"].split())
        check_length("name", values["name"], 100)
    check_length("description", values.get("description") or None, 500)
    if not 1 <= values.get("timeout_seconds", 1) <= MAX_TIMEOUT_SECONDS:
        raise invalid("timeoutSeconds", f"must be 1 to {MAX_TIMEOUT_SECONDS}")
    return values


def _with_risks(
    server: McpServer, changes: Iterable[tuple[str, ToolRisk | None]]
) -> dict[str, ToolRisk]:
    """One that is set outlasts its tool, which a server could otherwise drop and list again."""
    risks: dict[str, ToolRisk | None] = dict(server.risks)
    listed = {tool.name for tool in server.tools}
    for name, risk in changes:
        if name not in listed and name not in risks:
            raise invalid("risks", f"names `{name[:128]}`, which is not among the server's tools")
        risks[name] = risk
    return {name: risk for name, risk in risks.items() if risk}
