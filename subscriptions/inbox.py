"""The subscription that keeps a sidebar right."""

from collections.abc import AsyncGenerator
from contextlib import aclosing

import strawberry

from schema.context import Info, acting
from schema.inbox import InboxChange
from services.inbox.following import follow_inbox


@strawberry.type
class InboxSubscriptions:
    @strawberry.subscription(
        graphql_type=InboxChange,
        description="Sends the caller's counts at once, then each notification and chat that "
        "changes. Await the first frame, query once, and apply the rest. It has no replay.",
    )
    async def inbox_changed(self, info: Info) -> AsyncGenerator[list[InboxChange], None]:
        async with aclosing(follow_inbox(*acting(info))) as stream:
            async for batch in stream:
                yield [InboxChange.of(change) for change in batch]
