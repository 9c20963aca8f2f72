"""To be written."""

from engine.tools.base import Handler, Invocation, Outcome


async def redacted(invocation: Invocation, handler: Handler) -> Outcome:
    return await handler(invocation)
