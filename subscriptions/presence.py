"""The subscription to who is here and who is typing."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Annotated

import strawberry

from schema.context import Info, acting
from schema.fields import about
from schema.presence import PresenceChange
from services.presence import watch_presence


@strawberry.type
class PresenceSubscriptions:
    @strawberry.subscription(
        graphql_type=PresenceChange,
        description="Sends who is here and who is typing, then each change, at most ten times a "
        "second. The caller is here for as long as it is open. For participants. It has no replay.",
    )
    async def presence_changed(
        self, info: Info, session_id: Annotated[strawberry.ID, about("The session to be in.")]
    ) -> AsyncGenerator[list[PresenceChange], None]:
        async with aclosing(await watch_presence(*acting(info), session_id)) as stream:
            async for batch in stream:
                yield [PresenceChange.of(change) for change in batch]
