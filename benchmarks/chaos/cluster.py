"""Servers with their own Postgres and Redis, and the stand-ins that they call."""

import asyncio
import re
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field

import aiohttp

from tests.support.host import Host
from tests.support.model_server import ModelServer
from tests.support.receiver import Receiver
from tests.support.servers import Process, process_environment
from tests.support.stores import PostgresServer, RedisServer, sql

_ERROR = re.compile(r'Traceback|\[(error|critical) *\]|"level": ?"(error|critical)"', re.IGNORECASE)


@dataclass
class Cluster:
    postgres: PostgresServer
    redis: RedisServer
    model: ModelServer
    host: Host
    receiver: Receiver
    servers: list[Process]
    postgres_in_use: asyncio.Lock = field(default_factory=asyncio.Lock)

    @property
    def owner(self):
        return self.servers[0].owner

    async def sql(self, query, *arguments):
        """Never during a fault of Postgres, so its outcome is known."""
        async with self.postgres_in_use:
            return await sql(self.postgres.url, query, *arguments)

    def logged_errors(self):
        return [
            f"{server.log.name}:{number}: {line[:200]}"
            for server in self.servers
            for number, line in enumerate(server.log.read_text().splitlines(), 1)
            if _ERROR.search(line)
        ]


@asynccontextmanager
async def open_cluster(folder, count, kind=Process, **variables):
    async with AsyncExitStack() as stack:
        postgres, redis = map(stack.enter_context, (PostgresServer(), RedisServer()))
        patient = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0), timeout=aiohttp.ClientTimeout()
        )
        http, model, host, receiver = [
            await stack.enter_async_context(each)
            for each in (patient, ModelServer(), Host(), Receiver())
        ]
        variables |= {"ANTIPHON_REDIS_URL": redis.url, "ANTIPHON_RATE_LIMIT": "0"}
        servers = []
        for _ in range(count):
            server = kind(http, folder, process_environment(postgres.url, model) | variables)
            # So that the token of a host tool's request says which server sent it.
            server.environment["ANTIPHON_PUBLIC_URL"] = server.owner.url
            servers.append(await server.start())
            stack.push_async_callback(server.end)
        yield Cluster(postgres, redis, model, host, receiver, servers)
