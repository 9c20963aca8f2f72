"""Stores what a person typed on a card, and tells the model what now exists."""

from collections.abc import Sequence
from typing import Any

from models.mcp import McpServer
from models.waits import Wait, WaitKind, WaitState
from services.access import Caller
from services.context import Context
from services.errors import Refusal, invalid
from services.mcp.access import list_servers
from services.permissions import Permission
from services.secrets.variables import store_variable
from services.setup_requests.items import Item, card_of, looked_up
from services.turns.calls import open_waits, settle
from services.turns.commit import committing, whole
from services.turns.edit import Edit
from services.turns.people import require_writable
from services.waits import Waiting, own_wait


class _TooLate(Exception):
    """Undoes the storing, since the card was settled meanwhile."""


async def answer_setup_request(
    ctx: Context, caller: Caller, wait_id: str, values: Sequence[tuple[str, str]]
) -> Waiting:
    """`values` are by item id. The first answer stands, and is stored whole or not at all."""
    wait = (waiting := await own_wait(ctx, caller, wait_id, WaitKind.SETUP)).wait
    if wait.state != WaitState.OPEN:
        return waiting
    card, typed = card_of(wait.preview), dict(values)
    keys = {item.id: item for item in card.items if not item.catalog_id}
    if len(typed) < len(values) or typed.keys() - keys.keys():
        raise invalid("values", "must name only the card's keys by `itemId`, each at most once")
    reports = [
        item.report(exists=True) if item.id in typed else await _report(ctx, caller, item)
        for item in card.items
    ]
    stored = [(keys[item_id], value) for item_id, value in typed.items()]
    await whole(ctx, _store(ctx, caller, wait, stored, {"items": [*reports, *card.existing]}))
    return await own_wait(ctx, caller, wait_id, WaitKind.SETUP)


async def _report(ctx: Context, caller: Caller, item: Item) -> dict[str, Any]:
    try:
        return await looked_up(ctx.db, caller, item)
    except Refusal:  # they have lost the right since, and can still decline
        return item.report(exists=False)


async def _store(
    ctx: Context, caller: Caller, wait: Wait, values: Sequence[tuple[Item, str]], result: Any
) -> None:
    def answer(edit: Edit) -> None:
        require_writable(edit.session)
        if wait.id not in {each.id for each in open_waits(edit)}:
            raise _TooLate
        settle(edit, edit.waits[wait.id], WaitState.ANSWERED, result)

    try:
        async with committing(ctx) as commits:
            for item, value in values:
                place = (item.scope, item.definition_id, item.name)
                try:
                    await store_variable(ctx, commits.tx, caller, *place, value)
                except Refusal as refusal:
                    message = f"{item.name}: {refusal.message}"
                    raise Refusal(refusal.code, message, field="values", itemId=item.id) from None
            await commits.apply(await commits.lock_visible(wait.session_id, caller), answer)
    except _TooLate:
        return


async def connectable_servers(ctx: Context, caller: Caller) -> list[McpServer]:
    connects = caller.may(Permission.ADD_CONNECTORS) or caller.may(Permission.MANAGE_CONNECTORS)
    return await list_servers(ctx, caller) if connects else []
