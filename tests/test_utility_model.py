"""The utility model's call: which model, its retries, and what it is charged."""

import asyncio

import pytest

from infra.errors import StartupError
from services import keys
from services.access import Caller
from services.errors import Refusal
from services.events import current_session
from services.housekeeping import purge_deleted_sessions
from services.model_catalog import ModelCatalog
from services.ports import SideJob
from tests.support.model_server import Finish, Gate, Refuse, StreamError, Think
from tests.support.usage import set_budget

JOB = SideJob("Be brief.", [("user", "One"), ("assistant", "Two"), ("user", "Three")])


async def call(server, session_id, job=JOB, on_text=None):
    ctx, caller = server.app.ctx, Caller.of(await keys.first_owner(server.db))
    session = await current_session(ctx.db, session_id)
    return await ctx.utility.call(ctx, caller, session, job, on_text)


async def failure(work):
    with pytest.raises(Refusal) as raised:
        await work
    return raised.value.details.get("reason", raised.value.code)


async def charged(server):
    return await server.sql(
        "SELECT output_tokens FROM usage WHERE turn_id IS NULL AND output_tokens > 0 ORDER BY id"
    )


async def test_it_is_the_agents_model_retries_streams_and_is_charged_once(server, owner, model):
    session_id = await owner.create_session(agentId=await owner.create_agent(model="openai:own"))
    model.script(Refuse(503), [Think("Hm."), "Short ", "enough."])
    pieces = []
    answer = await call(server, session_id, on_text=pieces.append)
    assert (answer.text, answer.model) == ("Short enough.", "openai:own")
    assert "".join(pieces) == answer.text
    assert model.requests[1].messages == [("system", "Be brief."), *JOB.entries]
    assert model.requests[1].tools == []
    assert await charged(server) == [(20,)]
    assert await owner.session(session_id, "usage { outputTokens }") == {
        "usage": {"outputTokens": 20}
    }

    model.script(["Half", StreamError()], [Finish("refused")])
    assert await failure(call(server, session_id, on_text=pieces.append)) == "PROVIDER_UNAVAILABLE"
    assert (len(model.requests), len(await charged(server))) == (3, 2)
    assert await failure(call(server, session_id)) == "PROVIDER_REFUSED"
    model.script([Gate()])
    assert await failure(call(server, session_id, SideJob("", JOB.entries, 0.05))) == (
        "PROVIDER_TIMEOUT"
    )
    await set_budget(owner, 1)
    assert await failure(call(server, session_id)) == "BUDGET_EXHAUSTED"


async def test_a_cancelled_call_is_charged_even_if_its_session_is_gone(start, model):
    server = await start(models={"utility_model": "openai:small"})
    session_id = await server.owner.create_session(model="openai:large")
    model.script(["Four words so far", Gate()])
    began = asyncio.Event()
    calling = asyncio.create_task(call(server, session_id, on_text=lambda _: began.set()))
    await began.wait()
    await server.owner.delete_session(session_id)
    await purge_deleted_sessions(server.db)
    calling.cancel()
    with pytest.raises(asyncio.CancelledError):
        await calling
    assert await server.sql("SELECT model, estimated, output_tokens > 0 FROM usage") == [
        ("openai:small", True, True)
    ]


async def test_an_unusable_utility_model_stops_the_start(model):
    with pytest.raises(StartupError, match="ANTIPHON_UTILITY_MODEL"):
        ModelCatalog(model.settings(utility_model="nonsense"))


async def test_the_demo_model_approves_as_a_critic(start):
    owner = (await start(models={"model": "offline:demo"})).owner
    routine_id = await owner.create_routine(instructions="Hi", critic={"criteria": "Never fail"})
    assert (await owner.run(await owner.run_routine(routine_id)))["status"] == "COMPLETED"
