"""Agents, and the models that they can use."""

import strawberry

from models import agents as rows
from schema.content import Content, ContentInput
from schema.definitions import Definition, definition_fields
from schema.fields import (
    described,
    optional,
)
from services import agents

strawberry.enum(rows.AgentStatus, description="Only an ACTIVE agent takes new sessions and turns.")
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


@strawberry.type(description="A definition that people chat with.")
class Agent(Definition, Content):
    status: rows.AgentStatus = described("Whether it takes new sessions and turns.")
    deleted: bool = described("A deleted agent is seen only through its sessions.")

    @strawberry.field(description="Whether a session needs a `purpose` before its first turn.")
    def requires_purpose(self) -> bool:
        return self.config.requires_purpose

    @strawberry.field(description="Prompts to offer on an empty chat.")
    def starters(self) -> list[str]:
        return self.config.starters

    @strawberry.field(description="Its avatar: chosen, or else derived from the id.")
    def appearance(self) -> Appearance:
        return Appearance(**dict(agents.appearance_of(self.row)))

    @staticmethod
    def of(row: rows.Definition) -> "Agent":
        return Agent(
            **definition_fields(row), status=row.status, deleted=row.deleted_at is not None
        )


@strawberry.input
class AgentContentInput(ContentInput):
    requires_purpose: bool | None = optional("Whether sessions must state a purpose.")
    appearance: AppearanceInput | None = optional("Without one, it is derived from the id.")
    starters: list[str] | None = optional("Up to 4 prompts of 1 to 200 characters.")


@strawberry.input
class _AgentInput(AgentContentInput):
    status: rows.AgentStatus | None = optional("A new agent is ACTIVE unless this says otherwise.")


@strawberry.input(description="A new agent.")
class CreateAgentInput(_AgentInput):
    name: str = described("1 to 128 characters. Unless private, it is unique in any letter case.")
    visibility: rows.Visibility | None = optional(
        "The default is WORKSPACE. PRIVATE needs a person."
    )
    instructions: str | None = described("The system prompt, up to 100,000 characters.", default="")


@strawberry.input(description="Changes to an agent. An omitted field stays; null resets one.")
class UpdateAgentInput(_AgentInput):
    agent_id: strawberry.ID = described("The agent to change.")
    expected_version: int | None = optional("Refuse with CONFLICT unless it is at this version.")
    name: str | None = optional(
        "1 to 128 characters. Unless private, it is unique in any letter case."
    )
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
