import pytest

from models.people import Role
from tests.support.model_server import Gate
from tests.support.routines import (
    ASK,
    cancel_run,
    delete_routine,
    fire,
    runs_of,
    set_schedule,
    started_by,
    update_routine,
    update_trigger,
)
from tests.support.secrets import set_variable
from tests.support.sharing import set_visibility


@pytest.fixture
async def routine_id(owner):
    return await owner.create_routine()


@pytest.fixture
async def hook(owner, routine_id):
    return await owner.create_webhook(routine_id, continuationKey="ticket.id")


@pytest.fixture
def about(owner, hook):
    """Calls the webhook, and gives the run's id."""
    return lambda ticket=1, **more: started_by(owner, hook, {"ticket": {"id": ticket}, **more})


@pytest.fixture
def session_of(owner):
    async def ended(run_id):
        return (await owner.run(run_id))["session"]["id"]

    return ended


async def age(server, interval):
    await server.sql(f"UPDATE continuations SET last_fired_at = now() - interval '{interval}'")


async def test_calls_with_one_value_share_a_session(owner, model, routine_id, about, session_of):
    first = await session_of(await about(42))
    second = await owner.run(await about("42"), selection="usage { inputTokens }")
    assert (second["session"]["id"], second["usage"]) == (first, {"inputTokens": 100})
    roles = [role for role, _ in model.requests[-1].messages if role != "system"]
    assert roles == ["user", "assistant", "user"]
    others = [await about(ticket) for ticket in (7, None, None, True, True)]
    twin = await owner.create_webhook(routine_id, continuationKey="id")
    others.append(await started_by(owner, twin, {"id": 42}))
    assert len({first, *[await session_of(run_id) for run_id in others]}) == 7


async def test_calls_wait_in_order_and_hold_up_no_other(owner, model, about, session_of):
    gate = Gate()
    model.script([gate, "Done"])
    ids = [await about(n=0)]
    await gate.reached()
    ids += [await about(n=n) for n in (1, 2, 3)]
    await session_of(await about("other"))
    assert (await owner.run(ids[1], until=["QUEUED", "COMPLETED"]))["status"] == "QUEUED"
    gate.open()
    (session_id,) = {await session_of(run_id) for run_id in ids}
    openings = (await owner.transcript(session_id))[::2]
    assert [text.split('"n":')[1][0] for text in openings] == [*"0123"]


async def test_a_call_waits_for_a_persons_own_turn(owner, model, about, session_of):
    session_id, gate = await session_of(await about()), Gate()
    model.script([gate, "Mine"])
    await owner.send("And?", sessionId=session_id)
    await gate.reached()
    run_id = await about()
    await session_of(await about("other"))
    gate.open()
    assert await session_of(run_id) == session_id
    assert (await owner.transcript(session_id))[2:4] == ["And?", "Mine"]


async def test_after_ten_minutes_a_new_session_takes_over(
    server, owner, model, routine_id, about, session_of
):
    model.script([ASK])
    waiting = await owner.run(await about(), until=["WAITING"])
    run_id = await about()
    aging = "UPDATE runs SET created_at = now() - $1::text::interval WHERE id = $2"
    await server.sql(aging, "9 minutes", run_id)
    await session_of(await about("other"))
    assert await runs_of(owner, routine_id, status="QUEUED")
    await server.sql(aging, "10 minutes", run_id)
    await about("other")
    assert waiting["session"]["id"] != await session_of(run_id) == await session_of(await about())


async def test_what_ends_a_continuation(server, owner, model, routine_id, hook, about, session_of):
    sessions = [await session_of(await about())]

    async def continues():
        sessions.append(await session_of(await about()))
        return sessions[-1] == sessions[-2]

    await update_trigger(owner, hook["id"], enabled=True)
    await age(server, "6 days 23 hours")
    await server.sql("UPDATE continuations SET run_count = 24")
    assert await continues()
    assert not await continues()
    await age(server, "7 days 1 minute")
    assert not await continues()
    await owner.update_session(sessions[-1], archived=True)
    assert not await continues()
    await owner.delete_session(sessions[-1])
    assert not await continues()
    await update_routine(owner, routine_id, name="Renamed")
    assert not await continues()
    variable_id = await set_variable(owner, routine_id, "TOKEN", "a-value")
    assert not await continues()
    await owner.mutate("deleteVariable", "VariableIdInput", "__typename", variableId=variable_id)
    assert not await continues()
    page = {"subjectId": routine_id, "text": "Be brief.", "expectedVersion": 0}
    await owner.mutate("updateMemoryPage", "UpdateMemoryPageInput", "__typename", **page)
    assert not await continues()
    for visibility in ("PRIVATE", "WORKSPACE"):
        await set_visibility(owner, routine_id, visibility)
        assert not await continues()
    await delete_routine(owner, routine_id)
    await owner.mutate("restoreRoutine", "RoutineIdInput", "__typename", routineId=routine_id)
    await update_trigger(owner, hook["id"], enabled=True)
    assert not await continues()

    for step, status in ((Gate(), "RUNNING"), (ASK, "WAITING")):
        model.answer_with(lambda request, step=step: [step])
        await cancel_run(owner, (await owner.run(await about(), until=[status]))["id"])
        model.answer_with(lambda request: ["Done"])
        assert not await continues()

    await update_trigger(await server.member("Admin", Role.ADMIN), hook["id"])
    hook |= await update_trigger(owner, hook["id"])
    assert not await continues()
    assert await continues()


async def test_occurrences_share_a_session_but_never_wait(
    server, owner, model, routine_id, session_of
):
    async def occurrence():
        await fire(server)
        return (await runs_of(owner, routine_id))[-1]["id"]

    await set_schedule(owner, routine_id, allowOverlap=True)
    assert await session_of(await occurrence()) != await session_of(await occurrence())
    await set_schedule(owner, routine_id, continueConversation=True)
    first = await session_of(await occurrence())
    await age(server, "7 days 59 minutes")
    model.script([ASK])
    assert (await owner.run(await occurrence(), until=["WAITING"]))["session"]["id"] == first
    second = await session_of(await occurrence())
    assert first != second == await session_of(await occurrence())
    await age(server, "7 days 61 minutes")
    assert await session_of(await occurrence()) != second
