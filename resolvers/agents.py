"""Fields about agents and models."""

from dataclasses import asdict

import strawberry

from models.agents import AgentStatus
from schema.agents import (
    Agent,
    AgentIdInput,
    AgentPayload,
    CreateAgentInput,
    Model,
    UpdateAgentInput,
)
from schema.common import Connection, DeletePayload
from schema.context import Info, acting
from schema.fields import DEFAULT_PAGE_SIZE, After, First, Id, Input, or_none, page_size
from services import agents, definition_lists, definitions


@strawberry.type
class AgentQueries:
    @strawberry.field(description="An agent, or null if the caller can see none with this id.")
    async def agent(self, info: Info, id: Id) -> Agent | None:
        row = await info.context.one(agents.agents_by_id, id)
        return Agent.of(row) if row else None

    @strawberry.field(description="The workspace's agents, newest first. Guests see active ones.")
    async def agents(
        self, info: Info, first: First = DEFAULT_PAGE_SIZE, after: After = strawberry.UNSET
    ) -> Connection[Agent]:
        page = await definition_lists.list_definitions(
            *acting(info), agents.AGENT, page_size(first), or_none(after)
        )
        return Connection(page=page, present=Agent.of)

    @strawberry.field(description="The models on offer, the default first.")
    async def models(self, info: Info) -> list[Model]:
        catalog = info.context.services.catalog
        return [
            Model(**asdict(await catalog.describe(name)), is_default=name == catalog.default)
            for name in catalog.offered
        ]


@strawberry.type
class AgentMutations:
    @strawberry.mutation(description="Defines an agent, as its version 1.")
    async def create_agent(self, info: Info, input: Input[CreateAgentInput]) -> AgentPayload:
        status = input.status or AgentStatus.ACTIVE
        row = await agents.create_agent(
            *acting(info), input.content(), status, or_none(input.visibility)
        )
        return AgentPayload(agent=Agent.of(row))

    @strawberry.mutation(description="Changes an agent. A change of content adds a version.")
    async def update_agent(self, info: Info, input: Input[UpdateAgentInput]) -> AgentPayload:
        status, expected = or_none(input.status), or_none(input.expected_version)
        row = await agents.update_agent(
            *acting(info), input.agent_id, input.content(), status, expected
        )
        return AgentPayload(agent=Agent.of(row))

    @strawberry.mutation(description="Deletes an agent and frees its name. Sessions stay readable.")
    async def delete_agent(self, info: Info, input: Input[AgentIdInput]) -> DeletePayload:
        await definitions.delete(*acting(info), input.agent_id, agents.AGENT)
        return DeletePayload(deleted_id=input.agent_id)
