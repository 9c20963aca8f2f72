"""Whose tool calls show their arguments and results to whom."""

from sqlalchemy import select, true

from infra.database import Statement
from models.agents import definitions
from services.access import ANY_ID, HIDES_TOOL_DETAILS, Caller, editable_by_caller
from services.context import Context

_HIDING = Statement(
    select(definitions.c.id).where(
        definitions.c.id == ANY_ID, editable_by_caller().is_not(true()), HIDES_TOOL_DETAILS
    ),
    lambda record: (str(record["id"]), True),
)


async def hiding_from(ctx: Context, caller: Caller, definition_ids: list[str]) -> dict[str, bool]:
    """By the newest version, so that switching it on also covers the calls made so far."""
    return dict(await ctx.db.all(_HIDING, ids=definition_ids, **caller.scope))
