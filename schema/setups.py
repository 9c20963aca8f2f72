"""Setups, which are a definition with its schedule and triggers, and their templates."""

import strawberry
from strawberry.scalars import JSON

from models.agents import Config, DefinitionKind, Visibility
from models.triggers import TriggerType
from schema.agents import AgentContentInput
from schema.content import AnswerChecks
from schema.fields import described, given, optional, or_none
from schema.routines import RoutineContentInput
from schema.triggers import SETTINGS, ScheduleInput, TriggerFields, TriggerFilterInput
from services import templates
from services.setups import WantedSetup, WantedTrigger


@strawberry.type(description="A ready-made setup, which `applySetup` takes by its id.")
class Template(AnswerChecks):
    id: strawberry.ID = described("Stable, such as `ticket-triage`.")
    kind: DefinitionKind = described("What it makes.")
    name: str = described("The name to show, which the definition gets too.")
    description: str = described("What it is for.")
    instructions: str = described("The system prompt.")
    tool_groups: list[str] = described("The groups of tools that it grants.")
    cron: str | None = described("Its schedule, in UTC, if it has one.")
    trigger_types: list[TriggerType] = described("The triggers that it adds.")

    @staticmethod
    def of(template: templates.Template) -> "Template":
        config = Config.model_validate(template.content)
        return Template(
            config=config,
            id=strawberry.ID(template.id),
            kind=template.kind,
            name=config.name,
            description=config.description,
            instructions=config.instructions,
            tool_groups=config.tool_groups,
            cron=template.cron,
            trigger_types=list(template.triggers),
        )


@strawberry.input(description="A setup's trigger. A new one is off, and others stay as they are.")
class SetupTriggerInput:
    trigger_id: strawberry.ID | None = optional("One to keep. Alone, it changes nothing.")
    type: TriggerType | None = optional("What fires a new one.")
    settings: JSON | None = optional(SETTINGS)
    continuation_key: str | None = optional(
        "A dotted path into the input, such as `ticket.id`. Up to 256 characters."
    )
    filter: TriggerFilterInput | None = optional(
        "Calls that do not match start no run. Up to 32 KB."
    )

    def wanted(self) -> WantedTrigger:
        fields = TriggerFields(**given(self, without=("trigger_id", "type"))).fields()
        return WantedTrigger(or_none(self.trigger_id), or_none(self.type), fields)


@strawberry.input(
    description="An agent or a routine with its schedule and triggers. An omitted field stays as "
    "the definition or the template has it; null resets one."
)
class ApplySetupInput(AgentContentInput, RoutineContentInput):
    definition_id: strawberry.ID | None = optional("The one to change. Omit it to make one.")
    expected_version: int | None = optional("Refuse with CONFLICT unless it is at this version.")
    template_id: strawberry.ID | None = optional("The template to make a new one from.")
    kind: DefinitionKind | None = optional("What to make, if there is no template.")
    name: str | None = optional("Up to 128 characters. An agent needs one of its own.")
    instructions: str | None = optional("The system prompt, up to 100,000 characters.")
    visibility: Visibility | None = optional(
        "A new one is WORKSPACE. A change is as `setVisibility`."
    )
    schedule: ScheduleInput | None = optional("A new one is off. Null removes it.")
    triggers: list[SetupTriggerInput] | None = optional(
        "All that it is to have, up to 20. Those that are not listed are deleted."
    )

    def wanted(self) -> WantedSetup:
        triggers = [each.wanted() for each in self.triggers or ()]
        return WantedSetup(
            definition_id=or_none(self.definition_id),
            template_id=or_none(self.template_id),
            kind=or_none(self.kind),
            expected_version=or_none(self.expected_version),
            visibility=or_none(self.visibility),
            content=self.content(),
            sets_schedule="schedule" in given(self),
            schedule=self.schedule.schedule() if self.schedule else None,
            triggers=triggers if "triggers" in given(self) else None,
        )
