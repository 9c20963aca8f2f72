"""Makes a workspace of a given size in a folder, once, and starts a server process on it."""

import json
import shutil
import time
from contextlib import AsyncExitStack, asynccontextmanager
from datetime import timedelta

from aiohttp import web
from yarl import URL

from benchmarks.everything.cases import Bench
from benchmarks.everything.growing import grow
from benchmarks.everything.undoing import settle, undoing
from infra.database import open_database
from infra.embedded_postgres import embedded_postgres
from models.base import now
from models.migrations import migrate
from tests.access.world import World, build_world
from tests.support.host import Host
from tests.support.issuer import LocalIssuer
from tests.support.mcp import McpServer
from tests.support.model_server import ModelServer
from tests.support.receiver import Receiver
from tests.support.records import DEAL, change
from tests.support.servers import Process, process_environment, serving
from tests.support.slack import Slack

FOR_SEEDING = {
    "fsync": "off",
    "autovacuum": "off",
    "wal_level": "minimal",
    "max_wal_senders": "0",
    "max_wal_size": "8GB",
    "shared_buffers": "1GB",
    "work_mem": "128MB",
    "maintenance_work_mem": "512MB",
}
# Nothing answers for the world's MCP servers, and a sweep would run beside whichever case is timed.
PUT_OFF = """
UPDATE mcp_servers SET check_at = now() + interval '10 years';
UPDATE retentions SET due_at = now() + interval '10 years';"""


@asynccontextmanager
async def _stand_ins(http):
    made = {"host": Host(), "receiver": Receiver(), "issuer": LocalIssuer(), "slack": Slack(http)}
    async with AsyncExitStack() as stack:
        yield {name: await stack.enter_async_context(each) for name, each in made.items()}


async def seed(http, folder, size):
    """`world.json` is written last, so a folder that has one is whole."""
    if (folder / "world.json").exists():
        return
    began = time.perf_counter()
    shutil.rmtree(folder / "postgres", ignore_errors=True)
    with embedded_postgres(folder, settings=FOR_SEEDING) as url:
        kept = await _build(http, folder, url)
        async with open_database(url, 4) as db:
            await db.runner.execute(PUT_OFF)
            await grow(db, kept["ids"], size)
    (folder / "world.json").write_text(json.dumps(kept))
    print(f"Seeded {size:,} in {time.perf_counter() - began:.0f} s.", flush=True)


async def _build(http, folder, url):
    settings = {"rate_limit": 0, "file_store": str(folder / "files")}
    async with (
        ModelServer() as model,
        _stand_ins(http) as stand_ins,
        serving(http, url, model.settings(model_retry_seconds=0.01), **settings) as server,
    ):
        world = await build_world(server, model, **stand_ins)
        holder = world.clients["holder"]
        await change(holder, "updateObjectType", "__typename", type="deal", attributes=DEAL)
        world.ids["chat"] = (await holder.ask("Hello"))["sessionId"]
        await settle(server.db)
    return {
        "ids": world.ids,
        "literals": world.literals,
        "keys": {name: client.key for name, client in world.clients.items() if client.headers},
        "addresses": {name: each.url for name, each in stand_ins.items()},
    }


@asynccontextmanager
async def open_bench(http, folder, size):
    """Yields the bench, and the function that undoes a round."""
    kept = json.loads((folder / "world.json").read_text())
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        url = stack.enter_context(embedded_postgres(folder))
        model, stand_ins = await enter(ModelServer()), await enter(_stand_ins(http))
        for name, each in stand_ins.items():  # the database has their addresses
            each.url = kept["addresses"][name]
            await web.TCPSite(each._runner, "127.0.0.1", URL(each.url).port).start()
        stand_ins["mcp"] = await enter(McpServer())
        stand_ins["mcp"].tool("look")
        db = await enter(open_database(url, 2))
        await migrate(db)
        undo = await enter(undoing(db))
        catalog = folder / "mcp.toml"
        catalog.write_text(f'[[http]]\nid = "wiki"\nname = "Wiki"\nurl = "{stand_ins["mcp"].url}"')
        settings = {
            "ANTIPHON_RATE_LIMIT": "0",
            "ANTIPHON_FILE_STORE": str(folder / "files"),
            "ANTIPHON_MCP_FILE": str(catalog),
            "ANTIPHON_EVENT_RETENTION_SECONDS": str(10**8),
        }
        server = await Process(http, folder, process_environment(url, model) | settings).start()
        stack.push_async_callback(server.end)
        clients = {name: server.owner.using(key=key) for name, key in kept["keys"].items()}
        literals = kept["literals"] | {
            "mcp_url": stand_ins["mcp"].url,
            "month_ago": (now() - timedelta(days=30)).isoformat(),
            "month_ago_day": str(now().date() - timedelta(days=30)),
        }
        stand_ins["slack"].installation_id = kept["ids"]["installation"]
        stand_ins["slack"].events_url = f"{server.owner.url}/integrations/slack"
        world = World(clients, kept["ids"], literals=literals)
        yield Bench(size, server, world, db, model, stand_ins, folder), undo
