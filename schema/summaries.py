"""A session's summary, and the input of a step."""

import asyncio
from datetime import datetime
from functools import partial

import strawberry
from strawberry.scalars import JSON

from models import sessions as rows
from models.summaries import CompactionOutcome
from schema.context import Info, acting
from schema.fields import described
from services import summaries
from services.tools.hiding import hiding_from

strawberry.enum(CompactionOutcome, description="How a compaction ended.")


@strawberry.type(description="What the model reads in place of a session's earlier messages.")
class Summary:
    text: str | None = described(
        "Up to 16,000 bytes. It can quote tool results, so it is null where those are hidden."
    )
    until_position: int = described("It covers the messages before this `position`.")
    model: str = described("The model that wrote it.")
    created_at: datetime = described("When it was written.")


@strawberry.type(description="The request that a provider was sent for one step.")
class ModelInput:
    model: str = described("`provider:name`.")
    format: str = described("The wire format: `chat`, `responses` or `anthropic`.")
    body: JSON = described("The request's body, without the bytes of pictures.")


@strawberry.type
class HasSummary:
    row: strawberry.Private[rows.Session]

    @strawberry.field(description="Whether a `compactSession` has yet to report.")
    def compacting(self) -> bool:
        return self.row.compaction is not None

    @strawberry.field(description="The newest summary. Null until the session is compacted.")
    async def summary(self, info: Info) -> Summary | None:
        if not self.row.folded_until:
            return None
        context = info.context
        found = await context.many(summaries.newest_summaries, "session_id", self.row.id)
        if not found:
            return None
        fetch = partial(hiding_from, *acting(info))
        hiding = [context.load("hiding", fetch, each) for each in found[0].definition_ids]
        return Summary(
            text=None if any(await asyncio.gather(*hiding)) else found[0].text,
            until_position=found[0].until_position,
            model=found[0].model,
            created_at=found[0].created_at,
        )
