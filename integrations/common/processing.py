"""Works through an installation's stored events, in order.

The service is asked first, with no connection held. An event's effects then commit together with
the dropping of its body. So two jobs, even at once, keep the order and double nothing.
"""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from functools import partial
from typing import Any

import msgspec
import structlog
from sqlalchemy import Text, bindparam, delete, func, select, update

from infra.database import DatabaseUnavailable, Statement, as_record, as_row
from infra.jobs import Handler, Job, enqueue
from infra.text import parse_storable_json
from integrations.common.access import ONE_INSTALLATION, account_of, installation_of
from integrations.common.base import Integration, integration_of
from integrations.common.bodies import off_the_loop
from integrations.common.events import Event
from integrations.common.installations import mark_broken, noticing, triggers_watching
from integrations.common.troubles import GIVE_UP_AFTER, Broken, Outage, pause_after
from integrations.common.watching import Watch, Who
from models.base import now
from models.integrations import (
    Installation,
    InstallationStatus,
    StoredEvent,
    flows,
    installations,
    stored_events,
)
from models.triggers import Trigger, triggers
from services.access import ONE_ID, WORKSPACE
from services.context import Context
from services.firing import lock_trigger

log = structlog.get_logger()

KEEP_EVENTS = timedelta(days=7)
PRUNE_SECONDS = 600
LINGER_SECONDS = 0.05  # for the next event of a burst, which then needs no job of its own
MAX_FAULTS = 3  # of our own, after which an event is dropped so that the rest can go on
EVENTS_AT_ONCE = 10
# A commit that Postgres loses leaves its event waiting, and any later commit flushes this one too.
_UNFLUSHED = "SET LOCAL synchronous_commit = off"


class TakeEvents(msgspec.Struct, frozen=True):
    installation_id: str
    outages: int = 0  # in a row


_c = installations.c
LOCK_QUEUE = Statement(
    ONE_INSTALLATION.with_only_columns(_c.workspace_id, _c.last_number, _c.has_job).with_for_update(
        key_share=True
    ),
    as_record,
)
_HOLD = Statement(
    ONE_INSTALLATION.with_only_columns(_c.status).with_for_update(read=True, key_share=True),
    lambda record: str(record["status"]),
)
_is_waiting = (stored_events.c.installation_id == ONE_ID) & stored_events.c.body.is_not(None)
_OLDEST = Statement(
    select(stored_events).where(_is_waiting).order_by(stored_events.c.number).limit(EVENTS_AT_ONCE),
    as_row(StoredEvent),
)
_REST = Statement(
    update(installations)
    .where(_c.id == ONE_ID, ~select(stored_events).where(_is_waiting).exists())
    .values(has_job=False)
    .returning(_c.id),
    as_record,
)
_this = update(stored_events).where(
    _is_waiting, stored_events.c.key == bindparam("event", type_=Text)
)
_SETTLE = Statement(_this.values(body=None).returning(stored_events.c.key), as_record)
_FAULT = Statement(_this.values(failures=stored_events.c.failures + 1), as_record)
_WATCHING = Statement(
    triggers_watching(WORKSPACE, ONE_ID).where(triggers.c.enabled), as_row(Trigger)
)


def start(ctx: Context) -> list[Handler]:
    ctx.tasks.every(PRUNE_SECONDS, partial(prune, ctx))
    return [Handler(TakeEvents, partial(take_events, ctx))]


async def prune(ctx: Context) -> None:
    old = stored_events.c.received_at < func.now() - KEEP_EVENTS
    await ctx.db.run(delete(stored_events).where(old, stored_events.c.body.is_(None)))
    await ctx.db.run(delete(flows).where(flows.c.expires_at < now()))


async def take_events(ctx: Context, job: TakeEvents) -> None:
    outages, wanted = job.outages, job.installation_id
    while installation := await installation_of(ctx.db, wanted):
        oldest = await ctx.db.all(_OLDEST, wanted=wanted)
        if not oldest and await _rest(ctx, wanted):
            return
        watching = await ctx.db.all(_WATCHING, workspace=installation.workspace_id, wanted=wanted)
        try:
            for stored in oldest:
                await _take(ctx, installation, stored, watching)
                outages = 0
        except Outage as outage:
            log.warning("events are held up", installation_id=wanted, reason=str(outage))
            delay = pause_after(outage, outages + 1)
            async with ctx.db.transaction() as tx:
                await enqueue(tx, [Job(TakeEvents(wanted, outages + 1), delay)])
            return
        if len(oldest) < EVENTS_AT_ONCE:
            await asyncio.sleep(LINGER_SECONDS)


async def _rest(ctx: Context, installation_id: str) -> bool:
    """Under the lock that storing takes, so the next event finds this job or makes its own."""
    async with ctx.db.transaction() as tx:
        await tx.all(LOCK_QUEUE, wanted=installation_id)
        return bool(await tx.all(_REST, wanted=installation_id))


async def _take(
    ctx: Context, installation: Installation, stored: StoredEvent, watching: Sequence[Trigger]
) -> None:
    this = {"wanted": installation.id, "event": stored.key}
    try:
        if installation.status != InstallationStatus.DISCONNECTED:
            integration = integration_of(ctx, installation.service)
            if await _delivered(integration, installation, stored, watching):
                return
    except DatabaseUnavailable:
        raise
    except Outage:
        if now() - stored.received_at < GIVE_UP_AFTER:
            raise
        log.warning("an event was given up on", installation_id=installation.id, kind=stored.kind)
    except Broken as broken:
        await mark_broken(ctx, installation, str(broken))
    except Exception:
        if stored.failures + 1 < MAX_FAULTS:
            await ctx.db.all(_FAULT, **this)
            raise
        log.exception("an event was dropped", installation_id=installation.id, kind=stored.kind)
    await ctx.db.all(_SETTLE, **this)


async def _delivered(
    integration: Integration,
    installation: Installation,
    stored: StoredEvent,
    watching: Sequence[Trigger],
) -> bool:
    ctx, body = integration.ctx, stored.body or b""
    try:
        payload = await off_the_loop(body, parse_storable_json, body.decode())
    except ValueError:
        return False
    if (event := await integration.read(installation, stored.kind, payload)) is None:
        return False
    event = replace(event, received_at=stored.received_at)
    if wanting := await _wanting(integration, installation, event, watching):
        with suppress(Outage, Broken):
            async with noticing(ctx, installation):
                event = await integration.enrich(installation, event)
    async with ctx.db.transaction(_UNFLUSHED) as tx:
        if await tx.first(_HOLD, wanted=installation.id) in (None, InstallationStatus.DISCONNECTED):
            return False
        if await tx.all(_SETTLE, wanted=installation.id, event=stored.key):
            locked = [(each, await lock_trigger(tx, each.id)) for each in wanting]
            if any(a and _terms(a.trigger) != _terms(before) for before, a in locked):
                raise Outage("A trigger has just been changed.", LINGER_SECONDS)
            armed = [each for _, each in locked if each and each.is_on]
            await integration.deliver(tx, installation, event, armed)
    return True


def _terms(trigger: Trigger) -> tuple[Any, str | None]:
    return trigger.settings, trigger.author_id


async def _wanting(
    integration: Integration, installation: Installation, event: Event, watching: Sequence[Trigger]
) -> list[Trigger]:
    ctx, wanting, trusted = integration.ctx, [], None
    for trigger in watching:
        watch = Watch.of(trigger)
        if not watch.covers(event, by_name=integration.names_are_unique):
            continue
        if watch.sender == Who.HUMANS:
            if trusted is None:
                trusted = False
                with suppress(Broken):
                    async with noticing(ctx, installation):
                        trusted = await integration.trusts(installation, event)
            if not trusted:
                continue
        elif watch.sender == Who.ME:
            account = await account_of(ctx.db, installation.id, trigger.author_id or "")
            if not (account and event.sender and account.external_id == event.sender.id):
                continue
        wanting.append(trigger)
    return wanting
