"""What is done to the servers and their stores. Only processes of the cluster are signalled."""

import asyncio
import itertools
import signal
from contextlib import asynccontextmanager

from services.lease import LEASE_SECONDS

OF_SERVERS = ("server killed", "server frozen", "server stopped")
OF_STORES = (
    "Redis restarted",
    "Postgres restarted",
    "Postgres crashed",
    "Redis frozen",
    "Postgres frozen",
)
TAKEOVER_SECONDS = 90  # while a server stays frozen; the stores' faults prolong it


class Faults:
    def __init__(self, workload, spawn, outage_seconds):
        self._workload, self._spawn, self._outage_seconds = workload, spawn, outage_seconds
        self._cluster, self._history = workload.cluster, workload.history
        self._numbers = itertools.count()

    async def inflict(self, kinds, until, gap_seconds):
        """Each kind once, in a seeded order, and again and again until the loop's time `until`."""
        chance, loop = self._workload.chance(kinds), asyncio.get_running_loop()
        for lap in itertools.count():
            for kind in chance.sample(kinds, len(kinds)):
                await asyncio.sleep(chance.uniform(0, 2 * gap_seconds))
                if lap and loop.time() > until:
                    return
                async with getattr(self, "_" + kind.lower().replace(" ", "_"))():
                    await asyncio.sleep(chance.uniform(0, self._outage_seconds))
                self._history.faults[kind] += 1
            if loop.time() > until:
                return

    @asynccontextmanager
    async def _server_killed(self):
        server, _, _ = await self._in_a_write()
        await server.end()
        yield
        await self._restart(server)

    @asynccontextmanager
    async def _server_stopped(self):
        server, write, _ = await self._in_a_write()
        write.open()
        if status := await server.end(signal.SIGTERM):
            self._history.errors[f"exit status {status}"] += 1
        yield
        await self._restart(server)

    @asynccontextmanager
    async def _server_frozen(self):
        """Until its lease has lapsed, and the others have finished its turn without it."""
        server, write, answered = await self._in_a_write()
        server.send_signal(signal.SIGSTOP)
        try:
            await asyncio.sleep(LEASE_SECONDS)
            await asyncio.wait_for(answered.wait(), TAKEOVER_SECONDS)
        except TimeoutError:
            self._history.unfinished.append("the turn of a frozen server")
        write.open()
        yield
        server.send_signal(signal.SIGCONT)

    @asynccontextmanager
    async def _redis_restarted(self):
        self._cluster.redis.stop()
        yield
        await asyncio.to_thread(self._cluster.redis.start)

    @asynccontextmanager
    async def _redis_frozen(self):
        with self._cluster.redis.stalled():
            yield

    def _postgres_restarted(self):
        return self._postgres_down(self._cluster.postgres.stop)

    def _postgres_crashed(self):
        return self._postgres_down(self._cluster.postgres.crash)

    @asynccontextmanager
    async def _postgres_frozen(self):
        async with self._cluster.postgres_in_use, self._cluster.postgres.stalled():
            yield

    @asynccontextmanager
    async def _postgres_down(self, stop):
        async with self._cluster.postgres_in_use:
            await asyncio.to_thread(stop)
            yield
            await asyncio.to_thread(self._cluster.postgres.start)

    async def _in_a_write(self):
        """A server that is waiting for the host to answer a write, so that no fault misses.

        Also the gate of that write, and an event for the end of its turn.
        """
        workload, answered = self._workload, asyncio.Event()
        session = workload.conversation(workload.people[0], f"victim{next(self._numbers)}")
        write = workload.actors.hold_write(session.next_name)

        async def talk():
            async with session.followed():
                await session.exchange("write")
                answered.set()

        talking, reached = self._spawn(talk(), session.next_name), self._spawn(write.reached(), "")
        await asyncio.wait([talking, reached], return_when=asyncio.FIRST_COMPLETED)
        reached.cancel()
        if write.server_url is None:  # an earlier fault ended the turn before its write
            return await self._in_a_write()
        (server,) = [each for each in self._cluster.servers if each.owner.url == write.server_url]
        return server, write, answered

    async def _restart(self, server):
        """As a service manager would: a server does not start while Postgres is away."""
        while True:
            try:
                return await server.start()
            except AssertionError:
                await server.ended()
                self._history.errors["start refused"] += 1
                await self._cluster.sql("SELECT")
