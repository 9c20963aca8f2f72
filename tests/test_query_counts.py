import asyncio

import pytest

from infra.database import Queries
from models.people import Role
from tests.support.model_server import Gate
from tests.test_browser_tools import use_every_kind_of_tool

SESSIONS = """{ sessions(first: 10) { nodes {
  agent { name }
  lastTurn { text messages { author { name } } }
  queuedMessages { author { name } }
  messages(last: 10) { nodes { author { name } turn { outcome } } } } } }"""
WITH_TOOLS = """{ sessions(first: 10) { nodes {
  plan { text }
  artifacts { nodes { revision } }
  openApprovals { decider { name } toolCall { name } }
  openQuestions { decider { name } toolCall { name } }
  openBrowserCalls { decider { name } toolCall { name } }
  messages(last: 10) { nodes { parts { ... on ToolCall { result } } } } } } }"""
AGENTS = "{ agents(first: 10) { nodes { versions(first: 10) { nodes { number } } } } }"


@pytest.fixture
def counted(monkeypatch):
    """Runs a query, and gives its nodes and the number of statements behind them."""
    run = Queries.all

    async def query(client, document):
        background, statements = asyncio.all_tasks(), []

        async def recording(self, statement, /, **params):
            # The caller is looked up again each second, whatever the query.
            if asyncio.current_task() not in background and "hash" not in params:
                statements.append(statement)
            return await run(self, statement, **params)

        with monkeypatch.context() as patch:
            patch.setattr(Queries, "all", recording)
            nodes = (await client.query(document))["nodes"]
        return nodes, len(statements)

    return query


async def test_a_list_of_sessions_takes_no_query_per_session(server, model, counted):
    member = await server.member("Member", Role.MEMBER)
    for number in range(1, 9):
        agent_id = await member.create_agent(f"Agent {number}")
        session_id = (await member.ask("Hi", agentId=agent_id))["sessionId"]
        gate = Gate()
        model.script(gate)
        await member.send("Running", sessionId=session_id)
        await gate.reached()
        await member.send("Queued", sessionId=session_id)
        if number in (1, 8):
            nodes, statements = await counted(member, SESSIONS)
            assert [len(node["queuedMessages"]) for node in nodes] == [1] * number
            # One for each field that reads rows. Fields whose rows arrive together share one.
            assert 0 < statements <= 10


async def test_calls_waits_and_artifacts_take_no_query_per_session(owner, counted):
    for number in range(1, 7):
        await use_every_kind_of_tool(owner)
        if number in (1, 6):
            nodes, statements = await counted(owner, WITH_TOOLS)
            assert [len(node["openApprovals"]) for node in nodes] == [1] * number
            # Sessions, artifacts, waits, their deciders, and messages with their calls.
            assert statements == 5


async def test_a_list_of_agents_with_versions_takes_two_queries(owner, counted):
    for number in range(8):
        await owner.update_agent(await owner.create_agent(f"Agent {number}"), instructions="New")
    nodes, statements = await counted(owner, AGENTS)
    assert nodes == [{"versions": {"nodes": [{"number": 2}, {"number": 1}]}}] * 8
    assert statements == 2
