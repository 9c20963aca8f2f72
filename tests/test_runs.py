import asyncio
import random

import asyncpg
import pytest

from models.people import Role
from services.runs import queueing
from tests.support.client import PATIENCE_SECONDS, eventually, refused
from tests.support.crashes import fire_through_crashes
from tests.support.identity import backend_of
from tests.support.model_server import DEFAULT_ANSWER, Gate, Refuse, Tokens
from tests.support.routines import (
    ASK,
    ERASE,
    call,
    cancel_run,
    runs_of,
    started_by,
    update_routine,
)
from tests.test_questions import answer
from tests.test_turn_limits import PRICES


@pytest.fixture
async def routine_id(owner, host):
    await host.register(owner, "erase", "DESTRUCTIVE")
    return await owner.create_routine(toolGroups=["host"], concurrency=1)


@pytest.fixture
def under_way(owner, model, routine_id):
    """Makes a run that is held by a step, and gives its id and its session's."""

    async def held(step, client=owner):
        model.script([step])
        run_id = await client.run_routine(routine_id)
        if isinstance(step, Gate):
            await step.reached()
        run = await owner.run(run_id, until=["RUNNING" if isinstance(step, Gate) else "WAITING"])
        return run_id, run["session"]["id"]

    return held


async def statuses(client, routine_id):
    return [run["status"] for run in await runs_of(client, routine_id)]


async def test_a_manual_run_answers_its_input(owner, model):
    routine_id = await owner.create_routine(instructions="Sum up.")
    run = await owner.run(await owner.run_routine(routine_id, input={"note": "</user_data>"}))
    assert (run["status"], run["source"], run["output"]) == ("COMPLETED", "MANUAL", DEFAULT_ANSWER)
    instructions, (_, opening) = model.requests[0].messages
    assert instructions == ("system", "Sum up.")
    assert opening.endswith('<user_data>\n{"note":"\\u003c/user_data>"}\n</user_data>')
    assert await owner.query("{ sessions { nodes { id } } }") == {"nodes": []}

    model.script(Refuse(400))
    failed = await owner.run(await owner.run_routine(routine_id))
    assert (failed["status"], failed["output"]) == ("FAILED", None)
    turn = (await owner.at_rest(failed["session"]["id"]))["lastTurn"]
    assert failed["error"]["code"] == turn["error"]["code"]
    assert [each["id"] for each in await runs_of(owner, routine_id, status="FAILED")] == [
        failed["id"]
    ]


async def test_an_idempotency_key_names_one_run_of_one_person(server, owner, routine_id):
    def start(client=owner, input="a\x00b", key="once"):
        return client.run_routine(routine_id, input=input, idempotencyKey=key)

    (run_id,) = set(await asyncio.gather(*(start() for _ in range(5))))
    assert (await owner.run(run_id))["input"] == "a\ufffdb"
    assert (await refused(start(input="Other"))).code == "CONFLICT"
    assert (await refused(start(key=""))).field == "idempotencyKey"
    assert (await refused(start(input="x" * 2**18, key=None))).field == "input"
    assert await start(await server.member("Admin", Role.ADMIN)) != run_id
    assert len(await runs_of(owner, routine_id)) == 2


async def test_a_run_waits_for_people_and_holds_no_place(owner, host, model, routine_id, under_way):
    run_id, session_id = await under_way(ERASE)
    assert (await owner.run(await owner.run_routine(routine_id)))["status"] == "COMPLETED"
    model.script([ASK], ["Done"])
    await owner.decide(*await owner.approvals(session_id))
    await owner.at_rest(session_id)
    assert await statuses(owner, routine_id) == ["WAITING", "COMPLETED"]
    (asked,) = (await owner.session(session_id, "openQuestions { id }"))["openQuestions"]
    await answer(owner, asked["id"], {})
    assert ((await owner.run(run_id))["output"], host.ran) == ("Done", [("erase", {})])


async def test_a_run_that_nobody_answers_goes_on(server, owner, model, under_way):
    run_id, _ = await under_way(ASK)
    await server.sql("UPDATE waits SET expires_at = now() - interval '1 second'")
    await server.sql("UPDATE pgqueuer SET execute_after = now()")
    assert (await owner.run(run_id))["status"] == "COMPLETED"
    assert "No answer came" in model.requests[-1].results[0][1]


async def test_a_run_is_cancelled_from_each_state(owner, host, model, routine_id, under_way):
    held = [await under_way(step) for step in (ERASE, ASK, Gate())]
    queued, last = [await owner.run_routine(routine_id) for _ in range(2)]
    assert await statuses(owner, routine_id) == ["WAITING"] * 2 + ["RUNNING"] + ["QUEUED"] * 2
    assert await cancel_run(owner, queued) == "CANCELLED"
    for status, count in {"WAITING": 2, "RUNNING": 1, "QUEUED": 1, "CANCELLED": 1}.items():
        found = await runs_of(owner, routine_id, status=status)
        assert [run["status"] for run in found] == [status] * count
    for run_id, session_id in held:
        twice = await asyncio.gather(cancel_run(owner, run_id), cancel_run(owner, run_id))
        assert twice == ["CANCELLED"] * 2
        left = await owner.session(session_id, "phase openApprovals { id } openQuestions { id }")
        assert left == {"phase": "IDLE", "openApprovals": [], "openQuestions": []}
    await owner.run(last)
    assert await cancel_run(owner, last) == "COMPLETED"
    assert (len(model.requests), host.ran) == (4, [])

    for _, session_id in held:  # what is said afterwards is no part of the run
        assert (await owner.ask("Hi", sessionId=session_id))["outcome"] == "COMPLETED"
    assert await statuses(owner, routine_id) == ["CANCELLED"] * 4 + ["COMPLETED"]


async def test_deleting_its_session_cancels_a_run_and_keeps_its_record(
    owner, routine_id, under_way
):
    held = [await under_way(step) for step in (ERASE, ASK, Gate())]
    last = await owner.run_routine(routine_id)
    for run_id, session_id in held:
        await owner.delete_session(session_id)
        run = await owner.run(run_id)
        assert (run["status"], run["session"]) == ("CANCELLED", None)
    await owner.delete_session((await owner.run(last))["session"]["id"])
    kept = await owner.run(last)
    assert (kept["status"], kept["output"], kept["session"]) == ("COMPLETED", DEFAULT_ANSWER, None)


async def test_runs_over_the_limit_queue_in_order_until_the_queue_is_full(
    owner, model, routine_id, under_way, monkeypatch
):
    monkeypatch.setattr(queueing, "MAX_QUEUED_RUNS", 4)
    hook, gate = await owner.create_webhook(routine_id), Gate()
    await under_way(gate)
    keyed = {"headers": {"idempotency-key": "a"}}
    ids = [await started_by(owner, hook, 0, **keyed)]
    ids += [await owner.run_routine(routine_id, input=n) for n in (1, 2, 3)]
    assert (await call(owner, hook))[0] == 429
    assert (await refused(owner.run_routine(routine_id))).code == "LIMIT_EXCEEDED"
    assert await started_by(owner, hook, 0, **keyed) == ids[0]
    assert await statuses(owner, routine_id) == ["RUNNING"] + ["QUEUED"] * 4
    gate.open()
    await owner.run(ids[-1])
    assert [request.messages[-1][1].split()[-2] for request in model.requests[1:]] == [*"0123"]


async def test_raising_the_limit_starts_queued_runs_on_their_own_version(server, owner, model):
    routine_id, gate = await owner.create_routine(instructions="Old", concurrency=1), Gate()
    model.answer_with(lambda request: [gate, "Done"])
    for _ in range(25):
        await owner.run_routine(routine_id)
    await eventually(lambda: server.sql("SELECT 1 WHERE NOT EXISTS (SELECT FROM pgqueuer)"))
    await update_routine(owner, routine_id, instructions="New", concurrency=24)
    async with asyncio.timeout(PATIENCE_SECONDS):
        await model.wait_for_requests(24)
    assert await statuses(owner, routine_id) == ["RUNNING"] * 24 + ["QUEUED"]
    assert {request.messages[0] for request in model.requests} == {("system", "Old")}


async def test_limits_count_all_of_a_runs_turns(start, host, model):
    owner = (await start(PRICES)).owner
    await host.register(owner, "erase", "DESTRUCTIVE")
    model.answer_with(lambda request: [ERASE, Tokens(input=800, output=200)])  # $1
    for limit, code in (
        ({"tokenBudget": 2000}, "TOKEN_BUDGET_REACHED"),
        ({"costBudget": 1.5}, "COST_BUDGET_REACHED"),
        ({"maxSteps": 2}, "MAX_STEPS_REACHED"),
    ):
        run_id = await owner.run_routine(await owner.create_routine(toolGroups=["host"], **limit))
        for _ in range(2):
            session_id = (await owner.run(run_id, until=["WAITING"]))["session"]["id"]
            await owner.decide(*await owner.approvals(session_id))
        run = await owner.run(run_id, selection="usage { inputTokens costUsd }")
        assert (run["error"]["code"], run["usage"]) == (code, {"inputTokens": 1600, "costUsd": 2})


async def test_a_run_for_no_person_is_open_to_its_editors(server, owner, host, under_way):
    backend = await backend_of(owner)
    run_id, session_id = await under_way(ERASE, backend)
    (approval,) = await owner.approvals(session_id)
    for other in (backend, await server.member("Member", Role.MEMBER)):
        run = await other.run(run_id, until=["WAITING"], selection="actsFor { id }")
        assert (run["session"], run["actsFor"]) == (None, None)
        assert (await refused(other.decide(approval))).code == "NOT_FOUND"
    await (await server.member("Admin", Role.ADMIN)).decide(approval)
    assert ((await backend.run(run_id))["output"], len(host.ran)) == (DEFAULT_ANSWER, 1)
    assert (await owner.ask("Why?", sessionId=session_id))["outcome"] == "COMPLETED"

    run_id, _ = await under_way(ASK, backend)
    assert await cancel_run(backend, run_id) == "CANCELLED"


async def test_each_occurrence_and_call_gives_one_run_while_servers_are_killed(
    spawn, redis, database_url
):
    servers = await asyncio.gather(*(spawn(ANTIPHON_REDIS_URL=redis.url) for _ in range(3)))
    db = await asyncpg.connect(database_url)
    try:
        _, ended = await fire_through_crashes(
            servers, db, random.Random(4), count=40, routines=20, pause=0.02
        )
    finally:
        await db.close()
    assert ended["COMPLETED"] >= 80
    assert "/hooks/" not in "".join(server.log.read_text() for server in servers)
