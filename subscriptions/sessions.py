"""Subscription fields. Each yields batches, so that all that is waiting is written at once."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Annotated

import strawberry

from schema.context import Info, acting
from schema.events import SessionEvent, present
from schema.fields import Input, about, or_none
from schema.sending import SendMessageInput
from services import answers, events
from services.errors import Code, Refusal, invalid

Batches = AsyncGenerator[list[SessionEvent], None]


def _last_event_id(info: Info) -> int | None:
    if not (header := info.context.last_event_id):
        return None
    if not (header.isascii() and header.isdigit() and len(header) < 10):
        raise invalid("Last-Event-ID", "must be the `seq` of an event")
    return int(header)


@strawberry.type
class SessionSubscriptions:
    @strawberry.subscription(
        graphql_type=SessionEvent,
        description="Replays the stored events after a cursor, sends `UpToDate`, then follows "
        "live, starting with the draft of any answer in flight.",
    )
    async def session_events(
        self,
        info: Info,
        session_id: Annotated[strawberry.ID, about("The session to follow.")],
        after_seq: Annotated[
            int | None,
            about("The last `seq` seen. Omit it to start from now. `Last-Event-ID` overrides it."),
        ] = strawberry.UNSET,
    ) -> Batches:
        if (seen := _last_event_id(info)) is not None:
            after_seq = seen
        stream = await events.session_events(
            *acting(info), session_id, or_none(after_seq), info.context.shortcut
        )
        async with aclosing(stream):
            async for batch in stream:
                yield present(batch)

    @strawberry.subscription(
        graphql_type=SessionEvent,
        description="Sends a message, and streams from it to the `TurnEnded` of the turn that "
        "reads it. A repeat with the same `clientMessageId` attaches to the same turn; on a "
        "WebSocket that id is required, because clients resubscribe by themselves.",
    )
    async def converse(
        self,
        info: Info,
        input: Input[SendMessageInput],
        cancel_on_disconnect: Annotated[
            bool | None, about("Stop the turn if this stream is closed early.")
        ] = False,
    ) -> Batches:
        if info.context.only_reads:
            raise Refusal(Code.BAD_REQUEST, "`converse` sends a message, so send it with POST.")
        if info.context.on_socket and not input.client_message_id:
            raise invalid("clientMessageId", "is required on a WebSocket, so that a retry is safe")
        stream = answers.converse(
            *acting(info),
            input.outgoing(),
            bool(cancel_on_disconnect),
            _last_event_id(info) or 0,
            info.context.shortcut,
        )
        async with aclosing(stream):
            async for batch in stream:
                yield present(batch)
