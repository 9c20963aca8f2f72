"""The JavaScript clients that front ends use, run by Node.js against a real server."""

import asyncio
import json
import os
import shutil
from contextlib import asynccontextmanager, suppress
from itertools import groupby
from pathlib import Path

import pytest
from yarl import URL

from tests.support.client import FOLLOW, Stream
from tests.support.model_server import Gate

CLIENTS = Path(__file__).with_name("clients")

pytestmark = pytest.mark.skipif(
    os.environ.get("CI") != "true"
    and not (shutil.which("node") and (CLIENTS / "node_modules").is_dir()),
    reason="needs Node.js, and `npm ci` in tests/clients",
)


class Printed:
    """The lines of JSON that a script prints."""

    def __init__(self, process):
        self._process = process

    async def __anext__(self):
        line = await self._process.stdout.readline()
        assert line, (await self._process.stderr.read()).decode()
        return json.loads(line)


@asynccontextmanager
async def node(script, **options):
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        "node", CLIENTS / script, json.dumps(options), stdout=pipe, stderr=pipe
    )
    try:
        yield Printed(process)
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.communicate()


class Network:
    """Relays connections to the server. After `cut`, new ones wait until `restore`."""

    def __init__(self, server_url):
        self._server = URL(server_url)
        self._up = asyncio.Event()
        self._writers = []

    async def __aenter__(self):
        self._listener = await asyncio.start_server(self._relay, "127.0.0.1", 0)
        self.endpoint = f"http://127.0.0.1:{self._listener.sockets[0].getsockname()[1]}/graphql"
        self.restore()
        return self

    async def __aexit__(self, *_):
        self._listener.close()
        self.cut()

    def cut(self):
        self._up.clear()
        while self._writers:
            self._writers.pop().transport.abort()

    def restore(self):
        self._up.set()

    async def _relay(self, from_client, to_client):
        await self._up.wait()
        from_server, to_server = await asyncio.open_connection(self._server.host, self._server.port)
        self._writers += [to_client, to_server]
        await asyncio.gather(_copy(from_client, to_server), _copy(from_server, to_client))


async def _copy(reader, writer):
    with suppress(ConnectionError):
        while data := await reader.read(65_536):
            writer.write(data)
    writer.close()


def following(client, url, keys, session_id):
    return node("follow.js", client=client, url=url, keys=keys, query=FOLLOW, sessionId=session_id)


@pytest.mark.parametrize(
    ("client", "notes"),
    [
        ("graphql-ws", [1006]),
        ("graphql-sse", []),
        ("apollo", []),
        ("apollo-persisted", ["hash", "text", "hash"]),
    ],
)
async def test_a_client_that_is_cut_off_resumes_with_nothing_lost_or_doubled(
    owner, model, client, notes
):
    first, second = Gate(), Gate()
    model.script(["One ", first, "twö ", second, "three"])
    session_id = await owner.create_session()
    async with (
        Network(owner.url) as network,
        following(client, network.endpoint, [owner.key], session_id) as printed,
        owner.follow(session_id, after=0) as witness,
    ):
        stream = Stream(printed)
        await stream.until("UpToDate")
        await owner.send("Count", sessionId=session_id)
        await stream.until_draft("One ")

        network.cut()
        first.open()
        await owner.update_session(session_id, title="Renamed meanwhile")
        await witness.until_draft("One twö ")
        network.restore()

        assert (await stream.next())["session"]["title"] == "Renamed meanwhile"
        assert (await stream.next())["__typename"] == "UpToDate"
        draft = await stream.next()
        assert (draft["text"], draft["reset"], stream.draft) == ("One twö ", True, "One twö ")
        second.open()
        await stream.until_draft("One twö three")
        ended = await stream.until("TurnEnded")
        await witness.until("TurnEnded")
        # A retry can fail too, on a pooled connection that was also cut.
        assert [note for note, _ in groupby(await anext(printed))] == notes
    assert stream.seqs == list(range(1, ended["seq"] + 1))
    assert stream.kinds == witness.kinds
    assert stream.stored[-2]["message"]["text"] == "One twö three"


async def test_graphql_ws_comes_back_by_itself_with_a_fresh_token(owner, model):
    gate = Gate()
    model.script(["One ", gate, "two"])
    guest = await owner.guest()
    session_id = (await guest.send("Count"))["session"]["id"]
    keys = [(await owner.guest(ttlSeconds=5)).key, guest.key]
    async with following("graphql-ws", owner.endpoint, keys, session_id) as printed:
        stream = Stream(printed)
        await stream.until_draft("One ")
        await stream.until("UpToDate")
        assert (await stream.next())["reset"]
        gate.open()
        await stream.until_draft("One two")
        ended = await stream.until("TurnEnded")
        assert await anext(printed) == [4403]
    assert stream.seqs == list(range(1, ended["seq"] + 1))


async def test_the_graphql_http_audit_passes(owner):
    async with node("audit.js", url=owner.endpoint, key=owner.key) as printed:
        results = await anext(printed)
    assert [result for result in results if result["status"] != "ok"] == []
    assert len(results) == 61
