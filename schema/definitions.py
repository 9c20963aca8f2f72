"""What agents and routines share."""

from datetime import datetime
from typing import Any

import strawberry
from strawberry.scalars import JSON

from models import agents as rows
from models import triggers as trigger_rows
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
from schema.triggers import Schedule, Trigger
from services import definitions
from services.paging import Page
from services.permissions import Permission
from services.triggers import triggers_of

strawberry.enum(rows.ReasoningEffort, description="How long a model thinks before it answers.")
strawberry.enum(rows.DefinitionKind, description="People chat with an AGENT. A ROUTINE only runs.")


@strawberry.type(description="Some of a group's tools.")
class ToolSelection:
    group: str = described("The group's name.")
    tools: list[str] = described("The names of the only tools of it that are on offer.")


@strawberry.input(description="Narrows a group to some of its tools.")
class ToolSelectionInput(ToolSelection):
    pass


@strawberry.type
class Content:
    """What a definition and each of its versions both show."""

    config: strawberry.Private[rows.Config]

    @strawberry.field(description="What it is for, to show in a picker.")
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

    @strawberry.field(description="The most runs that work at once. Others queue, in order.")
    def concurrency(self) -> int:
        return self.config.concurrency


@strawberry.type(description="A model that reviews a run's answer, and can send it back twice.")
class Critic:
    model: str | None = described("`provider:name`. Null means the routine's own.")
    criteria: str = described("What it judges the answer by.")


@strawberry.input(description="A model to review each run's final answer.")
class CriticInput:
    model: str | None = optional("`provider:name`. Without one, the routine's own is used.")
    criteria: str = described("What to judge the answer by, in up to 10,000 characters.")


@strawberry.type
class AnswerChecks:
    """What only a routine's content has."""

    config: strawberry.Private[rows.Config]

    @strawberry.field(description="The JSON Schema that the output of a routine's runs fits.")
    def output_schema(self) -> JSON | None:
        schema: JSON | None = self.config.output_schema
        return schema

    @strawberry.field(description="Who reviews the answers of a routine's runs, if anyone.")
    def critic(self) -> Critic | None:
        return Critic(**dict(self.config.critic)) if self.config.critic else None


@strawberry.type(
    description="An agent's or a routine's content as it was saved once. It never changes."
)
class DefinitionVersion(Content, AnswerChecks):
    number: int = described("Counts from 1.")
    name: str = described("Its name at the time.")
    instructions: str = described("The system prompt.")
    tool_groups: list[str] = described("The groups of tools that it was granted.")
    created_at: datetime = described("When it was saved.")

    @strawberry.field(
        description="Whether an agent's session needs a `purpose` before its first turn."
    )
    def requires_purpose(self) -> bool:
        return self.config.requires_purpose

    @strawberry.field(description="Prompts to offer on an empty chat.")
    def starters(self) -> list[str]:
        return self.config.starters

    @staticmethod
    def of(row: rows.Version) -> "DefinitionVersion":
        return DefinitionVersion(
            config=row.config,
            number=row.number,
            name=row.config.name,
            instructions=row.config.instructions,
            tool_groups=row.config.tool_groups,
            created_at=row.created_at,
        )


@strawberry.interface(description="Instructions and grants that a model runs under.")
class Definition(Node):
    row: strawberry.Private[rows.Definition]
    config: strawberry.Private[rows.Config]
    name: str = described("The name to show.")
    tool_groups: list[str] = described("The groups of tools that it is granted.")
    version: int = described("The number of its newest version.")
    created_at: datetime = described("When it was made.")
    updated_at: datetime = described("When it was last saved.")

    @strawberry.field(description="The system prompt. Empty for guests, who may not read it.")
    def instructions(self, info: Info) -> str:
        allowed = info.context.caller.may(Permission.READ_DEFINITIONS)
        return self.config.instructions if allowed else ""

    @strawberry.field(description="Its versions, newest first. Not for guests.")
    async def versions(
        self, info: Info, first: First = DEFAULT_PAGE_SIZE, after: After = strawberry.UNSET
    ) -> Connection[DefinitionVersion]:
        async def fetch(ids: list[str]) -> dict[str, Page[rows.Version]]:
            return await definitions.version_pages(
                *acting(info), ids, page_size(first), or_none(after)
            )

        page = await info.context.load(("versions", first, or_none(after)), fetch, self.id)
        assert page is not None
        return Connection(page=page, present=DefinitionVersion.of)

    @strawberry.field(description="When it runs by itself, if ever. Null for guests.")
    async def schedule(self, info: Info) -> Schedule | None:
        return next(
            (Schedule.of(row) for row in await self.all_triggers(info) if row.schedule), None
        )

    @strawberry.field(description="What else starts its runs, oldest first. Empty for guests.")
    async def triggers(self, info: Info) -> list[Trigger]:
        return [Trigger.of(row) for row in await self.all_triggers(info) if row.type]

    async def all_triggers(self, info: Info) -> list[trigger_rows.Trigger]:
        return await info.context.many(triggers_of, "definition_id", self.id)


def definition_fields(row: rows.Definition) -> dict[str, Any]:
    return {
        "row": row,
        "config": row.config,
        "id": row.id,
        "name": row.name,
        "tool_groups": row.config.tool_groups,
        "version": row.version,
        "created_at": row.created_at,
        "updated_at": row.updated_at,
    }


@strawberry.input
class ContentInput:
    description: str | None = optional("Up to 2,000 characters.")
    model: str | None = optional("`provider:name`. Without one, the server's default is used.")
    fallback_models: list[str] | None = optional("Up to 5 models, tried in order.")
    reasoning_effort: rows.ReasoningEffort | None = optional("For models that can reason.")
    max_output_tokens: int | None = optional("The most that one step may write.")
    tool_groups: list[str] | None = optional(
        "Groups, and `routine:<id>` for each routine to offer as a tool. `[]` is core tools only. "
        "A new agent has `host`, and a new routine none."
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
    concurrency: int | None = optional("The most runs at once, 1 to 1,000. The default is 10.")

    def content(self) -> dict[str, Any]:
        """The fields that the client wrote, of those that are a definition's content."""
        content = {
            name: value for name, value in given(self).items() if name in rows.Config.model_fields
        }
        for name in ("appearance", "critic"):
            if content.get(name):
                content[name] = given(content[name])
        if self.only_tools is not None and "only_tools" in content:
            content["only_tools"] = {each.group: each.tools for each in self.only_tools}
        return content
