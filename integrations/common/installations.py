"""Adds, disconnects and deletes installations, and keeps track of whether they work."""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import asdict, dataclass
from typing import Any

from sqlalchemy import ColumnElement, Select, delete, insert, select, update
from yarl import URL

from infra.database import Queries, Statement, as_row
from integrations.common.access import (
    installation_of,
    installations_of,
    managed_installation,
    sealed,
    visible_installation,
)
from integrations.common.base import integration_of
from integrations.common.events import Place
from integrations.common.troubles import Broken, refusing
from models.base import new_id
from models.integrations import Installation, InstallationStatus, installations
from models.triggers import Trigger, TriggerType, triggers
from services import definition_locks, definitions
from services.access import Caller
from services.audit.recording import record
from services.connectors import notify_broken
from services.context import Context
from services.errors import Code, Refusal, invalid, not_found
from services.outgoing import checked_url
from services.permissions import Permission
from services.tools.shelves import restocking
from services.trigger_rows import remove

MAX_INSTALLATIONS = 10  # of one service, in a workspace
MAX_PLACES = 1000
_DISCONNECTED = "It has been disconnected."
_WORKING = {"status": InstallationStatus.CONNECTED, "problem": None}


@dataclass(frozen=True, slots=True, repr=False)
class App:
    """What an installation is made of, once the service has accepted the credentials."""

    name: str
    web_url: str
    api_url: str
    route: str
    config: dict[str, Any]
    credentials: Mapping[str, str]


async def base_url(ctx: Context, field: str, text: str) -> str:
    """One that a member gave. Calls to it must go through `ctx.outbound`."""
    url = URL(await checked_url(ctx, text, field))
    if url.query_string or url.fragment:
        raise invalid(field, "must have no query or fragment")
    return str(url).rstrip("/")


async def install(ctx: Context, caller: Caller, service: TriggerType, app: App) -> Installation:
    """The workspace's installation with the same `route` and addresses is renewed instead."""
    caller.require(Permission.MANAGE_CONNECTORS)
    values: dict[str, Any] = asdict(app) | {"credentials": await sealed(ctx, app.credentials)}
    async with restocking(ctx.db, caller.workspace_id) as tx:
        others = await installations_of(tx, caller.workspace_id, service)
        which = app.route, app.web_url, app.api_url  # members' tokens are sent to both
        if same := [i for i in others if (i.route, i.web_url, i.api_url) == which]:
            renewed = values | _WORKING | {"revision": same[0].revision + 1}
            return await _change(tx, caller, same[0], "renewed", renewed)
        if len(others) >= MAX_INSTALLATIONS:
            message = f"There are {MAX_INSTALLATIONS} such installations already. Delete one."
            raise Refusal(Code.LIMIT_EXCEEDED, message)
        row = Installation(
            id=new_id("ins"), workspace_id=caller.workspace_id, service=service, **values
        )
        await tx.run(insert(installations).values(row.model_dump()))
        await _audit(tx, caller, "added", row)
    return row


async def disconnect(ctx: Context, caller: Caller, installation_id: str) -> Installation:
    found = await managed_installation(ctx.db, caller, installation_id)
    idle = {"status": InstallationStatus.DISCONNECTED, "problem": _DISCONNECTED}
    async with restocking(ctx.db, caller.workspace_id) as tx:
        return await _change(tx, caller, found, "disconnected", idle)


async def reconnect(ctx: Context, caller: Caller, installation_id: str) -> Installation:
    found = await managed_installation(ctx.db, caller, installation_id)
    with refusing():
        await integration_of(ctx, found.service).probe(found)
    async with restocking(ctx.db, caller.workspace_id) as tx:
        return await _change(tx, caller, found, "reconnected", _WORKING)


async def delete_installation(ctx: Context, caller: Caller, installation_id: str) -> None:
    found = await managed_installation(ctx.db, caller, installation_id)
    async with restocking(ctx.db, caller.workspace_id) as tx:
        this = delete(installations).where(installations.c.id == found.id)
        if not await tx.run(this.returning(installations.c.id)):
            raise not_found("installation")
        watching = triggers_watching(found.workspace_id, found.id)
        for trigger in await tx.all(Statement(watching, as_row(Trigger))):
            await definition_locks.lock(tx, trigger.definition_id)
            await remove(tx, trigger)
        for grant in integration_of(ctx, found.service).grants_of(found.id):
            await definitions.revoke_grant(tx, found.workspace_id, grant)
        await _audit(tx, caller, "deleted", found)


def triggers_watching(
    workspace: str | ColumnElement[str], installation: str | ColumnElement[str]
) -> Select[Any]:
    """In the order in which their definitions are locked."""
    named = triggers.c.settings.op("->>", return_type=triggers.c.id.type)("installationId")
    return (
        select(triggers)
        .where(triggers.c.workspace_id == workspace, triggers.c.settings.is_not(None))
        .where(named == installation)
        .order_by(triggers.c.definition_id, triggers.c.id)
    )


async def list_places(ctx: Context, caller: Caller, installation_id: str) -> Sequence[Place]:
    """Private ones are among them, so this is for those who can switch a trigger on."""
    found = await visible_installation(ctx.db, caller, installation_id)
    if not caller.may(Permission.MANAGE_CONNECTORS):
        caller.require(Permission.MANAGE_AGENTS)
    require_connected(found)
    with refusing():
        async with noticing(ctx, found):
            return (await integration_of(ctx, found.service).places(found))[:MAX_PLACES]


def require_connected(installation: Installation) -> None:
    if installation.problem:
        raise Refusal(Code.INVALID_STATE, f"{installation.name}: {installation.problem}")


@asynccontextmanager
async def noticing(ctx: Context, installation: Installation) -> AsyncIterator[None]:
    """Around calls with its credentials, and outside any transaction. Broken is raised on."""
    try:
        yield
    except Broken as broken:
        await mark_broken(ctx, installation, str(broken))
        raise


async def mark_broken(ctx: Context, installation: Installation, problem: str) -> None:
    """Tells those who manage it, once. Credentials that have been replaced break nothing."""

    async def works(db: Queries) -> bool:
        latest = await installation_of(db, installation.id)
        return bool(latest and not latest.problem and latest.revision == installation.revision)

    if not await works(ctx.db):
        return
    async with restocking(ctx.db, installation.workspace_id) as tx:
        if await works(tx):
            this = update(installations).where(installations.c.id == installation.id)
            await tx.run(this.values(status=InstallationStatus.BROKEN, problem=problem))
            await notify_broken(tx, installation.workspace_id, None, installation.name, problem)


async def _change(
    tx: Queries, caller: Caller, found: Installation, action: str, values: Mapping[str, Any]
) -> Installation:
    this = update(installations).where(installations.c.id == found.id).values(values)
    changed = await tx.first(Statement(this.returning(installations), as_row(Installation)))
    if changed is None:
        raise not_found("installation")
    await _audit(tx, caller, action, changed)
    return changed


async def _audit(tx: Queries, caller: Caller, action: str, row: Installation) -> None:
    await record(tx, caller, f"installation.{action}", row.id, name=row.name, service=row.service)
