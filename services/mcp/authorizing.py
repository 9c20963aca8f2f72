"""The OAuth flow of an MCP server.

Only whoever began a flow can finish it, with their own credential. So a person who is talked into
opening someone else's authorization address gives that someone nothing.
"""

import hashlib
from urllib.parse import parse_qs, urlsplit

from sqlalchemy import update

from models.mcp import McpCredential, McpServer, mcp_servers
from services.access import Caller
from services.connectors import flow_digest, flow_starter
from services.context import Context
from services.errors import Code, Refusal, check_length, invalid
from services.mcp.access import managed_server
from services.mcp.port import Trouble, port
from services.mcp.servers import audit, change, checked
from services.tools.shelves import restocking

CLIENT_NAME = "Antiphon"
CLIENT_DOCUMENT_PATH = "/oauth/client.json"
CALLBACK_PATH = "/oauth/{issuer_hash}/callback"  # one for each issuer, against mix-ups


def redirect_uri(ctx: Context, issuer: str) -> str:
    """As the SDK makes it, which promises to keep this digest."""
    digest = hashlib.sha256(issuer.rstrip("/").encode()).hexdigest()[:32]
    return ctx.public_url + CALLBACK_PATH.format(issuer_hash=digest)


def client_document(ctx: Context) -> dict[str, object]:
    return {
        "client_id": ctx.public_url + CLIENT_DOCUMENT_PATH,
        "client_name": CLIENT_NAME,
        "redirect_uris": [ctx.public_url + CALLBACK_PATH.format(issuer_hash="cimd")],
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
        "token_endpoint_auth_method": "none",
    }


async def start_authorization(ctx: Context, caller: Caller, server_id: str) -> str:
    """The address to open. It takes the place of the server's earlier flow."""
    server = await managed_server(ctx.db, caller, server_id)
    if server.credential != McpCredential.OAUTH:
        raise Refusal(Code.INVALID_STATE, "This server does not use OAuth. Set its `oauth` first.")
    try:
        url, state = await port(ctx).start_authorization(server, flow_starter(caller))
    except Trouble as trouble:
        raise Refusal(Code.INVALID_STATE, str(trouble)) from None
    await change(ctx.db, server_id, {"flow": flow_digest(caller, state)})
    return url


async def finish_authorization(ctx: Context, caller: Caller, callback: str) -> McpServer:
    check_length("callback", callback, 16_000)
    try:
        (state,) = parse_qs(urlsplit(callback).query)["state"]
    except (KeyError, ValueError):
        raise invalid("callback", "must be the address that the browser came back to") from None
    theirs = update(mcp_servers).where(
        mcp_servers.c.workspace_id == caller.workspace_id,
        mcp_servers.c.flow == flow_digest(caller, state),
    )
    if not (taken := await ctx.db.run(theirs.values(flow=None).returning(mcp_servers.c.id))):
        message = "You have no such authorization under way. Start it again."
        raise Refusal(Code.NOT_FOUND, message)
    server = await managed_server(ctx.db, caller, taken[0]["id"])
    try:
        await port(ctx).finish_authorization(server, flow_starter(caller), callback)
    except Trouble as trouble:
        raise Refusal(Code.INVALID_STATE, str(trouble)) from None
    async with restocking(ctx.db, caller.workspace_id) as tx:  # it may be another account's now
        await change(tx, server.id, {"revision": mcp_servers.c.revision + 1})
        await audit(tx, caller, "authorized", server)
    return await checked(ctx, server.id)
