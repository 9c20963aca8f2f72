"""Webhook addresses, and turning their calls into runs."""

import asyncio
import hmac
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
from sqlalchemy import JSON, bindparam, update

from infra.database import Queries, Statement, as_record
from infra.shared_commits import SharedCommits
from models.agents import Definition
from models.base import now
from models.triggers import Trigger, TriggerType, WebhookCall, triggers
from services import filters
from services.access import ONE_ID, Caller
from services.context import Context
from services.errors import Code, Refusal
from services.firing import Firing, fire, lock_trigger
from services.keyring import Keyring

MAX_KEPT_BYTES = 16_384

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


class Webhooks:
    description = "Fires on a POST to its secret address. The run's input is the call's body."
    settings_schema = None
    cause = "A webhook call started this run."

    async def check(
        self, tx: Queries, caller: Caller, locked: Definition, trigger: Trigger
    ) -> None:
        if trigger.filter:
            filters.check_filter(trigger.filter)

    def grants(self, trigger: Trigger) -> Sequence[str]:
        return ()


def webhook_url(ctx: Context, caller: Caller, trigger: Trigger) -> str | None:
    """A secret with which anyone runs things as the author, so only the author sees it."""
    is_author = trigger.author_id is not None and trigger.author_id == caller.member_id
    if trigger.type != TriggerType.WEBHOOK or not is_author:
        return None
    return address_of(ctx.keyring, ctx.public_url, trigger)


def address_of(keyring: Keyring, base: str, trigger: Trigger) -> str:
    return f"{base}/hooks/{trigger.id}/{_token(keyring, trigger.id, trigger.secret_version)}"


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
        self._commits = SharedCommits(ctx.db, ctx.tasks, _store)

    async def receive(self, trigger_id: str, delivery: Delivery) -> None:
        await asyncio.shield(self._commits.add(trigger_id, delivery))


async def _store(tx: Queries, trigger_id: str, batch: list[Delivery]) -> None:
    armed = await lock_trigger(tx, trigger_id)
    if armed is None or armed.trigger.type != TriggerType.WEBHOOK:
        return
    reached = [each for each in batch if each.secret_version == armed.trigger.secret_version]
    for delivery in reached:
        delivery.status = 413 if delivery.too_large else 202 if armed.is_on else 409
    taken = [each for each in reached if each.status == 202]
    firings = [Firing(each.payload, each.idempotency_key) for each in taken]
    results = await fire(tx, armed, firings, keep_refusals=False)
    for delivery, fired in zip(taken, results, strict=True):
        if fired.run:
            delivery.run_id = fired.run.id
        elif fired.refusal:
            delivery.status = 429
            delivery.spent = fired.refusal if fired.refusal.code != Code.LIMIT_EXCEEDED else None
    if reached:
        await tx.all(_KEEP_CALL, wanted=trigger_id, call=_kept(reached[-1]))


def _kept(delivery: Delivery) -> WebhookCall:
    """What is cut is no longer JSON, so it is kept as text."""
    payload, text = delivery.payload, msgspec.json.encode(delivery.payload)
    if cut := len(text) > MAX_KEPT_BYTES:
        payload = text[:MAX_KEPT_BYTES].decode(errors="ignore")
    return WebhookCall(now(), delivery.status, payload, cut or delivery.too_large)
