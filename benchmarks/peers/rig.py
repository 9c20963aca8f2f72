"""Process control, CPU accounting and reply checking, shared by every workload."""

from __future__ import annotations

import asyncio
import os
import shutil
import signal
import subprocess
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import aiohttp
import psutil
import psycopg
import redis

from benchmarks.peers.stores import Stores, require_free
from benchmarks.peers.targets import Failure, Stream, Target

Figures = dict[str, Any]

DATABASE = "bench"
SETTLE_S = 0.25


def tree(root: psutil.Process) -> list[psutil.Process]:
    return [root, *root.children(recursive=True)]


def cpu_seconds(processes: list[psutil.Process]) -> float:
    """User and system time, including that of children that have exited."""
    total = 0.0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


def percentiles(name: str, values: list[float], minus: float = 0) -> Figures:
    ordered = sorted(values)
    return {
        f"{name}_p{p}_ms": ordered[len(ordered) * p // 100] - minus for p in (50, 99) if ordered
    }


def expected_text(tokens: int) -> str:
    return "".join(f"w{i} " for i in range(tokens))


@dataclass
class Reply:
    """Follows one reply, and fails on the first token that is missing, repeated or changed."""

    tokens: int
    seen: int = 0
    rest: str = ""
    first_at: float = 0
    turn: str = ""
    cursor: str | None = None
    lags_ms: list[float] = field(default_factory=list)
    started: asyncio.Event = field(default_factory=asyncio.Event)

    async def read(self, stream: Stream, stop_after: int | None = None) -> Reply:
        async with aclosing(stream):
            async for self.turn, text, self.cursor in stream:
                self.started.set()
                if text:
                    self.add(text)
                if stop_after and self.seen >= stop_after:
                    return self
        if self.seen != self.tokens or self.rest:
            raise Failure(f"reply ended after {self.seen} of {self.tokens} tokens")
        return self

    def add(self, text: str) -> None:
        self.first_at = self.first_at or time.perf_counter()
        now = time.time_ns()
        *words, self.rest = (self.rest + text).split(" ")
        for word in words:
            token, _, stamp = word.partition("@")
            if token != f"w{self.seen}":
                raise Failure(f"got {token!r} in place of w{self.seen}")
            self.seen += 1
            if stamp:
                self.lags_ms.append((now - int(stamp)) / 1e6)


class Rig:
    """One target's server, with the stores and the model stub around it."""

    def __init__(self, target: Target, stores: Stores, limit: float) -> None:
        self.target = target
        self.stores = stores
        self.limit = limit
        self.process: subprocess.Popen[bytes] | None = None
        self.roots = {name: psutil.Process(pid) for name, pid in stores.pids.items()}

    async def start(self) -> float:
        """Start the server and return the seconds until it is healthy."""
        setup = self.target.setup
        argv, env = self.target.start()
        require_free(setup.port)
        # A bare environment, so that no API key or tracing setting reaches the server.
        env = {"PATH": os.environ["PATH"], "HOME": str(setup.workdir), **env}
        began = time.perf_counter()
        with setup.workdir.with_suffix(".log").open("ab") as log:
            self.process = subprocess.Popen(  # noqa: ASYNC220 - nothing else is running
                argv, env=env, cwd=setup.workdir, stdout=log, stderr=log, start_new_session=True
            )
        self.roots["server"] = psutil.Process(self.process.pid)
        async with asyncio.timeout(90):
            while self.process.poll() is None:
                with suppress(aiohttp.ClientError, Failure):
                    await self.target.call("GET", self.target.health_path)
                    return time.perf_counter() - began
                await asyncio.sleep(0.02)
        raise Failure(f"the server exited; see {Path(log.name).name} in the cache folder")

    def kill(self) -> None:
        if self.process:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
            self.process = None

    def admin(self, statement: str) -> None:
        with psycopg.connect(f"{self.stores.postgres_url}/postgres", autocommit=True) as connection:
            connection.execute(statement.encode())

    def wipe(self) -> None:
        self.kill()
        self.admin(f"DROP DATABASE IF EXISTS {DATABASE} (FORCE)")
        with redis.Redis.from_url(self.stores.redis_url) as client:
            client.flushall()
        shutil.rmtree(self.target.setup.workdir, ignore_errors=True)

    async def prepare(self) -> None:
        """A new server on empty stores, warmed up."""
        self.wipe()
        self.admin(f"CREATE DATABASE {DATABASE}")
        self.target.setup.workdir.mkdir(parents=True)
        await self.start()
        async with asyncio.timeout(60):
            await self.target.prepare()
            for count in (1, 16):
                await asyncio.gather(*map(self.turn, await self.conversations(count)))

    async def conversations(self, count: int) -> list[str]:
        gate = asyncio.Semaphore(8)

        async def create() -> str:
            async with gate:
                return await self.target.create_conversation()

        return await asyncio.gather(*(create() for _ in range(count)))

    async def turn(self, conversation: str, text: str = "Hello") -> Reply:
        return await Reply(50).read(self.target.send(conversation, text))

    async def stub(self, path: str) -> Any:
        async with self.target.http.get(self.stores.model_url.removesuffix("/v1") + path) as reply:
            return await reply.json()

    def rss_mb(self) -> float:
        return sum(p.memory_info().rss for p in tree(self.roots["server"])) / 2**20

    def clocks(self) -> dict[str, float]:
        times = psutil.cpu_times()
        return {name: cpu_seconds(tree(root)) for name, root in self.roots.items()} | {
            "driver": time.process_time(),
            "machine": times.user + times.nice + times.system + getattr(times, "softirq", 0),
        }


class Meter:
    """Adds up wall and CPU time over the blocks it is wrapped around."""

    def __init__(self, rig: Rig) -> None:
        self.rig = rig
        self.spent: dict[str, float] = {}

    @property
    def wall(self) -> float:
        return self.spent.get("wall", 0)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Work that a server does just after its reply counts as CPU, but not as wall time."""
        await asyncio.sleep(SETTLE_S)
        before = self.rig.clocks()
        before["wall"] = before["metered"] = time.perf_counter()
        yield
        ended = time.perf_counter()
        await asyncio.sleep(SETTLE_S)
        after = self.rig.clocks() | {"wall": ended, "metered": time.perf_counter()}
        for name, value in after.items():
            self.spent[name] = self.spent.get(name, 0) + value - before[name]

    def per(self, count: int, unit: str, scale: float) -> Figures:
        """CPU per unit of work, and how many cores other programs used meanwhile."""
        names = ("server", "postgres", "redis", "stub", "driver")
        others = self.spent["machine"] - sum(self.spent[name] for name in names)
        figures = {f"{name}_cpu_{unit}": self.spent[name] * scale / count for name in names}
        return {
            f"cpu_{unit}": sum(self.spent[name] for name in names[:3]) * scale / count,
            **figures,
            "wall_s": self.wall,
            "other_load_cores": max(0, others / self.spent["metered"]),
        }


def describe(errors: list[BaseException]) -> str:
    counts = Counter(f"{type(error).__name__}: {error}"[:160] for error in errors)
    return "; ".join(f"{count} x {text}" for text, count in counts.most_common(3))
