"""Lists a server's tools, and keeps what that shows: its listing, or that it is broken."""

from datetime import timedelta
from typing import Any

from sqlalchemy import bindparam, func, select, update

from infra.database import Queries, Statement, as_row
from models.base import now
from models.mcp import McpServer, McpStatus, mcp_servers
from services.access import ANY_ID
from services.connectors import notify_broken
from services.context import Context
from services.mcp.access import ONE
from services.mcp.port import Trouble, port
from services.tools.shelves import restocking

ROUND_SECONDS = 10
RELIST_AFTER = timedelta(hours=1)
RETRY_SECONDS = (5, 15, 30, 60, 120, 300)
CHECKS_IN_A_ROUND = 50
_CLAIM = timedelta(minutes=2)  # after which the check of a process that died is due again
_OFFERED = ("status", "problem", "tools", "left_out")

_due = select(mcp_servers.c.id).where(mcp_servers.c.check_at <= bindparam("instant"))
_claimed = _due.order_by(mcp_servers.c.check_at).limit(CHECKS_IN_A_ROUND)
_CLAIM_DUE = Statement(
    update(mcp_servers)
    .where(mcp_servers.c.id.in_(_claimed.with_for_update(skip_locked=True).correlate(None)))
    .values(check_at=bindparam("until"))
    .returning(mcp_servers.c.id),
    lambda record: str(record["id"]),
)
_REVISIONS = Statement(
    select(mcp_servers.c.id, mcp_servers.c.revision).where(mcp_servers.c.id == ANY_ID),
    lambda record: (str(record["id"]), int(record["revision"])),
)


async def claim_due(db: Queries) -> list[str]:
    return await db.all(_CLAIM_DUE, instant=now(), until=now() + _CLAIM)


async def revisions(db: Queries, server_ids: list[str]) -> dict[str, int]:
    return dict(await db.all(_REVISIONS, ids=server_ids))


async def check(ctx: Context, server_id: str) -> McpServer | None:
    """Returns the server as it then is."""
    server = await ctx.db.first(ONE, wanted=server_id)
    if server is None or server.status == McpStatus.DISCONNECTED:
        return server
    began = {"checked_at": now()}
    found, known = began | await _look(ctx, server), server.model_dump(include=set(_OFFERED))
    if all(found.get(name, known[name]) == known[name] for name in _OFFERED):
        # Nothing that a shelf holds has changed, so no process need read its shelves again.
        times = {name: value for name, value in found.items() if name not in _OFFERED}
        await _store(ctx.db, server, times, server.status)
    else:
        async with restocking(ctx.db, server.workspace_id) as tx:
            latest = await tx.first(ONE, wanted=server_id)
            stored = latest and await _store(tx, server, found, latest.status)
            if latest and latest.status == McpStatus.READY and stored and stored.problem:
                await notify_broken(
                    tx, stored.workspace_id, stored.owner_id, stored.name, stored.problem
                )
    return await ctx.db.first(ONE, wanted=server_id)


async def _look(ctx: Context, server: McpServer) -> dict[str, Any]:
    try:
        listing = await port(ctx).list_tools(server)
    except Trouble as trouble:
        wait = timedelta(seconds=RETRY_SECONDS[min(server.failures, len(RETRY_SECONDS) - 1)])
        return {
            "status": trouble.status,
            "problem": str(trouble),
            "failures": server.failures + 1,
            "check_at": now() + (wait if trouble.status == McpStatus.BROKEN else RELIST_AFTER),
        }
    return {
        "status": McpStatus.READY,
        "problem": None,
        "tools": [tool.model_dump() for tool in listing.tools],
        "left_out": listing.left_out,
        "failures": 0,
        "listed_at": now(),
        # A command is not started just to be listed. That happens whenever a call starts it.
        "check_at": None if server.stdio else now() + RELIST_AFTER,
    }


async def _store(
    db: Queries, server: McpServer, values: dict[str, Any], status: McpStatus
) -> McpServer | None:
    """Unless a change, or a check that began later, has made what was found out of date."""
    unchanged = update(mcp_servers).where(
        mcp_servers.c.id == server.id,
        mcp_servers.c.revision == server.revision,
        mcp_servers.c.status == status,
        func.coalesce(mcp_servers.c.checked_at <= values["checked_at"], True),
    )
    return await db.first(
        Statement(unchanged.values(values).returning(mcp_servers), as_row(McpServer))
    )
