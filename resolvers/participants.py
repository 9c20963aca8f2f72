"""Fields that share a session."""

from typing import Annotated

import strawberry

from schema.context import Info, acting
from schema.fields import Input, about
from schema.participants import AddParticipantInput, RemoveParticipantInput
from schema.sessions import Session, SessionPayload
from services import participants, session_lists


@strawberry.type
class ParticipantQueries:
    @strawberry.field(description="The space that has the caller and exactly these members.")
    async def space_for(
        self, info: Info, member_ids: Annotated[list[strawberry.ID], about("The others in it.")]
    ) -> Session | None:
        row = await session_lists.space_for(*acting(info), [*member_ids])
        return Session.of(row) if row else None


@strawberry.type
class ParticipantMutations:
    @strawberry.mutation(description="Invites someone, or changes their role. For the owner.")
    async def add_participant(
        self, info: Info, input: Input[AddParticipantInput]
    ) -> SessionPayload:
        row = await participants.add_participant(
            *acting(info), input.session_id, input.invitation()
        )
        return SessionPayload(session=Session.of(row))

    @strawberry.mutation(
        description="Ends someone's access, streams, turn and approvals in it. For the owner."
    )
    async def remove_participant(
        self, info: Info, input: Input[RemoveParticipantInput]
    ) -> SessionPayload:
        row = await participants.remove_participant(
            *acting(info), input.session_id, input.member_id
        )
        return SessionPayload(session=Session.of(row))
