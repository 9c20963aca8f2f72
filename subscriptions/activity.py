"""The subscription that keeps a dashboard live."""

from collections.abc import AsyncGenerator
from contextlib import aclosing

import strawberry

from schema.activity import ActivityChange
from schema.context import Info, acting
from services.activity.following import activity_changes


@strawberry.type
class ActivitySubscriptions:
    @strawberry.subscription(
        graphql_type=ActivityChange,
        description="Each changed run, with its summary and day. The first change is empty and "
        "says that the stream is live: query then, and again after every reconnection.",
    )
    async def activity_changed(self, info: Info) -> AsyncGenerator[list[ActivityChange], None]:
        async with aclosing(activity_changes(*acting(info))) as stream:
            async for batch in stream:
                yield [ActivityChange.of(change) for change in batch]
