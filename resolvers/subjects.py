"""Fields that set a session's subject, and attach recaps to it."""

import strawberry

from schema.context import Info, acting
from schema.fields import Input, or_none
from schema.recaps import Recap, RecapPayload
from schema.sessions import Session, SessionPayload
from schema.subjects import RecapIdInput, SetSessionSubjectInput
from services.subjects import attaching, pinning


@strawberry.type
class SubjectMutations:
    @strawberry.mutation(
        description="Sets or clears the record that a session is about. Once it is cleared, a "
        "record can be pinned by itself again."
    )
    async def set_session_subject(
        self, info: Info, input: Input[SetSessionSubjectInput]
    ) -> SessionPayload:
        row = await pinning.set_subject(*acting(info), input.session_id, or_none(input.record_id))
        return SessionPayload(session=Session.of(row))

    @strawberry.mutation(
        description="Copies a recap, once, into the comments of its session's subject, cut at "
        "10,000 characters. Needs `records:write`."
    )
    async def attach_recap(self, info: Info, input: Input[RecapIdInput]) -> RecapPayload:
        row = await attaching.attach_recap(*acting(info), input.recap_id)
        return RecapPayload(recap=Recap.of(row))

    @strawberry.mutation(description="Deletes the comment that `attachRecap` made, if any.")
    async def detach_recap(self, info: Info, input: Input[RecapIdInput]) -> RecapPayload:
        row = await attaching.detach_recap(*acting(info), input.recap_id)
        return RecapPayload(recap=Recap.of(row))
