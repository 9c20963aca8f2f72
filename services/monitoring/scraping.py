"""Gathers the metrics of every process on this port, and says who may read them."""

import asyncio
import hmac
from contextlib import suppress

import msgspec
from sqlalchemy import select

from infra.database import DatabaseUnavailable
from infra.metrics import Family, Sample, exposition, gauge, of_this_process, total
from infra.siblings import ANSWER_SECONDS, Siblings
from models.people import Role, workspaces
from services.access import Caller
from services.authentication import bearer_of
from services.context import Context
from services.errors import Code, Refusal
from services.lease import Lease
from services.monitoring.backlog import read_backlog

_UP = "antiphon_process_up"


def is_metrics_key(ctx: Context, authorization: str | None) -> bool:
    """It needs no database, so metrics can be read during an outage."""
    key, given = ctx.settings.metrics_key, bearer_of(authorization)
    if key is None or given is None:
        return False
    return hmac.compare_digest(given.encode(), key.get_secret_value().strip().encode())


async def require_operator(ctx: Context, caller: Caller) -> None:
    """Metrics span workspaces, so owning just any of them is not enough."""
    at_home = select(workspaces.c.id).where(
        workspaces.c.id == caller.workspace_id, workspaces.c.is_home
    )
    has_key = caller.member and caller.member.role == Role.OWNER and caller.expires_at is None
    if not (has_key and await ctx.db.run(at_home)):
        message = "Send ANTIPHON_METRICS_KEY, or the key of an owner of the first workspace."
        raise Refusal(Code.FORBIDDEN, message)


class Scraper:
    def __init__(self, ctx: Context, lease: Lease, siblings: Siblings) -> None:
        self._ctx = ctx
        self._lease = lease
        self._siblings = siblings
        self._reading: asyncio.Task[list[Family]] | None = None

    async def everything(self) -> bytes:
        """Each process keeps its own series, so one that is replaced resets no other's counts."""
        own, others, families = await asyncio.gather(
            self.own(), self._siblings.ask(), self._backlog()
        )
        for number, answer in sorted({self._siblings.number: own, **others}.items()):
            its = []
            with suppress(msgspec.DecodeError):  # it gave no answer, or died halfway
                its = msgspec.json.decode(answer or b"", type=list[Family])
            for family in [gauge(_UP, "Whether it answered this scrape.", bool(its)), *its]:
                family.samples = [
                    Sample(name, labels | {"process": str(number)}, value)
                    for name, labels, value in family.samples
                ]
                families.append(family)
        return await asyncio.to_thread(exposition, families)

    async def own(self) -> bytes:
        of_system = await asyncio.to_thread(list, of_this_process())
        return msgspec.json.encode([*self._ctx.monitor.counts.read(), *self._gauges(), *of_system])

    def _gauges(self) -> list[Family]:
        ctx, pool = self._ctx, self._ctx.db.pool
        gauges = [
            gauge("antiphon_running_turns", "Turns that it is running.", ctx.slots.taken),
            gauge("antiphon_tasks", "Its asyncio tasks.", len(asyncio.all_tasks())),
            gauge("antiphon_pool_size", "The most connections in its pool.", pool.size),
            gauge("antiphon_pool_in_use", "Those that are in use.", pool.in_use),
            gauge("antiphon_pool_waiting", "Statements that wait for one.", pool.waiting),
            total("antiphon_pool_wait_seconds", "Time spent getting one.", pool.waited_seconds),
            gauge("antiphon_postgres_up", "Whether Postgres answers.", int(self._lease.is_held())),
        ]
        if ctx.settings.redis_url:
            gauges.append(
                gauge("antiphon_redis_up", "Whether Redis answers.", int(ctx.bus.is_up()))
            )
        return gauges

    async def _backlog(self) -> list[Family]:
        """Left out while Postgres is stalled or down. Scrapes then share one waiting statement."""
        if self._reading is None or self._reading.done():
            self._reading = self._ctx.tasks.start(read_backlog(self._ctx.db))
        try:
            return list(await asyncio.wait_for(asyncio.shield(self._reading), ANSWER_SECONDS))
        except (TimeoutError, DatabaseUnavailable):
            return []
