"""The subscription that keeps a sidebar right."""

from collections.abc import AsyncGenerator
from contextlib import aclosing

import strawberry

from schema.context import Info
from schema.inbox import InboxChange
from services import participants
from services.session_lists import sessions_by_id


@strawberry.type
class InboxSubscriptions:
    @strawberry.subscription(
        graphql_type=InboxChange,
        description="Sends the caller's counts at once, then each notification and chat that "
        "changes. Await the first frame, query once, and apply the rest. It has no replay.",
    )
    async def inbox_changed(self, info: Info) -> AsyncGenerator[list[InboxChange], None]:
        context = info.context
        async with aclosing(context.services.ringer.inbox(context.caller)) as stream:
            async for batch in stream:
                own_rows = {key: [row] for key, row in batch.own_rows.items()}
                with context.knowing(
                    {
                        sessions_by_id: batch.sessions,
                        participants.own_rows: own_rows,
                        "names": batch.names,
                    }
                ):
                    yield [InboxChange.of(change) for change in batch.changes]
