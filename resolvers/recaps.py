"""The field that writes a recap."""

from typing import Any

import strawberry

from schema.context import Info, acting
from schema.fields import Input
from schema.recaps import Recap, RecapInput, RecapPayload
from services import recaps

NODES: dict[str, Any] = {"rcp": (recaps.recaps_by_id, Recap.of)}


@strawberry.type
class RecapMutations:
    @strawberry.mutation(
        description="Has the utility model recap a session for the caller, from at most its "
        "newest 500 messages. It waits up to two minutes, and counts towards their budget."
    )
    async def recap(self, info: Info, input: Input[RecapInput]) -> RecapPayload:
        row = await recaps.recap(*acting(info), input.session_id, input.scope)
        return RecapPayload(recap=Recap.of(row) if row else None)
