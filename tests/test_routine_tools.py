"""Routines that agents and other routines start."""

import asyncio
import json

import asyncpg
import pytest

from engine.claim import Claim
from engine.tools.routines import RoutineTools
from models.people import Role
from services.turns.advance import take_over
from services.turns.calls import UNKNOWN_OUTCOME
from services.turns.commit import commit
from tests.support.client import FOLLOW, eventually, refused
from tests.support.compaction import compact, is_fold, model_input, step_ids, summary
from tests.support.identity import backend_of
from tests.support.model_server import DEFAULT_ANSWER, Call, Gate, Refuse
from tests.support.routines import delete_routine, read_routine, runs_of, update_routine
from tests.support.sharing import share
from tests.support.team import add, id_of
from tests.test_access import outsider  # noqa: F401
from tests.test_grants import CATALOG, CORE, OWNERS


async def holder_of(owner, *routine_ids, **input):
    return await owner.create_agent(
        toolGroups=[f"routine:{id}" for id in routine_ids],
        automaticTools=[f"run_{id}" for id in routine_ids],
        **input,
    )


def call_once(model, *calls):
    """Whoever is offered the first call's tool makes the calls, whichever request comes first."""
    model.answer_with(
        lambda request: (
            list(calls)
            if calls[0].name in request.tools and not request.results
            else DEFAULT_ANSWER
        )
    )


async def test_a_call_starts_a_run_for_the_person_who_can_then_read_it(server, owner, model):
    ids = [await owner.create_routine("Same name") for _ in range(2)]
    agent_id = await holder_of(owner, *ids)
    session_id = await owner.create_session(agentId=agent_id, purpose="Audit")
    await update_routine(owner, ids[0], name="Renamed ✨")
    call_once(model, Call(f"run_{ids[0]}", {"request": "Go"}))
    turn = await owner.ask("Start it", sessionId=session_id)
    assert model.requests[0].tools == [*CORE, *OWNERS, *(f"run_{id}" for id in ids), "read_run"]
    run_id = (await owner.calls(session_id))[0]["result"]["runId"]
    run = await owner.run(run_id, selection="actsFor { id }")
    assert (run["source"], run["status"], bool(run["actsFor"])) == ("AGENT", "COMPLETED", True)
    assert run["input"] == {
        "arguments": {"request": "Go"},
        "sessionId": session_id,
        "turnId": turn["id"],
        "purpose": "Audit",
    }
    assert await owner.session(session_id, "usage { inputTokens }") == {
        "usage": {"inputTokens": 200}
    }

    model.script(Refuse(401))
    failed = await owner.run(await owner.run_routine(ids[1]))
    admin = await server.member("Admin", Role.ADMIN)
    theirs = await admin.run(await admin.run_routine(ids[1]))
    model.script(
        [Call("read_run", {"runId": id}) for id in (run_id, failed["id"], theirs["id"], "x")]
    )
    await owner.ask("How did they go?", sessionId=session_id)
    done, broken, hidden, unknown = [call["result"] for call in (await owner.calls(session_id))[1:]]
    assert done == {"status": "COMPLETED", "error": None, "output": DEFAULT_ANSWER}
    assert (broken["status"], broken["error"]["code"]) == ("FAILED", failed["error"]["code"])
    assert hidden == unknown == "There is no such run. Check the id."


async def test_a_launch_is_an_event_even_where_results_are_hidden(owner, model):
    routine_id = await owner.create_routine()
    agent_id = await holder_of(owner, routine_id, hideToolDetails=True)
    session_id = await owner.create_session(agentId=agent_id)
    await add(owner, session_id, guest := await owner.guest(), "VIEW")
    call_once(model, Call(f"run_{routine_id}", {}))
    follow = FOLLOW.replace("__typename", "__typename ... on RunLaunched { runId toolCallId }")

    async def launches(stream):
        await stream.until("TurnEnded")
        return [(e["runId"], e["toolCallId"]) for e in stream.events if "runId" in e]

    async with guest.subscribe(follow, id=session_id, after=0) as stream:
        await stream.until("UpToDate")
        await owner.ask("Start it", sessionId=session_id)
        live = await launches(stream)
    async with guest.subscribe(follow, id=session_id, after=0) as stream:
        replayed = await launches(stream)
    (run,), (call,) = await runs_of(owner, routine_id), await guest.calls(session_id)
    assert live == replayed == [(run["id"], call["id"])]
    assert call["result"] is None


async def test_a_run_hides_the_arguments_that_its_launch_hides(server, owner, model):
    routine_id, admin = await owner.create_routine(), await server.member("Admin", Role.ADMIN)
    agent_id = await holder_of(owner, routine_id, hideToolDetails=True, visibility="PRIVATE")
    await share(owner, agent_id, "USE", await id_of(admin))
    call_once(model, Call(f"run_{routine_id}", {"request": "hush-hush"}))
    chat = await admin.ask("Start it", agentId=agent_id)
    await admin.delete_session(chat["sessionId"])
    (listed,) = await runs_of(admin, routine_id)
    run = await admin.run(listed["id"])
    assert "hush-hush" in str(next(each for each in model.requests if "An agent" in str(each.body)))
    assert (await owner.run(run["id"]))["input"]["arguments"] == {"request": "hush-hush"}
    assert (run["input"]["arguments"], run["input"]["turnId"]) == (None, chat["id"])

    its_session = run["session"]["id"]
    parts = "preview messages { nodes { text parts { ... on TextPart { text } } } }"
    shown = [listed, run, await admin.session(its_session, parts)]
    shown += [await model_input(admin, each) for each in await step_ids(admin, its_session)]
    assert chat["id"] in str(shown[-1]) and "hush-hush" not in str(shown)
    assert agent_id not in str(shown)
    await compact(admin, its_session)
    assert "hush-hush" in str(next(filter(is_fold, model.requests)).body)
    assert (await summary(admin, its_session))["text"] is None
    await admin.ask("Go on", sessionId=its_session)
    folded_step = (await step_ids(admin, its_session))[-1]
    assert (await refused(model_input(admin, folded_step))).code == "FORBIDDEN"
    await owner.update_agent(agent_id, hideToolDetails=False)
    assert (await admin.run(run["id"]))["input"]["arguments"] == {"request": "hush-hush"}
    assert (await summary(admin, its_session))["text"] == DEFAULT_ANSWER


async def test_only_those_who_may_run_routines_are_offered_them(server, owner, model):
    routine_id = await owner.create_routine()
    agent_id = await holder_of(owner, routine_id)
    member, guest = await server.member("Member", Role.MEMBER), await owner.guest()
    for client, offered in ((member, CORE + OWNERS), (guest, CORE)):
        model.script(Call(f"run_{routine_id}", {}))
        await client.ask("Start it", agentId=agent_id)
        assert model.requests[-1].tools == offered
    backend = await backend_of(owner)
    caller_id = await owner.create_routine(toolGroups=[f"routine:{routine_id}"])
    await backend.run(await backend.run_routine(caller_id))
    assert (model.requests[-1].tools, await runs_of(owner, routine_id)) == (CORE + OWNERS[:2], [])


async def test_a_grant_needs_a_visible_routine_and_ends_with_it(owner, outsider, model):  # noqa: F811
    routine_id, other_agent = await owner.create_routine(), await owner.create_agent("Other")
    grant = f"routine:{routine_id}"
    for id in (await outsider.create_routine(), other_agent, ""):
        error = await refused(holder_of(owner, id))
        assert (error.code, error.field) == ("NOT_FOUND", "toolGroups")
    assert (await refused(holder_of(owner, *range(21)))).code == "LIMIT_EXCEEDED"
    agent_id = await owner.create_agent(toolGroups=[f"routine:{routine_id}"])
    tool = {"name": f"run_{routine_id}", "risk": "WRITE", "held": True, "asks": True}
    listed = await owner.query(CATALOG, id=agent_id)
    listed = [group for group in listed if ":" in group["name"]]
    assert listed == [{"name": grant, "held": True, "grantable": True, "tools": [tool]}]
    assert all(group["grantable"] for group in (await owner.query(CATALOG, id=routine_id))[1:])

    session_id = await owner.create_session(agentId=agent_id)
    await update_routine(owner, routine_id, toolGroups=[grant, "notifications"])
    await delete_routine(owner, routine_id)
    await owner.mutate("restoreRoutine", "RoutineIdInput", "__typename", routineId=routine_id)
    assert await read_routine(owner, routine_id, "toolGroups") == {"toolGroups": ["notifications"]}
    assert await owner.update_agent(agent_id, "toolGroups") == {"toolGroups": []}
    await owner.ask("Start it", sessionId=session_id)
    assert model.requests[-1].tools == CORE + OWNERS


async def test_a_chain_stops_at_depth_five(server, owner, model):
    routine_id = await owner.create_routine()
    await update_routine(owner, routine_id, toolGroups=[f"routine:{routine_id}"])
    call_once(model, Call(f"run_{routine_id}", {}))
    await owner.run_routine(routine_id)
    await eventually(lambda: server.sql("SELECT FROM runs HAVING bool_and(ended_at IS NOT NULL)"))
    chain = await server.sql("SELECT id, cause_run_id, depth FROM runs ORDER BY id")
    ids, causes, depths = zip(*chain, strict=True)
    assert (causes, depths) == ((None, *ids[:-1]), (0, 1, 2, 3, 4, 5))
    assert "cannot start another" in json.dumps([request.results for request in model.requests])
    assert "read_run" not in model.requests[0].tools


async def test_a_call_repeated_after_a_crash_gives_the_same_run(spawn, start, database_url, model):
    doomed = await spawn()
    routine_id = await doomed.owner.create_routine()
    agent_id = await holder_of(doomed.owner, routine_id)
    call_once(model, Call(f"run_{routine_id}", {}))
    db = await asyncpg.connect(database_url)
    await db.execute("""
        CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS
            'BEGIN PERFORM pg_sleep(60); RETURN NEW; END';
        CREATE TRIGGER stall BEFORE UPDATE ON tool_calls FOR EACH ROW EXECUTE FUNCTION stall()
    """)
    session_id = (await doomed.owner.send("Start it", agentId=agent_id))["session"]["id"]
    stalled = "FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'"
    await eventually(lambda: db.fetch(f"SELECT pid {stalled}"))  # on storing the call's result
    await doomed.end()
    await db.execute(f"SELECT pg_terminate_backend(pid) {stalled}; DROP FUNCTION stall CASCADE")
    run_id = await db.fetchval("SELECT id FROM runs")
    await db.close()

    owner = (await start()).owner
    assert (await owner.at_rest(session_id))["lastTurn"]["attempt"] == 2
    assert [call["result"] for call in await owner.calls(session_id)] == [{"runId": run_id}]
    assert [run["id"] for run in await runs_of(owner, routine_id)] == [run_id]


@pytest.fixture
def after_queueing(monkeypatch):
    """Holds a call whose run is queued, before it gives its result."""
    gate, call = Gate(), RoutineTools.__call__

    async def held(*arguments):
        outcome = await call(*arguments)
        await gate.hold()
        return outcome

    monkeypatch.setattr(RoutineTools, "__call__", held)
    return gate


@pytest.mark.parametrize("answers", [True, False])
async def test_a_stop_never_says_that_a_call_started_no_run(
    owner, model, after_queueing, monkeypatch, answers
):
    monkeypatch.setattr("services.stopping.OWNER_PATIENCE_SECONDS", 60)
    monkeypatch.setattr("engine.tools.running.ROUTINE_GRACE_SECONDS", 60 * answers)
    stopped, stop = asyncio.Event(), Claim.stop
    monkeypatch.setattr(Claim, "stop", lambda claim: (stop(claim), stopped.set()))
    routine_id = await owner.create_routine()
    call_once(model, Call(f"run_{routine_id}", {}))
    sent = await owner.send("Start it", agentId=await holder_of(owner, routine_id))
    session_id = sent["session"]["id"]
    await after_queueing.reached()
    stopping = asyncio.create_task(owner.stop(session_id))
    await stopped.wait()
    (run,) = await runs_of(owner, routine_id)
    if answers:
        after_queueing.open()
    await stopping
    assert (await owner.at_rest(session_id))["lastTurn"]["outcome"] == "CANCELLED"
    (call,) = await owner.calls(session_id)
    assert (call["state"], call["result"]) == (
        ("SUCCEEDED", {"runId": run["id"]}) if answers else ("UNKNOWN", UNKNOWN_OUTCOME)
    )
    assert (await owner.run(run["id"]))["status"] == "COMPLETED"


async def test_a_call_that_cannot_be_repeated_is_unknown(server, owner, model, after_queueing):
    routine_id = await owner.create_routine()
    agent_id = await holder_of(owner, routine_id)
    call_once(model, Call(f"run_{routine_id}", {}))
    session_id = (await owner.send("Start it", agentId=agent_id))["session"]["id"]
    await after_queueing.reached()
    await owner.update_agent(agent_id, "id", toolGroups=[], automaticTools=[])
    await commit(server.app.ctx, None, session_id, take_over)
    await owner.at_rest(session_id)
    assert [call["state"] for call in await owner.calls(session_id)] == ["UNKNOWN"]
