"""Fields that edit or amend a message, or fork a session."""

import strawberry

from schema.context import Info, acting
from schema.fields import Input, or_none
from schema.messages import Message
from schema.rewriting import (
    AmendMessageInput,
    AmendMessagePayload,
    EditMessageInput,
    ForkSessionInput,
)
from schema.sending import SendMessagePayload
from schema.sessions import Session, SessionPayload
from services import editing, forking


@strawberry.type
class RewritingMutations:
    @strawberry.mutation(
        description="Replaces one of the owner's messages with a new one, drops all that follows "
        "and starts a turn. Refused while a turn runs, in a discussion, and if it would drop "
        "another person's message."
    )
    async def edit_message(self, info: Info, input: Input[EditMessageInput]) -> SendMessagePayload:
        edited = await editing.edit_message(
            *acting(info), input.message_id, input.text, or_none(input.client_message_id)
        )
        return SendMessagePayload(
            message=Message.of(edited.message),
            session=Session.of(edited.session),
            after_seq=edited.after_seq,
        )

    @strawberry.mutation(
        description="Rewrites the caller's own text in place, and runs nothing. Refused while a "
        "turn runs, and once the agent or another person has written after it."
    )
    async def amend_message(
        self, info: Info, input: Input[AmendMessageInput]
    ) -> AmendMessagePayload:
        message, session = await editing.amend_message(*acting(info), input.message_id, input.text)
        return AmendMessagePayload(message=Message.of(message), session=Session.of(session))

    @strawberry.mutation(
        description="Copies a chat's stored messages into a new one that is the caller's alone, "
        "even while a turn runs. Unfinished tool calls are CANCELLED in the copy."
    )
    async def fork_session(self, info: Info, input: Input[ForkSessionInput]) -> SessionPayload:
        aside = or_none(input.aside)
        asked = forking.Forking(
            input.session_id,
            or_none(input.at_message_id),
            aside.exchange() if aside else None,
            or_none(input.idempotency_key),
        )
        return SessionPayload(session=Session.of(await forking.fork_session(*acting(info), asked)))
