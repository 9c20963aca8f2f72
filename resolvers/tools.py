"""Fields about the tool catalogue and host tools."""

from typing import Annotated

import strawberry

from schema.common import DeletePayload
from schema.context import Info, acting
from schema.fields import Input, about, or_none
from schema.tools import (
    CreateHostToolInput,
    HostTool,
    HostToolIdInput,
    HostToolPayload,
    ToolGroup,
    UpdateHostToolInput,
)
from services.tools import catalog, host


@strawberry.type
class ToolQueries:
    @strawberry.field(description="Every group of tools, and what an agent holds. Not for guests.")
    async def tool_catalog(
        self,
        info: Info,
        agent_id: Annotated[
            strawberry.ID | None, about("An agent or a routine. Omit it for no grants.")
        ] = strawberry.UNSET,
    ) -> list[ToolGroup]:
        groups = await catalog.tool_catalog(*acting(info), or_none(agent_id))
        return [ToolGroup.of(group) for group in groups]

    @strawberry.field(description="The workspace's host tools. Needs `agents:manage`.")
    async def host_tools(self, info: Info) -> list[HostTool]:
        return [HostTool.of(row) for row in await host.list_host_tools(*acting(info))]


@strawberry.type
class ToolMutations:
    @strawberry.mutation(description="Registers a tool in the `host` group. Needs `agents:manage`.")
    async def create_host_tool(
        self, info: Info, input: Input[CreateHostToolInput]
    ) -> HostToolPayload:
        row = await host.create_host_tool(*acting(info), input.values())
        return HostToolPayload(host_tool=HostTool.of(row))

    @strawberry.mutation(description="Changes a host tool, from every session's next call on.")
    async def update_host_tool(
        self, info: Info, input: Input[UpdateHostToolInput]
    ) -> HostToolPayload:
        row = await host.update_host_tool(
            *acting(info), input.host_tool_id, input.values(), bool(input.rotate_secret)
        )
        return HostToolPayload(host_tool=HostTool.of(row))

    @strawberry.mutation(description="Deletes a host tool. Calls that await approval will not run.")
    async def delete_host_tool(self, info: Info, input: Input[HostToolIdInput]) -> DeletePayload:
        await host.delete_host_tool(*acting(info), input.host_tool_id)
        return DeletePayload(deleted_id=input.host_tool_id)
