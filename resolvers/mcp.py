"""Fields about MCP servers."""

from collections.abc import Callable
from typing import Any

import strawberry

from schema.common import DeletePayload, Node
from schema.context import Fetch, Info, acting
from schema.fields import Input
from schema.mcp import (
    AddMcpServerInput,
    AuthorizeMcpServerPayload,
    FinishMcpAuthorizationInput,
    McpCatalogEntry,
    McpServer,
    McpServerIdInput,
    McpServerPayload,
    UpdateMcpServerInput,
    fields_of,
)
from services.mcp import access, authorizing, servers

NODES: dict[str, tuple[Fetch[Any], Callable[[Any], Node]]] = {
    "mcp": (access.servers_by_id, McpServer.of),
}


@strawberry.type
class McpQueries:
    @strawberry.field(description="The workspace's MCP servers and your own, up to 25 of each.")
    async def mcp_servers(self, info: Info) -> list[McpServer]:
        return [McpServer.of(row) for row in await access.list_servers(*acting(info))]

    @strawberry.field(description="The operator's MCP servers that you can add, up to 250.")
    def mcp_catalog(self, info: Info) -> list[McpCatalogEntry]:
        return [McpCatalogEntry.of(entry) for entry in servers.list_catalog(*acting(info))]


@strawberry.type
class McpMutations:
    @strawberry.mutation(
        description="Adds an MCP server and lists its tools; one that fails is kept, with its "
        "`problem`. Needs `connectors:add`, or `connectors:manage` for a shared one."
    )
    async def add_mcp_server(self, info: Info, input: Input[AddMcpServerInput]) -> McpServerPayload:
        row = await servers.add_server(*acting(info), fields_of(input))
        return McpServerPayload(server=McpServer.of(row))

    @strawberry.mutation(description="Changes an MCP server, its credentials or its tools' risks.")
    async def update_mcp_server(
        self, info: Info, input: Input[UpdateMcpServerInput]
    ) -> McpServerPayload:
        row = await servers.update_server(*acting(info), input.server_id, fields_of(input))
        return McpServerPayload(server=McpServer.of(row))

    @strawberry.mutation(description="Lists an MCP server's tools now.")
    async def refresh_mcp_server(
        self, info: Info, input: Input[McpServerIdInput]
    ) -> McpServerPayload:
        row = await servers.refresh_server(*acting(info), input.server_id)
        return McpServerPayload(server=McpServer.of(row))

    @strawberry.mutation(description="Stops offering its tools. Its grants and credentials stay.")
    async def disconnect_mcp_server(
        self, info: Info, input: Input[McpServerIdInput]
    ) -> McpServerPayload:
        row = await servers.set_connected(*acting(info), input.server_id, False)
        return McpServerPayload(server=McpServer.of(row))

    @strawberry.mutation(description="Lists and offers a disconnected server's tools again.")
    async def reconnect_mcp_server(
        self, info: Info, input: Input[McpServerIdInput]
    ) -> McpServerPayload:
        row = await servers.set_connected(*acting(info), input.server_id, True)
        return McpServerPayload(server=McpServer.of(row))

    @strawberry.mutation(description="Deletes an MCP server, with its credentials and its grants.")
    async def delete_mcp_server(self, info: Info, input: Input[McpServerIdInput]) -> DeletePayload:
        await servers.delete_server(*acting(info), input.server_id)
        return DeletePayload(deleted_id=input.server_id)

    @strawberry.mutation(description="Begins an MCP server's OAuth flow, in place of any other.")
    async def authorize_mcp_server(
        self, info: Info, input: Input[McpServerIdInput]
    ) -> AuthorizeMcpServerPayload:
        url = await authorizing.start_authorization(*acting(info), input.server_id)
        return AuthorizeMcpServerPayload(authorization_url=url)

    @strawberry.mutation(description="Ends an OAuth flow, once, and only for whoever began it.")
    async def finish_mcp_authorization(
        self, info: Info, input: Input[FinishMcpAuthorizationInput]
    ) -> McpServerPayload:
        row = await authorizing.finish_authorization(*acting(info), input.callback)
        return McpServerPayload(server=McpServer.of(row))
