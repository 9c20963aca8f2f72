"""What a limit is, and how one side of it is tried."""

import io
import random
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

from infra.database import Database
from services.workspaces import create_workspace
from tests.support.client import ApiError, Client, SocketClosed, eventually
from tests.support.host import Host
from tests.support.model_server import ModelServer

KB, MB = 2**10, 2**20
ACCEPTED, OVER, INVALID = "accepted", "LIMIT_EXCEEDED", "VALIDATION_FAILED"
FAR = 10  # times the limit
# Of four bytes each, and in no order that compresses, as an index finds hardest.
_WIDE = "".join(random.Random(0).choices([chr(point) for point in range(0x20000, 0x2A000)], k=5000))
# Timers write these, whatever a request does.
_BY_TIMERS = "^(message_words|unindexed_messages|usage_.*|activity_.*|run_totals|run_facts)$"
_COUNTING = """
SELECT string_agg(format(
    'SELECT %L, count(*), sum(xmin::text::bigint) FROM %I WHERE workspace_id = $1',
    table_name, table_name
), ' UNION ALL ') FROM information_schema.columns
WHERE column_name = 'workspace_id' AND table_schema = current_schema() AND table_name !~ $1"""
_NO_JOBS = "SELECT WHERE NOT EXISTS (SELECT FROM pgqueuer WHERE execute_after <= now())"
_AT_REST = """SELECT WHERE NOT EXISTS (
    SELECT FROM turns WHERE workspace_id = $1 AND outcome IS NULL
    UNION ALL SELECT FROM runs WHERE workspace_id = $1 AND ended_at IS NULL)"""
_MEMBERS = """
INSERT INTO members (id, workspace_id, name, role, status, rights_version, created_at)
SELECT 'mem_' || left(md5(random()::text), 26), $1, 'M' || n, 'MEMBER', 'ACTIVE', 0, now()
FROM generate_series(1, $2) n RETURNING id"""


@dataclass
class Rig:
    """A workspace of its own, for one side of one limit."""

    db: Database
    model: ModelServer
    host: Host
    owner: Client
    workspace_id: str = ""
    stack: AsyncExitStack = field(default_factory=AsyncExitStack)
    begin: Callable[[], object] = lambda: None  # starts the meter
    counting: ClassVar[str] = ""  # a statement, which is the same for every database

    async def sql(self, query, *arguments):
        return [tuple(row) for row in await self.db.runner.fetch(query, *arguments)]

    async def members(self, count):
        return [id for (id,) in await self.sql(_MEMBERS, self.workspace_id, count)]

    def enter(self, stand_in):
        return self.stack.enter_async_context(stand_in)

    @asynccontextmanager
    async def trying(self, but=()):
        """Ends the set-up. A refusal inside must change no table, other than those in `but`."""
        await eventually(lambda: self.sql(_NO_JOBS), 100)  # the set-up's
        if not Rig.counting:
            ((Rig.counting,),) = await self.sql(_COUNTING, _BY_TIMERS)
        before = set(await self.sql(self.counting, self.workspace_id))
        self.begin()
        try:
            yield
        except (ApiError, SocketClosed) as error:
            changed = {
                row[0] for row in set(await self.sql(self.counting, self.workspace_id)) - before
            }
            assert changed <= set(but), f"It changed {changed}, yet it was refused: {error}"
            raise

    async def post(self, address, body, **headers):
        """The answer's bytes. `body` is bytes, or an async generator of them."""
        url = address if "://" in address else self.owner.url + address
        sent = self.owner.headers | {"content-type": "application/json"} | headers
        data = io.BytesIO(body) if isinstance(body, bytes) else body
        async with self.owner.http.post(url, data=data, headers=sent) as response:
            answer = await response.read()
            if b'"errors":' in answer[:30]:
                raise ApiError((await response.json())["errors"])
            assert response.ok, response.status
        return answer


@dataclass(frozen=True)
class Limit:
    """`await trial(rig, n)` tries a size, and asserts that what is accepted reads back whole.

    It raises the refusal, or returns a word for any other way of not being accepted.
    """

    what: str
    most: int
    unit: str
    trial: Callable[[Rig, int], Awaitable[str | None]]
    past: str = OVER
    margin: int = 0  # how far below to stay, where a stand-in adds bytes of its own
    seconds: float | None = None  # of CPU, for a job that needs more than the usual cap
    quick: bool = False  # cheap enough for the tests

    @property
    def sides(self):
        """Each size, with its right outcomes. Far past, a request's own limits may come first."""
        return {
            "at": (self.most - self.margin, {ACCEPTED}),
            "past": (self.most + 1, {self.past}),
            "far": (self.most * FAR, {self.past, OVER}),
        }


class Stated(NamedTuple):
    """A limit with no trial."""

    what: str
    most: int
    unit: str
    past: str


@dataclass(frozen=True)
class Shape:
    """Input that is within every size limit, in the shape that makes the most work."""

    what: str
    trial: Callable[[Rig], Awaitable[str | None]]
    outcome: str = ACCEPTED
    seconds: float | None = None


def limit(table, what, most, unit, past=OVER, **options):
    def add(trial):
        table.append(Limit(what, most, unit, trial, past, **options))
        return trial

    return add


async def outcome_of(rig, trial, *arguments):
    """In a new workspace, which is left with nothing running that could take a scripted answer."""
    owner, key = await create_workspace(rig.db, "Limits", "Owner")
    rig.owner, rig.workspace_id = rig.owner.using(key=key), owner.workspace_id
    try:
        async with rig.stack:
            return await trial(rig, *arguments) or ACCEPTED
    except ApiError as error:
        return error.code
    except SocketClosed as closed:
        return f"close {closed.code}"
    finally:
        await eventually(lambda: rig.sql(_AT_REST, rig.workspace_id), 100)


def text(characters):
    """The widest characters, unless so many of them would not fit in a request."""
    unit = _WIDE if characters <= 1_100_000 else "x"
    return (unit * (characters // len(unit) + 1))[:characters]


def word(characters):
    return "a" * characters


def names(count):
    return [f"n{number:05}" for number in range(count)]


def json_of(size, **fields):
    """An object that takes so many bytes without spaces. `fields` are short ASCII texts."""
    around = len('{"description":""}') + sum(len(k) + len(v) + 6 for k, v in fields.items())
    return fields | {"description": word(size - around)}


async def padded(start, size, filler=b" "):
    """A body that is sent without saying its size, and that is never in memory whole."""
    yield start
    for done in range(len(start), size, MB):
        yield filler * min(MB, size - done)
