"""The interface that a server implements to be measured.

A target module defines one subclass of `Target` and exports it as `TARGET`.
"""

from __future__ import annotations

import hashlib
import shutil
import subprocess
import sys
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import aiohttp

PEERS = Path(__file__).resolve().parent.parent / "servers"


class Failure(Exception):
    """The server answered wrongly, or not at all."""


class Unsupported(Exception):
    """The server has no such feature."""


@dataclass(frozen=True)
class Setup:
    port: int
    model_url: str  # ends in /v1
    postgres_url: str  # an empty database, made for this run
    redis_url: str
    cache: Path
    workdir: Path  # the server's working directory, emptied with the database


class Launch(NamedTuple):
    argv: list[str]
    env: dict[str, str]


class Event(NamedTuple):
    turn: str
    text: str = ""  # reply text since the previous event
    cursor: str | None = None  # lets `watch` resume after this event


Stream = AsyncGenerator[Event, None]


class Target(ABC):
    health_path = "/health"

    def __init__(self, setup: Setup, http: aiohttp.ClientSession) -> None:
        self.setup = setup
        self.http = http
        self.url = f"http://127.0.0.1:{setup.port}"

    @abstractmethod
    def start(self) -> Launch:
        """Install what is needed and say how to run the server. The driver owns the process."""

    async def prepare(self) -> None:  # noqa: B027
        """Runs once per empty database, when the server is up: sign in, define the agent."""

    @abstractmethod
    async def create_conversation(self) -> str: ...

    @abstractmethod
    def send(self, conversation: str, text: str) -> Stream:
        """Send a message and stream the reply until the turn is over. Raise if it fails.

        Yield an event as soon as the turn's id is known, even if it has no text.
        """

    def watch(self, conversation: str, turn: str, cursor: str | None = None) -> Stream:
        """Stream a running turn from its start, or from just after the cursor."""
        raise Unsupported("cannot attach to a running turn")

    async def cancel(self, conversation: str, turn: str) -> None:
        raise Unsupported("cannot cancel a turn")

    async def history(self, conversation: str, limit: int) -> list[str]:
        """The text of the newest user and assistant messages, oldest first."""
        raise Unsupported("stores nothing")

    async def list_conversations(self, limit: int) -> list[str]:
        """The ids of the newest conversations, newest first."""
        raise Unsupported("stores nothing")

    async def seed(self, exchanges: list[tuple[str, str]]) -> str:
        """Make a conversation of these (question, answer) pairs, by the cheapest means."""
        raise Unsupported("stores nothing")

    async def call(self, method: str, path: str, **kwargs: Any) -> Any:
        async with self.http.request(method, self.url + path, **kwargs) as response:
            await raise_for_status(response)
            return await response.json(content_type=None)

    async def events(
        self, method: str, path: str, **kwargs: Any
    ) -> AsyncGenerator[dict[str, str], None]:
        """The fields of each server-sent event that has data."""
        async with self.http.request(method, self.url + path, **kwargs) as response:
            await raise_for_status(response)
            rest, fields = b"", dict[str, str]()
            async for block in response.content.iter_any():
                *lines, rest = (rest + block).split(b"\n")
                for line in lines:
                    if line := line.rstrip(b"\r"):
                        name, _, value = line.decode().partition(":")
                        fields[name] = fields.get(name, "") + value.removeprefix(" ")
                    else:
                        if "data" in fields:
                            yield fields
                        fields = {}

    def install(self, peer: str) -> Path:
        """Make the peer's venv if it is not cached, and return its bin folder."""
        pins = PEERS / peer / "requirements.txt"
        digest = hashlib.sha256(pins.read_bytes() + sys.version.encode()).hexdigest()[:10]
        venv = self.setup.cache / f"{peer}-{digest}"
        if not (venv / "installed").exists():
            subprocess.run([sys.executable, "-m", "venv", "--clear", venv], check=True)
            python = str(venv / "bin/python")
            pip = [python, "-m", "pip", "install"]
            if shutil.which("uv"):
                pip = ["uv", "pip", "install", "--compile-bytecode", "--python", python]
            subprocess.run([*pip, "-q", "-r", pins], check=True)
            (venv / "installed").touch()
        return venv / "bin"

    def copy(self, *files: str) -> None:
        """Copy files from servers/ to the working directory, so no server writes in this tree."""
        for file in files:
            shutil.copy(PEERS / file, self.setup.workdir)


async def raise_for_status(response: aiohttp.ClientResponse) -> None:
    if response.status >= 400:
        raise Failure(f"HTTP {response.status}: {(await response.text())[:200]}")
