"""Fields that find, make, change and delete sessions."""

from typing import Annotated

import strawberry

from infra.tasks import paced
from schema.common import Connection, DeletePayload
from schema.context import Info, acting
from schema.fields import DEFAULT_PAGE_SIZE, After, First, Id, Input, about, or_none, page_size
from schema.session_inputs import (
    CreateSessionInput,
    ImportSessionInput,
    SessionFilter,
    UpdateSessionInput,
)
from schema.sessions import Session, SessionIdInput, SessionPayload
from services import session_lists, sessions
from services.session_lists import SessionOrder
from services.transcripts.importing import import_texts


@strawberry.type
class SessionQueries:
    @strawberry.field(description="A session, or null if the caller can see none with this id.")
    async def session(self, info: Info, id: Id) -> Session | None:
        row = await session_lists.find_session(*acting(info), id)
        return Session.of(row) if row else None

    @strawberry.field(description="The caller's sessions, newest first.")
    async def sessions(
        self,
        info: Info,
        filter: Annotated[SessionFilter | None, about("Which ones.")] = strawberry.UNSET,
        order_by: Annotated[SessionOrder | None, about("What is new.")] = SessionOrder.CREATED,
        first: First = DEFAULT_PAGE_SIZE,
        after: After = strawberry.UNSET,
    ) -> Connection[Session]:
        filters, order = (filter or SessionFilter()).values(), order_by or SessionOrder.CREATED
        page = await session_lists.list_sessions(
            *acting(info), filters, order, page_size(first), or_none(after)
        )
        return Connection(page=page, present=Session.of)


@strawberry.type
class SessionMutations:
    @strawberry.mutation(description="Starts an empty session. `sendMessage` can start one too.")
    async def create_session(self, info: Info, input: Input[CreateSessionInput]) -> SessionPayload:
        row = await sessions.create_session(*acting(info), input.details(), input.invited())
        return SessionPayload(session=Session.of(row))

    @strawberry.mutation(description="Stores a whole transcript as a new session, or none of it.")
    async def import_session(self, info: Info, input: Input[ImportSessionInput]) -> SessionPayload:
        transcript = [
            (message.role, message.text, or_none(message.created_at))
            async for message in paced(input.messages)
        ]
        row = await import_texts(*acting(info), input.details(), input.invited(), transcript)
        return SessionPayload(session=Session.of(row))

    @strawberry.mutation(description="Renames, archives, restores or otherwise changes a session.")
    async def update_session(self, info: Info, input: Input[UpdateSessionInput]) -> SessionPayload:
        row = await sessions.update_session(
            *acting(info), input.session_id, input.details(), or_none(input.archived)
        )
        return SessionPayload(session=Session.of(row))

    @strawberry.mutation(description="Stops a session's turn, and removes its content for good.")
    async def delete_session(self, info: Info, input: Input[SessionIdInput]) -> DeletePayload:
        await sessions.delete_session(*acting(info), input.session_id)
        return DeletePayload(deleted_id=input.session_id)
