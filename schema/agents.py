"""Agents, their versions, and the models that they can use."""

from datetime import datetime
from typing import Any

import strawberry

from models import agents as rows
from schema.common import Connection, Node
from schema.context import Info, acting
from schema.fields import (
    DEFAULT_PAGE_SIZE,
    After,
    First,
    described,
    given,
    optional,
    or_none,
    page_size,
)
from services import agents
from services.access import Permission
from services.paging import Page

strawberry.enum(rows.AgentStatus, description="Only an ACTIVE agent takes new sessions and turns.")
strawberry.enum(rows.ReasoningEffort, description="How long a model thinks before it answers.")
strawberry.enum(rows.Shape, name="AvatarShape", description="The outline of an agent's avatar.")
strawberry.enum(rows.Color, name="AvatarColor", description="The colour of an agent's avatar.")
strawberry.enum(rows.Expression, name="AvatarExpression", description="The face of an avatar.")


@strawberry.type(description="How to draw an agent's avatar.")
class Appearance:
    shape: rows.Shape = described("Its outline.")
    color: rows.Color = described("Its colour.")
    expression: rows.Expression = described("Its face.")


@strawberry.input(description="A chosen avatar.")
class AppearanceInput(Appearance):
    pass


@strawberry.type(description="Some of a group's tools.")
class ToolSelection:
    group: str = described("The group's name.")
    tools: list[str] = described("The names of the only tools of it that are on offer.")


@strawberry.input(description="Narrows a group to some of its tools.")
class ToolSelectionInput(ToolSelection):
    pass


@strawberry.interface(description="Instructions and grants that a model runs under.")
class Definition(Node):
    config: strawberry.Private[rows.Config]
    name: str = described("The name to show.")
    tool_groups: list[str] = described("The groups of tools that it is granted.")

    @strawberry.field(description="The system prompt. Empty for guests, who may not read it.")
    def instructions(self, info: Info) -> str:
        allowed = info.context.caller.may(Permission.READ_DEFINITIONS)
        return self.config.instructions if allowed else ""


@strawberry.type
class _Content:
    """What an agent and each of its versions both show."""

    config: strawberry.Private[rows.Config]

    @strawberry.field(description="What the agent is for, to show in a picker.")
    def description(self) -> str:
        return self.config.description

    @strawberry.field(description="`provider:name`. Null means the server's default.")
    def model(self, info: Info) -> str | None:
        return self.config.model and info.context.services.catalog.current(self.config.model)

    @strawberry.field(description="Tried in order when the model is down or out of quota.")
    def fallback_models(self, info: Info) -> list[str]:
        return [info.context.services.catalog.current(name) for name in self.config.fallback_models]

    @strawberry.field(description="Null leaves it to the model.")
    def reasoning_effort(self) -> rows.ReasoningEffort | None:
        return self.config.reasoning_effort

    @strawberry.field(description="The most that one step may write. Null leaves it to the model.")
    def max_output_tokens(self) -> int | None:
        return self.config.max_output_tokens

    @strawberry.field(description="Groups that are narrowed to some of their tools.")
    def only_tools(self) -> list[ToolSelection]:
        return [ToolSelection(group=g, tools=t) for g, t in self.config.only_tools.items()]

    @strawberry.field(description="Tools that always ask first.")
    def ask_tools(self) -> list[str]:
        return self.config.ask_tools

    @strawberry.field(description="Write tools that run without asking.")
    def automatic_tools(self) -> list[str]:
        return self.config.automatic_tools

    @strawberry.field(description="Seconds after which an approval or a browser call expires.")
    def approval_timeout(self) -> int:
        return self.config.approval_timeout

    @strawberry.field(description="Whether a new message rejects its sender's open approvals.")
    def decline_approvals_on_message(self) -> bool:
        return self.config.decline_approvals_on_message

    @strawberry.field(description="The most model calls that a turn may make.")
    def max_steps(self) -> int:
        return self.config.max_steps

    @strawberry.field(description="A turn takes no further step once it has used these tokens.")
    def token_budget(self) -> int | None:
        return self.config.token_budget

    @strawberry.field(description="A turn takes no further step once it has cost these dollars.")
    def cost_budget(self) -> float | None:
        return self.config.cost_budget

    @strawberry.field(description="Whether a session needs a `purpose` before its first turn.")
    def requires_purpose(self) -> bool:
        return self.config.requires_purpose

    @strawberry.field(description="Prompts to offer on an empty chat.")
    def starters(self) -> list[str]:
        return self.config.starters


@strawberry.type(description="An agent's content as it was saved once. It never changes.")
class AgentVersion(_Content):
    number: int = described("Counts from 1.")
    name: str = described("The agent's name at the time.")
    instructions: str = described("The system prompt.")
    tool_groups: list[str] = described("The groups of tools that it was granted.")
    created_at: datetime = described("When it was saved.")

    @staticmethod
    def of(row: rows.Version) -> "AgentVersion":
        return AgentVersion(
            config=row.config,
            number=row.number,
            name=row.config.name,
            instructions=row.config.instructions,
            tool_groups=row.config.tool_groups,
            created_at=row.created_at,
        )


@strawberry.type(description="A definition that people chat with.")
class Agent(Definition, _Content):
    row: strawberry.Private[rows.Definition]
    status: rows.AgentStatus = described("Whether it takes new sessions and turns.")
    version: int = described("The number of its newest version.")
    deleted: bool = described("A deleted agent is seen only through its sessions.")
    created_at: datetime = described("When it was made.")
    updated_at: datetime = described("When it was last saved.")

    @strawberry.field(description="Its avatar: chosen, or else derived from the id.")
    def appearance(self) -> Appearance:
        return Appearance(**dict(agents.appearance_of(self.row)))

    @strawberry.field(description="Its versions, newest first. Not for guests.")
    async def versions(
        self, info: Info, first: First = DEFAULT_PAGE_SIZE, after: After = strawberry.UNSET
    ) -> Connection[AgentVersion]:
        async def fetch(ids: list[str]) -> dict[str, Page[rows.Version]]:
            return await agents.version_pages(*acting(info), ids, page_size(first), or_none(after))

        page = await info.context.load(("versions", first, or_none(after)), fetch, self.id)
        assert page is not None
        return Connection(page=page, present=AgentVersion.of)

    @staticmethod
    def of(row: rows.Definition) -> "Agent":
        return Agent(
            row=row,
            config=row.config,
            id=strawberry.ID(row.id),
            name=row.name,
            tool_groups=row.config.tool_groups,
            status=row.status,
            version=row.version,
            deleted=row.deleted_at is not None,
            created_at=row.created_at,
            updated_at=row.updated_at,
        )


@strawberry.input
class _ContentInput:
    description: str | None = optional("Up to 2,000 characters.")
    model: str | None = optional("`provider:name`. Without one, the server's default is used.")
    fallback_models: list[str] | None = optional("Up to 5 models, tried in order.")
    reasoning_effort: rows.ReasoningEffort | None = optional("For models that can reason.")
    max_output_tokens: int | None = optional("The most that one step may write.")
    tool_groups: list[str] | None = optional(
        "`[]` is core tools only. A new agent has every group."
    )
    only_tools: list[ToolSelectionInput] | None = optional("Narrows groups to named tools.")
    ask_tools: list[str] | None = optional("Tools that always ask first, reads too.")
    automatic_tools: list[str] | None = optional("Write tools that run without asking.")
    approval_timeout: int | None = optional("In seconds, up to 30 days. The default is 24 hours.")
    decline_approvals_on_message: bool | None = optional(
        "Whether a message rejects open approvals."
    )
    max_steps: int | None = optional("The most model calls in a turn, 1 to 200. The default is 25.")
    token_budget: int | None = optional("The tokens after which a turn takes no further step.")
    cost_budget: float | None = optional("The dollars after which a turn takes no further step.")
    requires_purpose: bool | None = optional("Whether sessions must state a purpose.")
    appearance: AppearanceInput | None = optional("Without one, it is derived from the id.")
    starters: list[str] | None = optional("Up to 4 prompts of 1 to 200 characters.")
    status: rows.AgentStatus | None = optional("A new agent is ACTIVE unless this says otherwise.")

    def content(self) -> dict[str, Any]:
        content = given(self, without=("agent_id", "expected_version", "status"))
        if self.only_tools is not None and "only_tools" in content:
            content["only_tools"] = {each.group: each.tools for each in self.only_tools}
        return content | ({"appearance": given(self.appearance)} if self.appearance else {})


@strawberry.input(description="A new agent.")
class CreateAgentInput(_ContentInput):
    name: str = described("1 to 128 characters, unlike any live agent's in any letter case.")
    instructions: str | None = described("The system prompt, up to 100,000 characters.", default="")


@strawberry.input(description="Changes to an agent. An omitted field stays; null resets one.")
class UpdateAgentInput(_ContentInput):
    agent_id: strawberry.ID = described("The agent to change.")
    expected_version: int | None = optional("Refuse with CONFLICT unless it is at this version.")
    name: str | None = optional("1 to 128 characters, unlike any live agent's in any letter case.")
    instructions: str | None = optional("The system prompt, up to 100,000 characters.")


@strawberry.input(description="Names an agent.")
class AgentIdInput:
    agent_id: strawberry.ID = described("The agent to act on.")


@strawberry.type(description="An agent after a change.")
class AgentPayload:
    agent: Agent = described("The agent as it is now.")


@strawberry.type(description="A model that this server offers.")
class Model:
    name: str = described("`provider:name`, as `model` fields take it.")
    provider: str = described("Who serves it.")
    is_default: bool = described("Whether it answers when nothing names another.")
    context_tokens: int | None = described("How much it can read at once, if that is known.")
    input_usd_per_million: float | None = described("The list price of input tokens, if known.")
    output_usd_per_million: float | None = described("The list price of output tokens, if known.")
