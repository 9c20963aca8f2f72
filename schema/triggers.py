"""Schedules and triggers."""

from datetime import datetime
from typing import Any

import strawberry
from strawberry.scalars import JSON

from models import triggers as rows
from models.agents import RunFor
from schema.common import Node
from schema.context import Info, acting
from schema.fields import described, given, optional, or_none
from schema.members import Member
from services.definition_lists import definitions_by_id
from services.trigger_authors import withholds_payload
from services.webhooks import webhook_url

SETTINGS = "What it watches, whole and up to 32 KB, as `triggerKinds` describes for its type."

strawberry.enum(rows.TriggerType, description="What fires a trigger. More kinds will be added.")
strawberry.enum(
    RunFor,
    description="Whom a schedule runs for: its AUTHOR, or once each for the AUDIENCE, which is the "
    "owner and every active member with USE or EDIT.",
)
strawberry.enum(rows.FilterMatch, description="Whether every rule must hold (AND), or any (OR).")
strawberry.enum(
    rows.FilterOperator,
    description="How a rule compares. A number or Boolean equals a text that spells it. "
    "CONTAINS looks in a text or a list, and IN takes a list as its value.",
)


@strawberry.type(description="When a definition runs by itself.")
class Schedule:
    author_id: strawberry.Private[str | None]
    cron: str = described("Five-field cron, or a name such as `@daily`.")
    timezone: str = described("The IANA zone that the cron is read in.")
    enabled: bool = described("Whether it fires.")
    continue_conversation: bool = described("Whether occurrences share a session.")
    allow_overlap: bool = described(
        "Whether an occurrence runs while an earlier one is unfinished."
    )
    run_for: RunFor = described("Whose rights its runs use.")
    next_run_at: datetime | None = described("Null while it is off.")

    @strawberry.field(description="Who armed it, or took it over. Null for a workspace key.")
    async def author(self, info: Info) -> Member | None:
        return await Member.load(info, self.author_id)

    @staticmethod
    def of(row: rows.Trigger, run_for: RunFor) -> "Schedule":
        assert row.schedule is not None
        return Schedule(
            author_id=row.author_id,
            cron=row.schedule.cron,
            timezone=row.schedule.timezone,
            enabled=row.enabled,
            continue_conversation=bool(row.schedule.continue_conversation),
            allow_overlap=bool(row.schedule.allow_overlap),
            run_for=run_for,
            next_run_at=row.next_run_at,
        )


@strawberry.input(description="When to run.")
class ScheduleInput:
    cron: str = described(
        "Minute, hour, day, month and weekday, or a name such as `@daily`. Up to 500 characters."
    )
    timezone: str | None = described("The IANA zone to read it in.", default="UTC")
    continue_conversation: bool | None = optional(
        "Let occurrences share a session. Omitted, it stays."
    )
    allow_overlap: bool | None = optional(
        "Run even if an earlier one is unfinished. Omitted, it stays."
    )
    run_for: RunFor | None = optional(
        "AUDIENCE is for a private routine's owner with `routine-audiences`, and removes all "
        "grants but `activity`, `notifications` and host tools that are reads. Omitted, it stays."
    )

    def schedule(self) -> rows.Schedule:
        timezone = "UTC" if self.timezone is None else self.timezone
        return rows.Schedule(
            self.cron,
            timezone,
            or_none(self.continue_conversation),
            or_none(self.allow_overlap),
            or_none(self.run_for),
        )


@strawberry.type(description="One test of what fired a trigger.")
class FilterRule:
    attribute: str = described("A dotted path into the input, or a record's attribute.")
    operator: rows.FilterOperator = described("How to compare.")
    value: JSON | None = described("What to compare with.")


@strawberry.type(description="Which calls start a run.")
class TriggerFilter:
    match: rows.FilterMatch = described("How the rules combine.")
    rules: list[FilterRule] = described("The tests.")


@strawberry.input(description="One test of what fired a trigger.")
class FilterRuleInput:
    attribute: str = described(
        "A dotted path into the input, such as `items.0.price`, or the key of a "
        "record's attribute. Up to 256 characters."
    )
    operator: rows.FilterOperator = described("How to compare.")
    value: JSON | None = optional("What to compare with. IS_SET and IS_NOT_SET need none.")


@strawberry.input(description="Which calls start a run.")
class TriggerFilterInput:
    match: rows.FilterMatch = described("How the rules combine.", default=rows.FilterMatch.AND)
    rules: list[FilterRuleInput] = described("1 to 50 tests.")


@strawberry.type(description="The last call that reached a trigger, whether it was on or off.")
class WebhookCall:
    at: datetime = described("When it came.")
    status: int = described("The HTTP status that it was answered with.")
    payload: JSON | None = described("Its body as parsed. If truncated, the start of that as text.")
    truncated: bool = described("Whether it was over 16 KB.")
    payload_withheld: bool = described(
        "If true, `payload` is null. On a private definition, only the author at the time sees it."
    )


@strawberry.type(description="Starts a run when something happens.")
class Trigger(Node):
    row: strawberry.Private[rows.Trigger]
    type: rows.TriggerType = described("What fires it. This never changes.")
    enabled: bool = described("Whether it fires.")
    settings: JSON | None = described("What it watches, as `triggerKinds` describes for its type.")
    continuation_key: str | None = described("A path into the input. Equal values share a session.")

    @strawberry.field(description="A webhook's secret address to POST to. Only its author sees it.")
    def webhook_url(self, info: Info) -> str | None:
        return webhook_url(*acting(info), self.row)

    @strawberry.field(description="Whose rights its runs use. Null for a workspace key.")
    async def author(self, info: Info) -> Member | None:
        return await Member.load(info, self.row.author_id)

    @strawberry.field(description="Null lets every call through.")
    def filter(self) -> TriggerFilter | None:
        if (found := self.row.filter) is None:
            return None
        rules = [
            FilterRule(attribute=r.attribute, operator=r.operator, value=r.value)
            for r in found.rules
        ]
        return TriggerFilter(match=found.match, rules=rules)

    @strawberry.field(description="A webhook's. Null until it has been called.")
    async def last_call(self, info: Info) -> WebhookCall | None:
        if (call := self.row.last_call) is None:
            return None
        definition = await info.context.one(definitions_by_id, self.row.definition_id)
        withheld = not definition or withholds_payload(info.context.caller, definition, self.row)
        return WebhookCall(
            at=call.at,
            status=call.status,
            payload=None if withheld else call.payload,
            truncated=call.truncated,
            payload_withheld=withheld,
        )

    @staticmethod
    def of(row: rows.Trigger) -> "Trigger":
        assert row.type is not None
        return Trigger(
            row=row,
            id=strawberry.ID(row.id),
            type=row.type,
            enabled=row.enabled,
            settings=JSON(row.settings),
            continuation_key=row.continuation_key,
        )


@strawberry.type(description="A type of trigger.")
class TriggerKind:
    type: rows.TriggerType = described("Its name.")
    description: str = described("When it fires, and what its runs' input holds.")
    settings_schema: JSON | None = described("The JSON Schema of its `settings`, if it has any.")


@strawberry.input
class TriggerFields:
    enabled: bool | None = optional(
        "A new one follows its routine's state, and is on for an agent."
    )
    settings: JSON | None = optional(SETTINGS)
    continuation_key: str | None = optional(
        "A dotted path into the input, such as `ticket.id`. Up to 256 characters."
    )
    filter: TriggerFilterInput | None = optional(
        "Calls that do not match start no run. Up to 32 KB."
    )

    def fields(self) -> dict[str, Any]:
        fields = given(self, without=("definition_id", "trigger_id", "type"))
        if self.filter:
            rules = [
                rows.Rule(r.attribute, r.operator, or_none(r.value)) for r in self.filter.rules
            ]
            fields["filter"] = rows.Filter(self.filter.match, rules)
        return fields


@strawberry.input(description="A new trigger, whose runs use the caller's rights.")
class CreateTriggerInput(TriggerFields):
    definition_id: strawberry.ID = described("The routine or agent to run.")
    type: rows.TriggerType = described("What fires it.")


@strawberry.input(description="Changes to a trigger. An omitted field stays; null clears one.")
class UpdateTriggerInput(TriggerFields):
    trigger_id: strawberry.ID = described("The trigger to change. The caller becomes its author.")


@strawberry.input(description="Names a trigger.")
class TriggerIdInput:
    trigger_id: strawberry.ID = described("The trigger to act on.")


@strawberry.type(description="A trigger after a change.")
class TriggerPayload:
    trigger: Trigger = described("The trigger as it is now.")


@strawberry.input(description="A definition's schedule, whose runs then use the caller's rights.")
class SetScheduleInput:
    definition_id: strawberry.ID = described("The routine or agent.")
    schedule: ScheduleInput | None = optional("Null or omitted removes it.")
    enabled: bool | None = optional("Omitted, it stays; a new one is on or off like a new trigger.")
