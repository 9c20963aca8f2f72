"""The subscription that answers a question about a conversation."""

from collections.abc import AsyncGenerator
from contextlib import aclosing

import strawberry

from schema.context import Info, acting
from schema.fields import Input
from schema.rewriting import AsideDelta, AsideInput
from services.asides import aside
from services.errors import Code, Refusal


@strawberry.type
class AsideSubscriptions:
    @strawberry.subscription(
        graphql_type=AsideDelta,
        description="Streams the agent's short answer about a session as it stands, even while a "
        "turn runs. It has no tools, and only its usage is stored. A whole answer ends in a frame "
        "with a `finishReason`, and any other in an error. For the session's starter.",
    )
    async def aside(
        self, info: Info, input: Input[AsideInput]
    ) -> AsyncGenerator[list[AsideDelta], None]:
        if info.context.only_reads:
            raise Refusal(Code.BAD_REQUEST, "`aside` calls a model, so send it with POST.")
        earlier = [each.exchange() for each in input.earlier or ()]
        stream = aside(*acting(info), input.session_id, earlier, input.question)
        async with aclosing(stream):
            async for piece in stream:
                yield [AsideDelta(rendered={}, text=piece.text, finish_reason=piece.finish_reason)]
