"""Posts the deliveries that are due. Their table is the queue, with a lane for each endpoint."""

import asyncio
import random
from collections import Counter
from datetime import timedelta

import aiohttp
import msgspec
from sqlalchemy import Integer, Interval, Text, bindparam, func, select, update
from yarl import URL

from infra.database import Record, Statement, as_record, as_row
from models.base import INSTANT, now
from models.deliveries import Delivery, DeliveryStatus, Endpoint, deliveries, endpoints
from services.access import ONE_ID
from services.context import Context
from services.outgoing import derived_secret, signed_headers, why_unreachable

AT_ONCE = 8  # to one endpoint, from one process
TIMEOUT_SECONDS = 15
CLAIM = timedelta(seconds=2 * TIMEOUT_SECONDS)  # after which a dead process's attempt is repeated
RETRY_SECONDS = (5, 60, 300, 1800, 2 * 3600, 5 * 3600, 8 * 3600, 8 * 3600)


def _read_claim(record: Record) -> tuple[Delivery, Endpoint]:
    return as_row(Delivery)(record), Endpoint(**record["endpoint"])


_longest_due = (
    select(deliveries.c.id)
    .where(deliveries.c.next_attempt_at <= func.now())
    .order_by(deliveries.c.next_attempt_at)
    .limit(1)
)
_of_each = _longest_due.where(deliveries.c.endpoint_id == endpoints.c.id).scalar_subquery()
_OWED = Statement(
    select(endpoints.c.id).where(endpoints.c.enabled, _of_each.is_not(None)),
    lambda record: str(record["id"]),
)
_free = _longest_due.where(deliveries.c.endpoint_id == ONE_ID).with_for_update(skip_locked=True)
_CLAIM = Statement(
    update(deliveries)
    .where(
        endpoints.c.id == ONE_ID,
        endpoints.c.enabled,
        deliveries.c.id == _free.correlate(None).scalar_subquery(),
    )
    .values(
        attempts=deliveries.c.attempts + 1,
        last_attempt_at=func.now(),
        next_attempt_at=func.now() + CLAIM,
    )
    .returning(deliveries, func.to_json(endpoints.table_valued()).label("endpoint")),
    _read_claim,
)
# A claim that has lapsed and been taken, or that a resend has replaced, records nothing.
_RECORD = Statement(
    update(deliveries)
    .where(
        deliveries.c.id == ONE_ID,
        deliveries.c.next_attempt_at == bindparam("claimed_until", type_=INSTANT),
    )
    .values(
        status=bindparam("new_status", type_=Text),
        failures=bindparam("new_failures", type_=Integer),
        http_status=bindparam("answer", type_=Integer),
        error=bindparam("problem", type_=Text),
        next_attempt_at=func.now() + bindparam("delay", type_=Interval),
    ),
    as_record,
)


class Sender:
    """Endpoints share no limit, so one that is slow delays only its own deliveries."""

    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._senders = Counter[str]()

    async def send_due(self) -> None:
        for endpoint_id in await self._ctx.db.all(_OWED):
            self._add_sender(endpoint_id)

    def _add_sender(self, endpoint_id: str) -> None:
        if self._senders[endpoint_id] < AT_ONCE:
            self._senders[endpoint_id] += 1
            self._ctx.tasks.spawn(self._drain(endpoint_id))

    async def _drain(self, endpoint_id: str) -> None:
        try:
            while claimed := await self._ctx.db.first(_CLAIM, wanted=endpoint_id):
                self._add_sender(endpoint_id)  # more may be due
                await _attempt(self._ctx, *claimed)
        finally:
            self._senders -= Counter([endpoint_id])


async def _attempt(ctx: Context, delivery: Delivery, endpoint: Endpoint) -> None:
    answer, problem = await _post(ctx, delivery, endpoint)
    status, delay = DeliveryStatus.FAILED, None
    if answer and 200 <= answer < 300:
        status = DeliveryStatus.DELIVERED
    elif answer == 410:
        unmoved = update(endpoints).where(
            endpoints.c.id == endpoint.id, endpoints.c.url == endpoint.url
        )
        gone = unmoved.values(enabled=False, gone_at=func.now()).returning(endpoints.c.id)
        if not await ctx.db.run(gone):  # the answer of an address that has been replaced since
            status, delay = DeliveryStatus.PENDING, timedelta(0)
    elif delivery.failures < len(RETRY_SECONDS):
        seconds = RETRY_SECONDS[delivery.failures] * random.uniform(0.9, 1.1)
        status, delay = DeliveryStatus.PENDING, timedelta(seconds=seconds)
    await ctx.db.all(
        _RECORD,
        wanted=delivery.id,
        claimed_until=delivery.next_attempt_at,
        new_status=status,
        new_failures=delivery.failures + (status != DeliveryStatus.DELIVERED),
        answer=answer,
        problem=problem,
        delay=delay,
    )


async def _post(
    ctx: Context, delivery: Delivery, endpoint: Endpoint
) -> tuple[int | None, str | None]:
    """The HTTP status, or why there is none. The answer's body is never read."""
    body, instant = msgspec.json.encode(delivery.payload), now()
    secrets = [
        derived_secret(ctx.keyring, endpoint.id, version)
        for version in endpoint.secret_versions(instant)
    ]
    headers = signed_headers(secrets, delivery.id, instant, body)
    try:
        async with (
            asyncio.timeout(TIMEOUT_SECONDS),
            ctx.outbound.post(URL(endpoint.url), body, headers) as response,
        ):
            return response.status, None
    except TimeoutError:
        return None, f"There was no answer within {TIMEOUT_SECONDS} seconds."
    except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, UnicodeError) as error:
        return None, f"The request failed ({why_unreachable(error)})."
