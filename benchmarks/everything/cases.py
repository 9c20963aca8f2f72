"""What a case is, and what it is handed."""

from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from pathlib import Path

from infra.database import Database
from tests.access.world import World
from tests.support.client import Client
from tests.support.model_server import ModelServer
from tests.support.servers import Process


@dataclass
class Bench:
    """A server process on the workspace of tests/access/world.py, grown to `size`."""

    size: int  # how many messages have been added, and how many runs
    server: Process
    world: World
    db: Database
    model: ModelServer  # stands in for `openai:test-model`, the default model
    stand_ins: dict  # host, receiver, issuer, slack and mcp
    folder: Path  # for scratch files
    stack: AsyncExitStack = field(default_factory=AsyncExitStack)  # closed after each round

    @property
    def owner(self) -> Client:
        """The world's holder: an OWNER, to whom its things and much of the added data belong."""
        return self.world.clients["holder"]

    @property
    def ids(self) -> dict:
        """By their names in tests/access/rules.txt."""
        return self.world.ids


async def _nothing(bench):
    return None


@dataclass
class Case:
    """A round is `await call(bench, await set_up(bench))`, and only `call` is timed.

    Either raises if it does not get what it should. After each round the runner closes
    `bench.stack`, waits for the server's jobs and turns, and puts every changed row back.
    """

    name: str  # `--only` matches its first word, which for GraphQL is the root field
    call: Callable[[Bench, object], Awaitable]
    set_up: Callable[[Bench], Awaitable] = _nothing
    grows: str = ""  # why it may take longer with more data, if it is neither a page nor a turn
