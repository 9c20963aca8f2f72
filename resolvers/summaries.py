"""The fields that compact a session, and show what its model was sent."""

from typing import Annotated

import strawberry

from schema.context import Info, acting
from schema.fields import Input
from schema.sessions import Session, SessionIdInput, SessionPayload
from schema.summaries import ModelInput
from services import summaries


@strawberry.type
class SummaryQueries:
    @strawberry.field(
        description="What the provider was sent for one step, for the session's owner if they can "
        "edit its agent. Null for a message that no step of this session wrote."
    )
    async def model_input(
        self,
        info: Info,
        message_id: Annotated[
            strawberry.ID, strawberry.argument(description="The message that the step wrote.")
        ],
    ) -> ModelInput | None:
        sent = await summaries.model_input(*acting(info), message_id)
        return ModelInput(model=sent.model, format=sent.format, body=sent.body) if sent else None


@strawberry.type
class SummaryMutations:
    @strawberry.mutation(
        description="Summarises the conversation for its model, after any running turn. It returns "
        "at once, and `CompactionFinished` reports. For the owner, on whose budget it counts."
    )
    async def compact_session(self, info: Info, input: Input[SessionIdInput]) -> SessionPayload:
        row = await summaries.compact_session(*acting(info), input.session_id)
        return SessionPayload(session=Session.of(row))
