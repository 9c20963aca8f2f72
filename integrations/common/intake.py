"""Verifies a service's request and stores it, so that it can be acknowledged at once."""

import asyncio
import json
from dataclasses import dataclass
from typing import Any

from sqlalchemy import (
    ARRAY,
    BigInteger,
    LargeBinary,
    Text,
    bindparam,
    func,
    literal,
    select,
    update,
)
from sqlalchemy.dialects.postgresql import insert

from infra.database import Queries, Statement, as_record, as_row
from infra.jobs import Job, enqueue
from infra.json_values import has_more_values
from infra.shared_commits import SharedCommits
from infra.text import storable
from integrations.common.access import opened
from integrations.common.base import Arrival, Headers, Integration
from integrations.common.bodies import off_the_loop
from integrations.common.processing import LOCK_QUEUE, TakeEvents
from models.integrations import Installation, InstallationStatus, installations, stored_events
from services.access import ONE_ID, WORKSPACE
from services.errors import Code, Refusal

MAX_KEY_CHARACTERS = 256
MAX_EVENT_VALUES = 1_000_000

_of_service = select(installations).where(installations.c.service == bindparam("service"))
_EVERY = Statement(_of_service, as_row(Installation))
_ROUTED = Statement(
    _of_service.where(installations.c.route == bindparam("route")), as_row(Installation)
)
_LAST = bindparam("last", type_=BigInteger)
_given = (
    func.unnest(
        bindparam("keys", type_=ARRAY(Text)),
        bindparam("kinds", type_=ARRAY(Text)),
        bindparam("bodies", type_=ARRAY(LargeBinary)),
    )
    .table_valued("key", "kind", "body", with_ordinality="place")
    .render_derived()
)
_values: dict[str, Any] = {
    "installation_id": ONE_ID,
    "workspace_id": WORKSPACE,
    "number": _LAST + _given.c.place,
    "failures": literal(0),
    "received_at": func.now(),
} | {name: _given.c[name] for name in ("key", "kind", "body")}
_STORE = Statement(
    update(installations)
    .where(installations.c.id == ONE_ID)
    .values(last_number=bindparam("next"), has_job=True, last_event_at=func.now())
    .add_cte(
        insert(stored_events)
        .from_select([*_values], select(*_values.values()), include_defaults=False)
        .on_conflict_do_nothing()
        .cte()
    ),
    as_record,
)


@dataclass(frozen=True, slots=True)
class _Waiting:
    arrival: Arrival
    body: bytes


class Intake:
    """An installation's events queue for one lock, so those that gather share a commit."""

    def __init__(self, integration: Integration) -> None:
        self._integration = integration
        self._ctx = integration.ctx
        self._commits = SharedCommits(self._ctx.db, self._ctx.tasks, _write)

    async def receive(self, headers: Headers, body: bytes) -> dict[str, Any]:
        """The answer's body. Every installation whose secret signed it gets it, and no other."""
        integration = self._integration
        if not (signers := await self._signers(headers, body)):
            if greeting := await integration.greet(body):
                return greeting
            raise Refusal(Code.UNAUTHENTICATED, "The signature is missing, wrong or too old.")
        payload = await off_the_loop(body, _parsed, body)
        if (answer := integration.handshake(payload)) is not None:
            return answer
        stores = [
            self._commits.add(each.id, _Waiting(arrival, body))
            for each in signers
            if each.status != InstallationStatus.DISCONNECTED
            if (arrival := integration.identify(each, headers, payload))
        ]
        await asyncio.shield(asyncio.gather(*stores))
        return {}

    async def _signers(self, headers: Headers, body: bytes) -> list[Installation]:
        integration = self._integration
        route = integration.route_of(headers, body)
        claimed = await self._ctx.db.all(
            _EVERY if route is None else _ROUTED,
            service=integration.service,
            route=route and storable(route[:MAX_KEY_CHARACTERS]),
        )
        signers = []
        for each in claimed:
            credentials = await opened(self._ctx, each.credentials)
            if await off_the_loop(body, integration.verify, credentials, headers, body):
                signers.append(each)
        return signers


def _parsed(body: bytes) -> dict[str, Any]:
    if has_more_values(body, MAX_EVENT_VALUES):
        message = f"An event can hold at most {MAX_EVENT_VALUES:,} JSON values."
        raise Refusal(Code.LIMIT_EXCEEDED, message)
    try:
        payload = json.loads(body.decode())
    except (ValueError, RecursionError):
        payload = None
    if not isinstance(payload, dict):
        raise Refusal(Code.BAD_REQUEST, "The body must be a JSON object in UTF-8.")
    return payload


async def _write(tx: Queries, installation_id: str, batch: list[_Waiting]) -> None:
    if (locked := await tx.first(LOCK_QUEUE, wanted=installation_id)) is None:
        return
    await tx.all(
        _STORE,
        wanted=installation_id,
        workspace=locked["workspace_id"],
        last=locked["last_number"],
        next=locked["last_number"] + len(batch),
        keys=[storable(each.arrival.key[:MAX_KEY_CHARACTERS]) for each in batch],
        kinds=[storable(each.arrival.kind) for each in batch],
        bodies=[each.body for each in batch],
    )
    if not locked["has_job"]:
        await enqueue(tx, [Job(TakeEvents(installation_id))])
