"""The content of agents and routines, and its versions."""

import asyncio
from datetime import datetime
from itertools import compress
from typing import Any

import strawberry
from strawberry.scalars import JSON

from models import agents as rows
from schema.context import Info
from schema.fields import (
    described,
    given,
    optional,
)
from schema.skills import SkillUse, SkillUseInput
from services.permissions import Permission
from services.tools.descriptors import ROUTINE_GRANT
from services.tools.routines import granted_routines, hidden_routines

strawberry.enum(rows.ReasoningEffort, description="How long a model thinks before it answers.")


SHOWN_GROUPS = "Its groups of tools, less private routines that the caller can't see."


async def shown_groups(info: Info, config: rows.Config) -> list[str]:
    async def fetch(ids: list[str]) -> dict[str, bool]:
        hidden = await hidden_routines(info.context.services.db, info.context.caller, ids)
        return dict.fromkeys(hidden, True)

    ids = granted_routines(config.tool_groups)
    answers = await asyncio.gather(*(info.context.load("hidden", fetch, each) for each in ids))
    left_out = {ROUTINE_GRANT + each for each in compress(ids, answers)}
    return [group for group in config.tool_groups if group not in left_out]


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

    @strawberry.field(description="Its skills, 20 at most. Empty for guests.")
    def skills(self, info: Info) -> list[SkillUse]:
        allowed = info.context.caller.may(Permission.READ_DEFINITIONS)
        return [SkillUse.of(use) for use in self.config.skills] if allowed else []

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

    @strawberry.field(
        description="The model reads only the question and final answer of this many earlier "
        "exchanges. Null means the whole conversation."
    )
    def history_window(self) -> int | None:
        return self.config.history_window

    @strawberry.field(description="A turn takes no further step once it has used these tokens.")
    def token_budget(self) -> int | None:
        return self.config.token_budget

    @strawberry.field(description="A turn takes no further step once it has cost these dollars.")
    def cost_budget(self) -> float | None:
        return self.config.cost_budget

    @strawberry.field(
        description="Whether those who cannot edit it see its tool calls without their arguments "
        "and results."
    )
    def hide_tool_details(self) -> bool:
        return self.config.hide_tool_details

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
    created_at: datetime = described("When it was saved.")

    @strawberry.field(description=SHOWN_GROUPS)
    async def tool_groups(self, info: Info) -> list[str]:
        return await shown_groups(info, self.config)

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
            created_at=row.created_at,
        )


@strawberry.input
class ContentInput:
    description: str | None = optional("Up to 2,000 characters.")
    model: str | None = optional(
        "`provider:name`, in up to 200 characters. Without one, the server's default is used."
    )
    fallback_models: list[str] | None = optional("Up to 5 models, tried in order.")
    reasoning_effort: rows.ReasoningEffort | None = optional("For models that can reason.")
    max_output_tokens: int | None = optional("The most that one step may write.")
    tool_groups: list[str] | None = optional(
        "Groups and resources, as `toolCatalog` names them: 100 at most, of which 20 can be "
        "routines. `[]` is core tools only. A new agent "
        "has each built-in group that is set up, but `notifications` and `variables`. A new "
        "routine has none."
    )
    only_tools: list[ToolSelectionInput] | None = optional(
        "Narrows groups to named tools, 200 at most for each."
    )
    skills: list[SkillUseInput] | None = optional("All the skills that it is to have, up to 20.")
    ask_tools: list[str] | None = optional("Up to 200 tools that always ask first, reads too.")
    automatic_tools: list[str] | None = optional("Up to 200 write tools that run without asking.")
    approval_timeout: int | None = optional("In seconds, up to 30 days. The default is 24 hours.")
    decline_approvals_on_message: bool | None = optional(
        "Whether a message rejects open approvals."
    )
    max_steps: int | None = optional("The most model calls in a turn, 1 to 200. The default is 25.")
    history_window: int | None = optional(
        "How many earlier exchanges the model reads, 0 to 50. Null, the default, means all."
    )
    token_budget: int | None = optional("The tokens after which a turn takes no further step.")
    cost_budget: float | None = optional("The dollars after which a turn takes no further step.")
    concurrency: int | None = optional("The most runs at once, 1 to 1,000. The default is 10.")
    hide_tool_details: bool | None = optional(
        "Hides the arguments and results of its tool calls from those who cannot edit it."
    )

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
        if content.get("skills"):
            content["skills"] = [
                {name: value for name, value in given(use).items() if value is not None}
                for use in content["skills"]
            ]
        return content
