"""The limits on the tools that a model is offered, and on the sub-agents that it keeps busy."""

from functools import partial

from benchmarks.limits.cases import json_of, limit, names, text
from benchmarks.limits.nearer import nearer
from benchmarks.limits.replies import FAILS, _OnePage
from services.mcp import offering
from services.tools.grants import MAX_OFFERED
from services.turns.children import MAX_OPEN_REPORTS, MAX_SPAWNS_A_TURN
from tests.support.children import delegate
from tests.support.mcp import add_server
from tests.support.model_server import Gate

LIMITS = []
on_offer = partial(limit, LIMITS)
LATER_ONES = "later tools are left out"
_FAILED_CALLS = "SELECT result::text FROM tool_calls WHERE session_id = $1 AND state = 'FAILED'"


def answer_with(rig, function):
    """Until the trial ends, since the next one has the same model."""
    rig.stack.callback(rig.model.answer_with, rig.model._unscripted)
    rig.model.answer_with(function)


@on_offer("A step", MAX_OFFERED, "tools on offer", "left out")
async def _offered(rig, count):
    async def offered(grants):
        agent_id = await rig.owner.create_agent(str(len(grants)), toolGroups=grants)
        async with rig.trying():
            assert (await rig.owner.ask("Hi", agentId=agent_id))["outcome"] == "COMPLETED"
        return rig.model.requests[-1].tools

    built_in, grants = await offered([]), []
    wanted = names(count - len(built_in))
    for start in range(0, len(wanted), offering.MAX_TOOLS):
        server = await rig.enter(_OnePage())
        for name in wanted[start : start + offering.MAX_TOOLS]:
            server.tool(name)
        made = await add_server(rig.owner, name=f"M{start}", url=server.url, shared=True)
        grants.append(made["grant"])
    tools = await offered(grants)
    assert (len(tools), tools[: len(built_in)]) == (MAX_OFFERED, built_in), len(tools)
    return None if len(tools) == count else "left out"


@on_offer("A session", MAX_OPEN_REPORTS, "sub-agents' reports that are due", FAILS, seconds=5)
async def _reports(rig, count):
    gate, steps = Gate(), []

    def play(request):
        if any("You are a sub-agent" in said for _, said in request.messages):
            return [gate, "Done"]
        return steps.pop(0) if steps else "Done"

    answer_with(rig, play)
    agent_id = await rig.owner.create_agent(toolGroups=["orchestration"])
    session_id = await rig.owner.create_session(agentId=agent_id)
    rig.stack.callback(gate.open)
    rig.stack.push_async_callback(rig.owner.delete_session, session_id)
    async with rig.trying():
        for start in range(0, count, MAX_SPAWNS_A_TURN):
            missions = names(count)[start : start + MAX_SPAWNS_A_TURN]
            steps = [[delegate(mission, wait=False) for mission in missions]]
            assert (await rig.owner.ask("Go", sessionId=session_id))["outcome"] == "COMPLETED"
        results = await rig.sql(_FAILED_CALLS, session_id)
    assert len(results) == count - MAX_OPEN_REPORTS, len(results)
    assert all("reports are due" in result for (result,) in results)
    return FAILS if results else None


@nearer(
    LIMITS,
    "An MCP server's schemas and descriptions",
    offering.MAX_LISTING_BYTES,
    "bytes",
    LATER_ONES,
)
async def _listing_bytes(rig, size):
    """Each tool has 20,000 bytes, of which 400 are its description. The last has the rest too."""
    server, (count, rest) = await rig.enter(_OnePage()), divmod(size, 20_000)
    for name, more in zip(names(count), [0] * (count - 1) + [rest], strict=True):
        schema = json_of(19_600 + more - len('"properties":{},'), type="object")
        server.tool(name, description=text(100), inputSchema=schema | {"properties": {}})
    async with rig.trying():
        made = await add_server(rig.owner, name="M", url=server.url)
    kept, left_out = ([tool["name"] for tool in made[key]] for key in ("tools", "leftOut"))
    assert kept + left_out == names(count)
    assert len(kept) == offering.MAX_LISTING_BYTES // 20_000 - bool(rest), len(kept)
    return LATER_ONES if left_out else None
