"""Whose tool calls show their arguments and results to whom."""

from sqlalchemy import select, text, true

from infra.database import Queries, Statement
from models.agents import HIDES_TOOL_DETAILS, Definition, definitions
from models.signals import Changed
from services.access import ANY_ID, ONE_ID, Caller, editable_by_caller
from services.context import Context
from services.flags import keep_flagged

_TOPIC = "hiding:"
_hiding = select(definitions.c.id).where(text(HIDES_TOOL_DETAILS))
_ALL = Statement(_hiding, lambda record: str(record["id"]))
_ONE = Statement(_hiding.where(definitions.c.id == ONE_ID), _ALL.read)
_FROM_CALLER = Statement(
    _hiding.where(definitions.c.id == ANY_ID, editable_by_caller().is_not(true())), _ALL.read
)


async def watch(ctx: Context) -> None:
    await keep_flagged(ctx, ctx.hiding, _TOPIC, _ALL)


def announce(ctx: Context, definition: Definition) -> None:
    """Before it is committed, since a flag that comes early hides nothing."""
    if definition.config.hide_tool_details:
        ctx.bus.publish(Changed(_TOPIC + definition.id))


async def hiding_from(ctx: Context, caller: Caller, definition_ids: list[str]) -> dict[str, bool]:
    """By the newest version, so that switching it on also covers the calls made so far."""
    return dict.fromkeys(await ctx.db.all(_FROM_CALLER, ids=definition_ids, **caller.scope), True)


async def hides(db: Queries, definition_id: str) -> bool:
    """From anyone."""
    return bool(await db.all(_ONE, wanted=definition_id))
