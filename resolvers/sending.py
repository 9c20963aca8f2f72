"""Fields that send a message, or stop or steer a turn."""

import strawberry

from schema.context import Info, acting
from schema.fields import Input, or_none
from schema.messages import Message, Turn
from schema.sending import (
    SendMessageInput,
    SendMessagePayload,
    StopSessionInput,
    StopSessionPayload,
    TurnIdInput,
    TurnPayload,
)
from schema.sessions import Session, SessionIdInput, SessionPayload
from services import answers, sending, steering, stopping


@strawberry.type
class SendingMutations:
    @strawberry.mutation(description="Stores a message and returns. Its turn runs on the server.")
    async def send_message(self, info: Info, input: Input[SendMessageInput]) -> SendMessagePayload:
        sent = await sending.send(*acting(info), input.outgoing())
        return SendMessagePayload(
            message=Message.of(sent.message),
            session=Session.of(sent.session),
            after_seq=sent.after_seq,
        )

    @strawberry.mutation(description="Sends a message, and returns when its turn has ended.")
    async def send_message_and_wait(
        self, info: Info, input: Input[SendMessageInput]
    ) -> TurnPayload:
        turn, session = await answers.send_and_wait(*acting(info), input.outgoing())
        return TurnPayload(turn=Turn.of(turn), session=Session.of(session))

    @strawberry.mutation(description="Stops a turn, keeping its text, or withdraws a message.")
    async def stop_session(self, info: Info, input: Input[StopSessionInput]) -> StopSessionPayload:
        outcome, session = await stopping.stop_session(
            *acting(info),
            input.session_id,
            or_none(input.turn_id),
            or_none(input.client_message_id),
        )
        return StopSessionPayload(outcome=outcome, session=Session.of(session))

    @strawberry.mutation(description="Starts a new turn where a failed one left off.")
    async def retry_turn(self, info: Info, input: Input[TurnIdInput]) -> TurnPayload:
        turn, session = await steering.retry_turn(*acting(info), input.turn_id)
        return TurnPayload(turn=Turn.of(turn), session=Session.of(session))

    @strawberry.mutation(
        description="Has the running turn read the caller's queued messages at its next step, "
        "even if it was about to finish."
    )
    async def read_queued_messages(
        self, info: Info, input: Input[SessionIdInput]
    ) -> SessionPayload:
        session = await steering.read_queued_messages(*acting(info), input.session_id)
        return SessionPayload(session=Session.of(session))
