"""Budgets, and the setting that switches conversations off."""

import asyncio
from datetime import UTC, date, datetime, timedelta

import pytest

from infra.database import Queries
from models.base import now
from models.people import Role
from models.runs import RunSource
from models.usage import BudgetPeriod
from services import definition_locks, keys
from services.access import Caller
from services.errors import Refusal
from services.runs.queueing import new_run, queue_runs
from services.usage import allowances, budgets, totals
from tests.support.activity import outsiders, workspace_key
from tests.support.client import ApiError, eventually, refused
from tests.support.model_server import DEFAULT_MODEL, Call, Gate, Tokens
from tests.support.routines import (
    ERASE,
    call,
    delete_routine,
    fire,
    runs_of,
    set_active,
    set_schedule,
    started_by,
)
from tests.support.team import id_of
from tests.support.usage import (
    BUDGET,
    PRICES,
    delete_budget,
    model_call,
    set_budget,
    store_calls,
    workspace_id,
)

STEP = ["Step.", Call("read_context", {}), Tokens(input=800, output=200)]
ALLOWANCES = "query($id: ID) { allowances(memberId: $id) { scope limit spent } }"
BUDGETS = f"""query($first: Int, $after: String) {{ budgets(first: $first, after: $after) {{
  nodes {{ {BUDGET} }} pageInfo {{ endCursor hasNextPage }} }} }}"""
NODE = "query($id: ID!) { node(id: $id) { id } }"


@pytest.fixture(autouse=True)
def today(monkeypatch):
    """Budgets stay in the day on which the test began, so midnight cannot reset one."""
    began = now()
    monkeypatch.setattr(allowances, "now", lambda: began)
    return began


async def standing(client, member=None):
    return [tuple(each.values()) for each in await client.query(ALLOWANCES, id=member)]


def test_a_period_ends_where_the_next_begins():
    for day in (date(2027, 12, 1) + timedelta(days=n) for n in range(430)):
        month = date(day.year + day.month // 12, day.month % 12 + 1, 1)
        assert BudgetPeriod.MONTH.after(day) == month
        assert (BudgetPeriod.DAY.after(day) - day).days == 1


async def test_what_was_spent_earlier_in_the_period_counts_until_it_resets(
    start, model, monkeypatch
):
    server = await start(PRICES)
    owner, workspace = server.owner, await workspace_id(server.owner)
    clock = [datetime(2031, 3, 10, 23, 59, tzinfo=UTC)]
    monkeypatch.setattr(allowances, "now", lambda: clock[0])
    earlier = [clock[0] - timedelta(days=days) for days in (0, 1, 9, 10)]
    await store_calls(server.db, [model_call(workspace, created_at=at) for at in earlier[:2]])
    await totals.fold(server.db)
    await store_calls(server.db, [model_call(workspace, created_at=at) for at in earlier[2:]])
    await store_calls(server.db, [model_call("wsp_other", created_at=clock[0])])

    daily = await set_budget(owner, 100)
    monthly = await set_budget(owner, 0.3, unit="USD", period="MONTH")
    assert (daily["spent"], daily["resetsAt"]) == (100, "2031-03-11T00:00:00+00:00")
    assert (monthly["spent"], monthly["resetsAt"]) == (0.3, "2031-04-01T00:00:00+00:00")
    error = await refused(owner.send("Hi"))
    assert error.extensions == {"code": "BUDGET_EXHAUSTED", "resetsAt": monthly["resetsAt"]}
    assert await server.sql("SELECT 1 FROM sessions") == []

    raised = await set_budget(owner, 5, unit="USD", period="MONTH")
    assert raised == monthly | {"limit": 5}
    assert (await refused(owner.send("Hi"))).extensions["resetsAt"] == daily["resetsAt"]
    first = await owner.query(BUDGETS, first=1)
    rest = await owner.query(BUDGETS, after=first["pageInfo"]["endCursor"])
    assert (first["nodes"], rest["nodes"]) == ([daily], [raised])
    clock[0] += timedelta(minutes=1)
    assert (await owner.ask("Hi"))["outcome"] == "COMPLETED"

    await delete_budget(owner, daily["id"])
    logged = await server.sql("SELECT action FROM audit_log WHERE target_id = $1", daily["id"])
    assert sorted(logged) == [("budget.deleted",), ("budget.set",)]


async def test_each_member_has_the_shared_limit_unless_they_have_their_own(server, owner):
    ann, bob = await owner.guest("ann"), await owner.guest("bob")
    member = await server.member("Member", Role.MEMBER)
    assert (await set_budget(owner, 100, "EACH_MEMBER"))["spent"] is None
    await set_budget(owner, 5000)
    sent = await ann.ask("Hi", clientMessageId="one")
    assert (await refused(ann.send("Again"))).code == "BUDGET_EXHAUSTED"
    assert (await ann.ask("Hi", clientMessageId="one"))["id"] == sent["id"]
    assert (await bob.ask("Hi"))["outcome"] == "COMPLETED"

    assert await standing(ann) == [("EACH_MEMBER", 100, 120)]
    assert await standing(member) == [("EACH_MEMBER", 100, 0), ("WORKSPACE", 5000, 240)]
    ann_id = await id_of(ann)
    own = await set_budget(owner, 200, "MEMBER", period="MONTH", memberId=ann_id)
    assert (own["member"], own["spent"]) == ({"id": ann_id}, 120)
    assert (await ann.ask("Again"))["outcome"] == "COMPLETED"
    assert await standing(owner, ann_id) == [("WORKSPACE", 5000, 360), ("MEMBER", 200, 240)]
    for guest in (ann, bob):
        assert (await refused(guest.send("More"))).code == "BUDGET_EXHAUSTED"


async def test_who_may_set_and_read_budgets(server, owner):
    (guest, outsider), backend = await outsiders(server), await workspace_key(server)
    budget, ours = await set_budget(backend, 10), await id_of(owner)
    await set_budget(owner, 1, "EACH_MEMBER")
    assert await standing(backend) == [("WORKSPACE", 10, 0)]
    assert await owner.query(NODE, id=budget["id"]) == {"id": budget["id"]}
    for client in (guest, await server.member("Member", Role.MEMBER)):
        for request in (
            set_budget(client, 1),
            delete_budget(client, budget["id"]),
            client.query(BUDGETS),
            standing(client, ours),
        ):
            assert (await refused(request)).code == "FORBIDDEN"
        assert await client.query(NODE, id=budget["id"]) is None
    for request in (
        delete_budget(outsider, budget["id"]),
        set_budget(outsider, 1, "MEMBER", memberId=ours),
        set_budget(owner, 1, "MEMBER", memberId="*"),
        standing(outsider, ours),
    ):
        assert (await refused(request)).code == "NOT_FOUND"
    assert await outsider.query(NODE, id=budget["id"]) is None
    assert ((await outsider.query(BUDGETS))["nodes"], await standing(outsider)) == ([], [])
    for field, request in (
        ("limit", set_budget(owner, -1)),
        ("limit", set_budget(owner, 1.5)),
        ("limit", set_budget(owner, 1e16, unit="USD")),
        ("memberId", set_budget(owner, 1, "MEMBER")),
        ("memberId", set_budget(owner, 1, memberId=ours)),
        ("after", owner.query(BUDGETS, after="nonsense")),
    ):
        assert (await refused(request)).field == field


async def test_a_turn_fails_before_its_next_step_and_so_does_a_queued_one(owner, model):
    gate = Gate()
    model.script(STEP, [gate, *STEP])
    session_id = (await owner.send("Go"))["session"]["id"]
    await gate.reached()
    await set_budget(owner, 1500)
    await owner.send("Queued", sessionId=session_id)
    gate.open()
    turn = (await owner.at_rest(session_id))["lastTurn"]
    assert (turn["error"]["code"], len(model.requests)) == ("BUDGET_EXHAUSTED", 2)
    assert [each["state"] for each in await owner.calls(session_id)] == ["SUCCEEDED"] * 2


async def test_a_cost_budget_refuses_a_model_with_no_price(server, owner, model):
    budget = await set_budget(owner, 10, "EACH_MEMBER", unit="USD")
    error = (await owner.ask("Hi"))["error"]
    assert (error["code"], model.requests) == ("MODEL_PRICE_UNKNOWN", [])
    caller = Caller.of(await keys.first_owner(server.db))
    with pytest.raises(Refusal, match="ANTIPHON_MODEL_PRICES"):
        await budgets.require_room(server.app.ctx, caller, DEFAULT_MODEL)
    await delete_budget(owner, budget["id"])
    assert (await owner.ask("Hi"))["outcome"] == "COMPLETED"


async def test_racing_sends_overshoot_by_no_more_than_the_steps_in_flight(start, redis, model):
    servers = [await start(redis_url=redis.url) for _ in range(2)]
    limit, senders, late = 20_000, 8, []
    await set_budget(servers[0].owner, limit)
    model.answer_with(lambda request: ["Done.", STEP[-1]] if request.results else STEP)

    async def send_until_refused(client):
        try:
            while True:
                await client.ask("Go")
        except ApiError as error:
            late.append(error.code)

    async def keep_folding(server):
        while len(late) < senders:
            await totals.fold(server.db)

    await asyncio.gather(
        *(send_until_refused(servers[n % 2].owner) for n in range(senders)),
        *map(keep_folding, servers),
    )
    ((_, _, spent),) = await standing(servers[1].owner)
    assert late == ["BUDGET_EXHAUSTED"] * senders
    assert spent == 1000 * len(model.requests)
    assert limit <= spent < limit + 1000 * senders


async def test_a_send_asks_about_budgets_only_where_there_are_some(server, owner, monkeypatch):
    run, asked = Queries.all, []

    async def recording(self, statement, /, **params):
        asked.append(statement is allowances._OF_PEOPLE)
        return await run(self, statement, **params)

    async def checks_of_a_turn():
        asked.clear()
        await owner.ask("Hi")
        return sum(asked)

    async def is_free():
        return await checks_of_a_turn() == 0

    monkeypatch.setattr(Queries, "all", recording)
    await eventually(is_free)  # once the server has first looked
    await set_budget(owner, 10**9)
    assert await checks_of_a_turn() == 1


async def test_a_spent_budget_refuses_runs_from_every_source(server, owner, model):
    routine_id = await owner.create_routine()
    hook, once = await owner.create_webhook(routine_id), {"idempotency-key": "once"}
    await set_schedule(owner, routine_id)
    await set_active(owner, routine_id, True)
    hooked = await started_by(owner, hook, {}, headers=once)
    by_hand = await owner.run_routine(routine_id, idempotencyKey="once")
    for run_id in (hooked, by_hand):
        await owner.run(run_id)

    budget = await set_budget(owner, 1000)
    tool = f"run_{routine_id}"
    agent_id = await owner.create_agent(toolGroups=[f"routine:{routine_id}"], automaticTools=[tool])
    model.script([Call(tool, {"request": "Go"}), Tokens(input=1000)])
    (started,) = await owner.calls((await owner.ask("Go", agentId=agent_id))["sessionId"])
    assert started["state"] == "FAILED" and "budget for the day is spent" in str(started["result"])

    expected = {"code": "BUDGET_EXHAUSTED", "resetsAt": budget["resetsAt"]}
    assert (await refused(owner.run_routine(routine_id))).extensions == expected
    async with owner.http.post(hook["webhookUrl"], json={}) as response:
        assert (await response.json())["errors"][0]["extensions"] == expected
        assert response.status == 429 and 1 <= int(response.headers["retry-after"]) <= 86_400
    assert await call(owner, hook, {}, headers=once) == (202, {"runId": hooked})
    assert await owner.run_routine(routine_id, idempotencyKey="once") == by_hand
    await fire(server)
    _, _, skipped = await runs_of(owner, routine_id)
    assert (skipped["status"], skipped["error"]) == ("SKIPPED", {"code": "BUDGET_EXHAUSTED"})


async def test_one_persons_spent_budget_skips_only_their_run(server, owner):
    people = [await id_of(await server.member(name, Role.MEMBER)) for name in "AB"]
    await set_budget(owner, 0, "MEMBER", memberId=people[0])
    routine_id = await owner.create_routine()
    async with server.db.transaction() as tx:
        routine = await definition_locks.lock(tx, routine_id)
        wanted = [new_run(routine, RunSource.SCHEDULE, person) for person in (*people, None)]
        queued = await queue_runs(tx, routine, wanted)
    assert [run.status for run in queued] == ["SKIPPED", "QUEUED", "QUEUED"]


async def test_a_run_of_a_deleted_routine_says_so(server, owner, model):
    gate, routine_id = Gate(), await owner.create_routine()
    model.script([gate, *STEP])
    await owner.run_routine(routine_id)
    await gate.reached()
    await delete_routine(owner, routine_id)
    gate.open()
    errors = await eventually(lambda: server.sql("SELECT error FROM runs WHERE status = 'FAILED'"))
    assert errors[0][0]["message"] == "The routine has been deleted."


async def test_with_conversations_off_runs_and_their_approvals_go_on(start, host, model):
    owner = (await start(conversations=False)).owner
    error = await refused(owner.send("Hi"))
    assert error.code == "FORBIDDEN" and "ANTIPHON_CONVERSATIONS" in error.message
    for request in (owner.create_session(), owner.import_session("Hi")):
        assert (await refused(request)).code == "FORBIDDEN"
    await host.register(owner, "erase", "DESTRUCTIVE")
    model.script([ERASE], ["Erased."])
    run_id = await owner.run_routine(await owner.create_routine(toolGroups=["host"]))
    session_id = (await owner.run(run_id, until=("WAITING",)))["session"]["id"]
    assert (await refused(owner.send("Hi", sessionId=session_id))).code == "FORBIDDEN"
    await owner.decide(*await owner.approvals(session_id))
    assert (await owner.run(run_id))["output"] == "Erased."
    assert (await owner.transcript(session_id))[-1] == "Erased."
