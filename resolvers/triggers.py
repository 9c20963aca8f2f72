"""Fields about triggers and schedules. One that is on needs `agents:manage`."""

import strawberry
from strawberry.scalars import JSON

from schema.common import DeletePayload
from schema.context import Info, acting
from schema.fields import Input, or_none
from schema.routines import DefinitionPayload, present_definition
from schema.triggers import (
    CreateTriggerInput,
    SetScheduleInput,
    Trigger,
    TriggerIdInput,
    TriggerKind,
    TriggerPayload,
    UpdateTriggerInput,
)
from services import triggers


@strawberry.type
class TriggerQueries:
    @strawberry.field(description="The types of trigger that this server has. Not for guests.")
    def trigger_kinds(self, info: Info) -> list[TriggerKind]:
        return [
            TriggerKind(
                type=type, description=kind.description, settings_schema=JSON(kind.settings_schema)
            )
            for type, kind in triggers.trigger_kinds(*acting(info)).items()
        ]


@strawberry.type
class TriggerMutations:
    @strawberry.mutation(
        description="Sets or removes a schedule. One that is on needs `agents:manage`."
    )
    async def set_schedule(self, info: Info, input: Input[SetScheduleInput]) -> DefinitionPayload:
        schedule = input.schedule.schedule() if input.schedule else None
        row, removed = await triggers.set_schedule(
            *acting(info), input.definition_id, schedule, or_none(input.enabled)
        )
        return DefinitionPayload(definition=present_definition(row), removed_grants=removed)

    @strawberry.mutation(description="Adds a trigger. One that is on needs `agents:manage`.")
    async def create_trigger(self, info: Info, input: Input[CreateTriggerInput]) -> TriggerPayload:
        row = await triggers.create_trigger(
            *acting(info), input.definition_id, input.type, input.fields()
        )
        return TriggerPayload(trigger=Trigger.of(row))

    @strawberry.mutation(description="Changes a trigger. A new author gives it a new address.")
    async def update_trigger(self, info: Info, input: Input[UpdateTriggerInput]) -> TriggerPayload:
        row = await triggers.update_trigger(*acting(info), input.trigger_id, input.fields())
        return TriggerPayload(trigger=Trigger.of(row))

    @strawberry.mutation(description="Gives a webhook a new address. The old one is 404 at once.")
    async def rotate_webhook(self, info: Info, input: Input[TriggerIdInput]) -> TriggerPayload:
        row = await triggers.rotate_webhook(*acting(info), input.trigger_id)
        return TriggerPayload(trigger=Trigger.of(row))

    @strawberry.mutation(description="Deletes a trigger. Runs that it has queued still run.")
    async def delete_trigger(self, info: Info, input: Input[TriggerIdInput]) -> DeletePayload:
        await triggers.delete_trigger(*acting(info), input.trigger_id)
        return DeletePayload(deleted_id=input.trigger_id)
