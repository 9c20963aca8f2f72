"""The workspace that the work happens in, and those who do it."""

import asyncio
import itertools
import random
from contextlib import suppress

from benchmarks.chaos.acting import GRANTS, Actors
from benchmarks.chaos.history import History
from benchmarks.chaos.people import EXCHANGES, Conversation, Network
from benchmarks.chaos.routines import Hooked, Scheduled

LEAST_ROUNDS = 3  # of each person and routine, however soon the faults are over
EXCHANGES_A_SESSION = 5


class Workload:
    def __init__(self, cluster, seed, *, pause_seconds, stall_seconds):
        self.cluster, self.history = cluster, History()
        self.network = Network(cluster, self.history, seed)
        self.actors = Actors(cluster, self.history, seed)
        self.people = []
        self.ending = asyncio.Event()
        self._seed, self._pause_seconds, self._stall_seconds = seed, pause_seconds, stall_seconds

    async def prepare(self, people, routines):
        owner = self.cluster.owner
        await self.actors.start()
        self.agent_id = await owner.create_agent(**GRANTS)
        made = await owner.mutate(
            "createWebhookEndpoint",
            "CreateWebhookEndpointInput",
            "endpoint { id }",
            url=self.cluster.receiver.url,
            events=["RUN_ENDED", "TURN_ENDED", "APPROVAL_REQUESTED"],
        )
        self.endpoint_id = made["endpoint"]["id"]
        self.people = [await owner.guest(f"person{n}", ttlSeconds=86_400) for n in range(people)]
        self.routines = [
            await (Hooked, Scheduled)[n % 2](self.cluster, self.network, n // 2).create()
            for n in range(routines)
        ]

    def conversation(self, person, name):
        chance = self.chance(name)
        return Conversation(self.network, person, self.agent_id, name, chance, self._stall_seconds)

    def chance(self, name):
        return random.Random(f"{self._seed} {name}")

    async def talk(self, number):
        """One session after another, with each kind of exchange in turn."""
        person, rounds = self.people[number], self._rounds(f"person{number}")
        kinds = itertools.islice(itertools.cycle(EXCHANGES), number * LEAST_ROUNDS, None)
        async for count in rounds:
            async with self.conversation(person, f"person{number}.{count}").followed() as session:
                await session.exchange(next(kinds))
                for _ in range(EXCHANGES_A_SESSION - 1):
                    if await anext(rounds, None) is not None:
                        await session.exchange(next(kinds))

    async def keep_firing(self, number):
        async for _ in self._rounds(f"routine{number}"):
            await self.routines[number].fire()

    async def pause(self, chance):
        with suppress(TimeoutError):
            await asyncio.wait_for(self.ending.wait(), chance.uniform(0, 2 * self._pause_seconds))

    async def _rounds(self, name):
        chance = self.chance(name)
        for count in itertools.count():
            await self.pause(chance)
            if self.ending.is_set() and count >= LEAST_ROUNDS:
                return
            yield count
