"""Routines that a webhook or a schedule fires."""

import asyncio
import itertools
from urllib.parse import urlsplit

from benchmarks.chaos.acting import GRANTS
from tests.support.client import ApiError
from tests.support.crashes import MAKE_ONE_DUE
from tests.support.routines import set_schedule

ORDERS = ("plain", "write", "delegate")


class Hooked:
    """Every other routine continues its sessions, and every other call has an idempotency key."""

    def __init__(self, cluster, network, number):
        self._owner, self._network, self._number = cluster.owner, network, number
        self._calls = itertools.count()

    async def create(self):
        routine_id = await self._owner.create_routine(f"Hooked {self._number}", **GRANTS)
        continuing = {"continuationKey": "topic"} if self._number % 2 else {}
        hook = await self._owner.create_webhook(routine_id, **continuing)
        self._path = urlsplit(hook["webhookUrl"]).path
        return self

    async def fire(self):
        count, attempts = next(self._calls), itertools.count()
        name, order = f"hook{self._number}.{count}", ORDERS[(self._number + count) % len(ORDERS)]

        async def call(client):
            """Without a key, a call that got no answer may be stored, so a retry is another."""
            headers = {} if count % 2 else {"idempotency-key": name}
            say = f"#{name} {order}" if headers else f"#{name}.{next(attempts)} {order}"
            body = {"say": say, "topic": count // 10}
            async with client.http.post(client.url + self._path, json=body, headers=headers) as got:
                answer = await got.json()
            if got.status != 202:
                raise ApiError(answer["errors"])
            self._network.history.accepted[say] = answer["runId"]

        await self._network.persist(self._owner, call)


class Scheduled:
    """Cron fires once a minute at most, so the rig brings the next occurrence forward."""

    def __init__(self, cluster, network, number):
        self._cluster, self._history, self._number = cluster, network.history, number

    async def create(self):
        owner, order = self._cluster.owner, ORDERS[self._number % len(ORDERS)]
        self._id = await owner.create_routine(
            f"Scheduled {self._number}", instructions=f"#clock{self._number}. {order}", **GRANTS
        )
        await set_schedule(owner, self._id, allowOverlap=True)
        return self

    async def fire(self):
        while not (due := await self._cluster.sql(MAKE_ONE_DUE, self._id)):  # noqa: ASYNC110
            await asyncio.sleep(1)
        self._history.due.append((self._id, due[0][0].isoformat()))
