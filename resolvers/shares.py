"""Fields that change who has access to an agent or a routine."""

import strawberry

from schema.common import DeletePayload
from schema.context import Info, acting
from schema.fields import Input
from schema.routines import DefinitionPayload, present_definition
from schema.shares import (
    DefinitionIdInput,
    SetVisibilityInput,
    ShareDefinitionInput,
    UnshareDefinitionInput,
)
from services import shares


@strawberry.type
class ShareMutations:
    @strawberry.mutation(
        description="For whoever `canShare` it. A change makes the caller the author of an enabled "
        "schedule and, going private, of the triggers, whose addresses then change."
    )
    async def set_visibility(
        self, info: Info, input: Input[SetVisibilityInput]
    ) -> DefinitionPayload:
        row = await shares.set_visibility(*acting(info), input.definition_id, input.visibility)
        return DefinitionPayload(definition=present_definition(row))

    @strawberry.mutation(description="Gives access or changes it. For whoever `canShare` it.")
    async def share_definition(
        self, info: Info, input: Input[ShareDefinitionInput]
    ) -> DefinitionPayload:
        row = await shares.share(
            *acting(info), input.definition_id, list(input.member_ids), input.level
        )
        return DefinitionPayload(definition=present_definition(row))

    @strawberry.mutation(description="Withdraws a member's access. For whoever `canShare` it.")
    async def unshare_definition(
        self, info: Info, input: Input[UnshareDefinitionInput]
    ) -> DefinitionPayload:
        row = await shares.unshare(*acting(info), input.definition_id, input.member_id)
        return DefinitionPayload(definition=present_definition(row))

    @strawberry.mutation(
        description="Gives up the caller's own share. A routine then no longer runs for them."
    )
    async def leave_definition(self, info: Info, input: Input[DefinitionIdInput]) -> DeletePayload:
        await shares.leave(*acting(info), input.definition_id)
        return DeletePayload(deleted_id=input.definition_id)
