"""Ids that a process remembers as special, so that all others take the quick way unasked."""

from infra.database import Statement
from models.signals import Changed
from services.context import Context

LOOK_SECONDS = 1


async def keep_flagged(ctx: Context, known: set[str], topic: str, find: Statement[str]) -> None:
    """A signal of `topic` and an id adds it at once, and a look each second covers a lost one.

    None is dropped: one that is no longer special only costs the question that it always did.
    """

    def hear(signal: Changed) -> None:
        if signal.topic.startswith(topic):
            known.add(signal.topic.removeprefix(topic))

    async def look() -> None:
        known.update(await ctx.db.all(find))

    ctx.bus.on(Changed, hear)
    await look()
    ctx.tasks.every(LOOK_SECONDS, look)
