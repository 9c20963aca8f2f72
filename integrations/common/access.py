"""Who sees which installations and linked accounts, and the server's own reads of them."""

from collections.abc import Mapping
from typing import Any

import msgspec
from sqlalchemy import Boolean, Text, bindparam, select

from infra.database import Queries, Statement, as_row
from models.integrations import Installation, LinkedAccount, installations, linked_accounts
from models.triggers import TriggerType
from services.access import ANY_ID, CALLER, ONE_ID, WORKSPACE, Caller
from services.connectors import sees_connectors
from services.context import Context
from services.errors import not_found
from services.permissions import Permission

_ours = select(installations).where(installations.c.workspace_id == WORKSPACE)
_visible = _ours.where(bindparam("sees", type_=Boolean)).order_by(installations.c.id)
_ALL = Statement(_visible, as_row(Installation))
_BY_IDS = Statement(_visible.where(installations.c.id == ANY_ID), as_row(Installation))
_OF_SERVICE = Statement(
    _ours.where(installations.c.service == bindparam("service", type_=Text)).order_by(
        installations.c.id
    ),
    as_row(Installation),
)
ONE_INSTALLATION = select(installations).where(installations.c.id == ONE_ID)
_ONE = Statement(ONE_INSTALLATION, as_row(Installation))
_own = select(linked_accounts).where(linked_accounts.c.member_id == CALLER)
_ACCOUNTS_BY_IDS = Statement(_own.where(linked_accounts.c.id == ANY_ID), as_row(LinkedAccount))
_ACCOUNTS_IN = Statement(
    _own.where(linked_accounts.c.installation_id == ANY_ID), as_row(LinkedAccount)
)


def _scope(caller: Caller) -> dict[str, Any]:
    return caller.scope | {"sees": sees_connectors(caller)}


async def list_installations(ctx: Context, caller: Caller) -> list[Installation]:
    if not sees_connectors(caller):
        caller.require(Permission.READ_DEFINITIONS)
    return await ctx.db.all(_ALL, **_scope(caller))


async def installations_by_id(ctx: Context, caller: Caller, ids: list[str]) -> list[Installation]:
    return await ctx.db.all(_BY_IDS, ids=ids, **_scope(caller))


async def visible_installation(
    db: Queries, caller: Caller, installation_id: str, service: TriggerType | None = None
) -> Installation:
    found = await db.first(_BY_IDS, ids=[installation_id], **_scope(caller))
    if found is None or service not in (None, found.service):
        raise not_found("installation")
    return found


async def managed_installation(
    db: Queries, caller: Caller, installation_id: str, service: TriggerType | None = None
) -> Installation:
    found = await visible_installation(db, caller, installation_id, service)
    caller.require(Permission.MANAGE_CONNECTORS)
    return found


async def accounts_by_id(ctx: Context, caller: Caller, ids: list[str]) -> list[LinkedAccount]:
    """Only their own."""
    return await ctx.db.all(_ACCOUNTS_BY_IDS, ids=ids, caller=caller.member_id)


async def accounts_in(ctx: Context, caller: Caller, ids: list[str]) -> list[LinkedAccount]:
    return await ctx.db.all(_ACCOUNTS_IN, ids=ids, caller=caller.member_id)


# The rest checks no access.


async def installation_of(db: Queries, installation_id: str) -> Installation | None:
    return await db.first(_ONE, wanted=installation_id)


async def installations_of(
    db: Queries, workspace_id: str, service: TriggerType
) -> list[Installation]:
    return await db.all(_OF_SERVICE, workspace=workspace_id, service=service)


async def account_of(db: Queries, installation_id: str, member_id: str) -> LinkedAccount | None:
    return await db.first(_ACCOUNTS_IN, ids=[installation_id], caller=member_id)


async def sealed(ctx: Context, secrets: Mapping[str, str]) -> bytes:
    return await ctx.vault.seal(msgspec.json.encode(secrets).decode())


async def opened(ctx: Context, value: bytes) -> dict[str, str]:
    """An installation's `credentials`, or an account's `tokens`."""
    return msgspec.json.decode(await ctx.vault.open(value), type=dict[str, str])
