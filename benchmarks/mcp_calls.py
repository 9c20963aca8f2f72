"""What a warm MCP call adds, on each revision.

A real server process, with its own Postgres (fsync on) and Redis. The model and the MCP server
answer at once from this process. Their CPU is not counted, but their time is part of a call's.
"""

import asyncio
import statistics
import tempfile
from datetime import datetime
from pathlib import Path

import aiohttp
import psutil

from benchmarks.tools import answer, cpu_seconds, postgres_process, run_turns
from infra.embedded_postgres import embedded_postgres
from tests.support.mcp import CURRENT, PREVIOUS, McpServer, add_server
from tests.support.model_server import ModelServer
from tests.support.servers import Process, process_environment
from tests.support.stores import RedisServer

TURNS = 320
ROUNDS = 3
ONE_BY_ONE = 100
TIMES = "messages(last: 5) { nodes { parts { ... on ToolCall { state startedAt endedAt } } } }"


async def call_ms(client, agent_id, tool):
    """From when the call is marked as started until its result is stored."""
    turn = await client.ask(tool, agentId=agent_id)
    nodes = (await client.session(turn["sessionId"], TIMES))["messages"]["nodes"]
    (call,) = [part for node in nodes for part in node["parts"] if part]
    assert call["state"] == "SUCCEEDED"
    started, ended = (datetime.fromisoformat(call[name]) for name in ("startedAt", "endedAt"))
    return (ended - started).total_seconds() * 1000


async def measure_revision(owner, model, roots, revision):
    async with McpServer(revision) as mcp:
        mcp.tool("look")
        headers = [{"name": "Authorization", "value": "Bearer a-benchmarks-token"}]
        added = await add_server(owner, name="Wiki", url=mcp.url, headers=headers, shared=True)
        tool = added["tools"][0]["offeredAs"]
        agent_id = await owner.create_agent(revision, toolGroups=[added["grant"]])

        async def cost_ms(text, count=TURNS):
            before = cpu_seconds(roots)
            await run_turns(owner, model, agent_id, text, count, "COMPLETED")
            return (cpu_seconds(roots) - before) / count * 1000

        await cost_ms(tool, 100)
        pairs = [(await cost_ms("plain"), await cost_ms(tool)) for _ in range(ROUNDS)]
        plain, with_tool = map(statistics.median, zip(*pairs, strict=True))
        took = statistics.median([await call_ms(owner, agent_id, tool) for _ in range(ONE_BY_ONE)])
        print(
            f"{revision}: a warm call takes {took:.2f} ms. With its second step, it adds "
            f"{with_tool - plain:.2f} ms of CPU to a first turn's {plain:.2f} ms."
        )


async def measure(folder, database_url, redis):
    async with aiohttp.ClientSession() as http, ModelServer() as model:
        model.answer_with(answer)
        settings = {"ANTIPHON_REDIS_URL": redis.url, "ANTIPHON_RATE_LIMIT": "0"}
        environment = process_environment(database_url, model) | settings
        server = await Process(http, folder, environment).start()
        postgres = await postgres_process(database_url)
        roots = [psutil.Process(server.pid), postgres, psutil.Process(redis.pid)]
        try:
            for revision in (CURRENT, PREVIOUS):
                await measure_revision(server.owner, model, roots, revision)
        finally:
            await server.end()


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as scratch,
        embedded_postgres(Path(scratch)) as url,
        RedisServer() as redis_server,
    ):
        asyncio.run(measure(Path(scratch), url, redis_server))
