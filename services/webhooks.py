"""Webhook addresses, and turning their calls into runs."""

import asyncio
import hmac
from dataclasses import dataclass, field
from typing import Any

import msgspec
from sqlalchemy import JSON, bindparam, select, update

from infra.database import Queries, Statement, as_record, as_row
from models.agents import AgentStatus, Definition, definitions
from models.base import now
from models.runs import Run, RunSource
from models.triggers import Trigger, WebhookCall, triggers
from services import filters
from services.access import ONE_ID, Caller
from services.context import Context
from services.errors import Refusal
from services.keyring import Keyring
from services.runs.queueing import earlier_runs, new_run, queue_runs
from services.triggers import check_author

MAX_KEPT_BYTES = 16_384
CALLS_AT_ONCE = 100
COMMITS_AT_ONCE = 4  # so that a burst on many triggers leaves connections for chats

_its_definition = select(triggers.c.definition_id).where(triggers.c.id == ONE_ID).scalar_subquery()
_LOCK = Statement(
    select(definitions).where(definitions.c.id == _its_definition).with_for_update(key_share=True),
    as_row(Definition),
)
_TRIGGER = Statement(select(triggers).where(triggers.c.id == ONE_ID), as_row(Trigger))
_KEEP_CALL = Statement(
    update(triggers).where(triggers.c.id == ONE_ID).values(last_call=bindparam("call", type_=JSON)),
    as_record,
)


@dataclass(slots=True)
class Delivery:
    """One call. `status`, `run_id` and `spent` are its answer."""

    payload: Any
    idempotency_key: str | None
    too_large: bool = False
    status: int = 404
    run_id: str | None = None
    spent: Refusal | None = None  # a budget's
    secret_version: int = 0
    stored: asyncio.Future[None] = field(default_factory=asyncio.Future)


def webhook_url(ctx: Context, caller: Caller, trigger: Trigger) -> str | None:
    """A secret with which anyone runs things as the author, so only the author sees it."""
    if trigger.author_id is None or trigger.author_id != caller.member_id:
        return None
    token = _token(ctx.keyring, trigger.id, trigger.secret_version)
    return f"{ctx.public_url}/hooks/{trigger.id}/{token}"


def version_of_token(keyring: Keyring, trigger_id: str, token: str) -> int | None:
    """Needs no database, so guessing costs us nothing."""
    version = token.partition("-")[0]
    if not (version.isascii() and version.isdigit() and len(version) < 10):
        return None
    genuine = hmac.compare_digest(
        token.encode(), _token(keyring, trigger_id, int(version)).encode()
    )
    return int(version) if genuine else None


def _token(keyring: Keyring, trigger_id: str, version: int) -> str:
    digest = hmac.digest(keyring.webhooks, f"hook:{trigger_id}:{version}".encode(), "sha256")
    return f"{version}-{digest[:20].hex()}"


class Intake:
    """Calls to one trigger queue for one lock, so those that gather meanwhile share a commit."""

    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._waiting: dict[str, list[Delivery]] = {}
        self._committing = asyncio.Semaphore(COMMITS_AT_ONCE)

    async def receive(self, trigger_id: str, delivery: Delivery) -> None:
        if trigger_id not in self._waiting:
            self._waiting[trigger_id] = []
            self._ctx.tasks.spawn(self._drain(trigger_id))
        self._waiting[trigger_id].append(delivery)
        await asyncio.shield(delivery.stored)

    async def _drain(self, trigger_id: str) -> None:
        waiting = self._waiting[trigger_id]
        while waiting:
            async with self._committing:
                batch = waiting[:CALLS_AT_ONCE]
                del waiting[:CALLS_AT_ONCE]
                await self._commit(trigger_id, batch)
        del self._waiting[trigger_id]

    async def _commit(self, trigger_id: str, batch: list[Delivery]) -> None:
        try:
            async with self._ctx.db.transaction() as tx:
                await _store(tx, trigger_id, batch)
        except Exception as error:
            for delivery in batch:
                delivery.stored.set_exception(error)
        else:
            for delivery in batch:
                delivery.stored.set_result(None)


async def _store(tx: Queries, trigger_id: str, batch: list[Delivery]) -> None:
    definition = await tx.first(_LOCK, wanted=trigger_id)
    trigger = await tx.first(_TRIGGER, wanted=trigger_id)
    if definition is None or definition.deleted_at or trigger is None:
        return
    await check_author(tx, definition, trigger)
    reached = [each for each in batch if each.secret_version == trigger.secret_version]
    firing = []
    for delivery in reached:
        if delivery.too_large:
            delivery.status = 413
        elif not trigger.enabled or definition.status != AgentStatus.ACTIVE:
            delivery.status = 409
        else:
            delivery.status = 202
            if trigger.filter is None or filters.matches(trigger.filter, delivery.payload):
                firing.append(delivery)
    if firing:
        wanted = [_run(definition, trigger, delivery) for delivery in firing]
        try:
            queued, spent = await queue_runs(tx, definition, wanted), None
        except Refusal as refusal:  # a repeated call still gets the first one's run
            earlier = await earlier_runs(tx, definition, wanted)
            queued, spent = [earlier.get(run.dedupe_key) for run in wanted], refusal
        for delivery, run in zip(firing, queued, strict=True):
            delivery.spent = None if run else spent
            delivery.status, delivery.run_id = (202, run.id) if run else (429, None)
    if reached:
        await tx.all(_KEEP_CALL, wanted=trigger_id, call=_kept(reached[-1]))


def _run(definition: Definition, trigger: Trigger, delivery: Delivery) -> Run:
    path, key = trigger.continuation_key, delivery.idempotency_key
    return new_run(
        definition,
        RunSource.TRIGGER,
        trigger.author_id,
        trigger_id=trigger.id,
        input=delivery.payload,
        dedupe_key=key and f"{trigger.id}:{key}",
        continuation=path and filters.continuation_key(delivery.payload, path),
    )


def _kept(delivery: Delivery) -> WebhookCall:
    """What is cut is no longer JSON, so it is kept as text."""
    payload, text = delivery.payload, msgspec.json.encode(delivery.payload)
    if cut := len(text) > MAX_KEPT_BYTES:
        payload = text[:MAX_KEPT_BYTES].decode(errors="ignore")
    return WebhookCall(now(), delivery.status, payload, cut or delivery.too_large)
