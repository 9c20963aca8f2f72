"""Changes to records, as what starts runs."""

import asyncio

from models.jobs import FireRecordTrigger
from models.people import Role
from services.records import triggering
from services.runs import queueing
from services.tools.descriptors import ROUTINE_TOOL_PREFIX
from tests.support.client import eventually, refused
from tests.support.inbox import inbox
from tests.support.model_server import Call
from tests.support.records import create_type
from tests.support.routines import read_routine, runs_of, set_active, update_trigger
from tests.support.usage import set_budget

NAME, STAGE, CLOSES = (
    {"key": "name", "type": "TEXT"},
    {"key": "stage", "type": "CHOICE", "choices": ["open", "won"]},
    {"key": "closes", "type": "DATE"},
)
SOON = {"rules": [{"attribute": "closes", "operator": "LESS_THAN", "value": "1 March 2030"}]}


async def add_deals(client):
    await create_type(client, attributes=[NAME, STAGE, CLOSES])


async def watch(client, definition_id, type="RECORD_UPDATED", watched=None, **input):
    settings = {"objectType": "DEAL"} | ({"watchedFields": watched} if watched else {})
    input = {"definitionId": definition_id, "enabled": True, "settings": settings} | input
    selection = "trigger { id settings webhookUrl }"
    made = await client.mutate("createTrigger", "CreateTriggerInput", selection, type=type, **input)
    return made["trigger"]


async def save(client, external_id, visibility="WORKSPACE", **values):
    fields = {"type": "deal", "externalId": external_id, "visibility": visibility, "values": values}
    made = await client.mutate("upsertRecord", "UpsertRecordInput", "record { id }", **fields)
    return made["record"]["id"]


async def settled(server):
    """Once no change waits, and no run is open."""

    async def is_quiet():
        busy = "SELECT FROM pending_changes UNION ALL SELECT FROM runs WHERE ended_at IS NULL"
        return not await server.sql(busy)

    await eventually(is_quiet)


async def inputs_of(client, routine_id):
    return [run["input"] for run in await runs_of(client, routine_id)]


async def test_a_trigger_fires_for_what_it_watches_and_its_author_sees(server, owner, model):
    admin = await server.member("Admin", Role.ADMIN)
    await add_deals(owner)
    staged, lives = await owner.create_routine(), await owner.create_routine()
    trigger = await watch(owner, staged, watched=["Stage"], filter=SOON)
    assert trigger["settings"] == {"objectType": "deal", "watchedFields": ["stage"]}
    assert trigger["webhookUrl"] is None
    await watch(owner, lives, "RECORD_CREATED")
    await watch(owner, lives, "RECORD_DELETED")
    kinds = await owner.query("{ triggerKinds { type settingsSchema } }")
    assert [each["type"] for each in kinds if not each["settingsSchema"]] == ["WEBHOOK"]
    assert (
        await refused((await owner.guest()).query("{ triggerKinds { type } }"))
    ).code == "FORBIDDEN"

    wrong_day = {"rules": [SOON["rules"][0] | {"value": "soon"}]}
    rotation = owner.mutate(
        "rotateWebhook", "TriggerIdInput", "__typename", triggerId=trigger["id"]
    )
    for request, code, says in (
        (watch(owner, lives, settings=None), "VALIDATION_FAILED", "objectType"),
        (watch(owner, lives, settings={"objectType": "lead"}), "NOT_FOUND", "objectType"),
        (watch(owner, lives, "RECORD_CREATED", ["stage"]), "VALIDATION_FAILED", "watchedFields"),
        (watch(owner, lives, watched=["size"]), "VALIDATION_FAILED", "not an attribute"),
        (watch(owner, lives, filter=wrong_day), "VALIDATION_FAILED", "must be a day"),
        (watch(owner, lives, "WEBHOOK"), "VALIDATION_FAILED", "left out"),
        (rotation, "VALIDATION_FAILED", "webhook"),
    ):
        error = await refused(request)
        assert error.code == code and says in str(error)

    record_id = await save(admin, "a", name="Acme", closes="2030-02-28")
    await save(admin, "a", name="Acme Ltd")  # not watched
    await save(admin, "a", stage="open")
    await save(admin, "a", stage="open")  # no change
    await save(admin, "a", stage="won", closes="2030-03-01")  # not in the filter
    await save(admin, "theirs", "PRIVATE", name="Unseen")
    await settled(server)
    await admin.mutate("deleteRecord", "DeleteRecordInput", "deletedId", recordId=record_id)
    await settled(server)
    await save(owner, "mine", "PRIVATE", name="Secret")
    await settled(server)
    (brought,) = await inputs_of(owner, staged)
    assert brought["changes"] == [{"attribute": "stage", "old": None, "new": "open"}]
    assert (brought["record"]["id"], brought["record"]["values"]["stage"]) == (record_id, "open")
    seen = await inputs_of(owner, lives)
    assert [(each["event"], each["record"]["title"]) for each in seen] == [
        ("CREATED", "Acme"),
        ("DELETED", "Acme Ltd"),
        ("CREATED", "Secret"),
    ]
    assert await inputs_of(admin, lives) == [*seen[:2], None]
    viewer = await server.member("Viewer", Role.VIEWER)
    bare = {"event": "UPDATED", "objectType": "deal", "record": {"id": record_id}}
    assert await inputs_of(viewer, staged) == [bare]
    assert (await viewer.run((await runs_of(viewer, staged))[0]["id"]))["input"] == bare
    (run,) = await runs_of(owner, staged)
    assert (await owner.transcript(run["session"]["id"]))[0].startswith("A record was updated")

    # What a trigger names can go, and then it is off until that is put right.
    fewer = {"type": "deal", "attributes": [NAME, STAGE]}
    await owner.mutate("updateObjectType", "UpdateObjectTypeInput", "__typename", **fewer)
    assert [await read_routine(owner, each, "active") for each in (staged, lives)] == [
        {"active": False},
        {"active": True},
    ]
    assert "not an attribute" in str(await refused(set_active(owner, staged, True)))
    assert (await update_trigger(owner, trigger["id"], filter=None, enabled=True))["enabled"]
    gone = {"type": "deal", "deleteRecords": True}
    await owner.mutate("deleteObjectType", "DeleteObjectTypeInput", "__typename", **gone)
    assert await server.sql("SELECT FROM triggers WHERE enabled") == []
    assert not (await update_trigger(owner, trigger["id"], enabled=False))["enabled"]


async def test_a_run_fires_others_but_not_itself_and_chains_end(server, owner, model):
    await add_deals(owner)
    record_id, names = await save(owner, "a", name="Start"), iter(range(100))
    unseen = await save(await server.member("Member", Role.MEMBER), "b", "PRIVATE")
    first = await owner.create_routine(toolGroups=["orchestration", "notifications"])
    await watch(owner, first)

    def rename():
        return Call("update_record", {"recordId": record_id, "values": {"name": next(names)}})

    model.script(
        [rename()],
        [Call("notify", {"title": "Theirs", "recordId": unseen})],
        [Call("notify", {"title": "Ours", "recordId": record_id})],
        [Call("spawn_agent", {"mission": "Rename it"})],
        [rename()],
    )
    await save(owner, "a", name="Go")
    await settled(server)
    assert len(await runs_of(owner, first)) == 1
    assert await server.sql("SELECT title FROM records WHERE id = $1", record_id) == [("1",)]

    async def notices():
        found = await inbox(owner, "notifications { nodes { title record { id } } }")
        return found["notifications"]["nodes"]

    assert await eventually(notices) == [{"title": "Ours", "record": {"id": record_id}}]

    await server.sql("DELETE FROM runs")
    await watch(owner, await owner.create_routine(), watched=["name", "stage"])
    await update_trigger(
        owner,
        (await read_routine(owner, first, "triggers { id }"))["triggers"][0]["id"],
        settings={"objectType": "deal", "watchedFields": ["name"]},
    )
    model.answer_with(lambda request: ["Done."] if request.results else [rename()])
    await save(owner, "a", stage="won")
    await settled(server)
    chain = await server.sql("SELECT depth, status FROM runs ORDER BY depth")
    assert chain == [*((depth, "COMPLETED") for depth in range(6)), (6, "SKIPPED")]


async def test_what_a_private_record_fires_stays_its_owners(server, owner, model):
    admin = await server.member("Admin", Role.ADMIN)
    await add_deals(owner)
    called = await owner.create_routine()
    routine = await owner.create_routine(toolGroups=["memory", f"routine:{called}"])
    await watch(owner, routine, "RECORD_CREATED", continuationKey="objectType")
    shared = await save(owner, "a", name="Open")
    await settled(server)
    (start,) = (name for name in model.requests[-1].tools if name.startswith(ROUTINE_TOOL_PREFIX))
    proposals = [Call("propose_memory", {"page": each, "text": "Hm"}) for each in ("agent", shared)]
    model.script([Call(start, {}), *proposals])
    await save(owner, "b", "PRIVATE", name="Secret")

    async def fired():
        return (await runs_of(owner, routine))[1:]

    run = await owner.run((await eventually(fired))[0]["id"], until=["WAITING", "COMPLETED"])
    assert run["session"] != (await runs_of(owner, routine))[0]["session"]
    states = [call["state"] for call in await owner.calls(run["session"]["id"])]
    assert states == ["SUCCEEDED", "PENDING", "PENDING"]
    assert await inputs_of(admin, called) == [None]

    assert (await inputs_of(admin, routine))[0]["record"]["title"] == "Open"
    await save(owner, "a", "PRIVATE")
    assert (await inputs_of(admin, routine))[0]["record"] == {"id": shared}


async def test_many_changes_fire_once_in_order_and_none_is_lost(server, owner, monkeypatch):
    await add_deals(owner)
    routine_id = await owner.create_routine()
    monkeypatch.setattr(triggering.RecordTriggers, "grants", lambda *_: ["notifications"])
    trigger = await watch(owner, routine_id, "RECORD_CREATED")
    assert await read_routine(owner, routine_id, "toolGroups") == {"toolGroups": ["notifications"]}
    monkeypatch.setattr(triggering, "CHANGES_AT_ONCE", 7)
    monkeypatch.setattr(queueing, "MAX_QUEUED_RUNS", 0)
    records = [{"type": "deal", "externalId": str(n)} for n in range(30)]
    await owner.mutate("upsertRecords", "UpsertRecordsInput", "__typename", records=records)
    job = FireRecordTrigger(trigger["id"])
    await asyncio.gather(*(triggering.fire_pending(server.app.ctx, job) for _ in range(2)))
    await settled(server)
    runs = await runs_of(owner, routine_id)
    assert [run["input"]["record"]["externalId"] for run in runs] == [str(n) for n in range(30)]
    assert {(run["status"], run["error"]["code"]) for run in runs} == {
        ("SKIPPED", "LIMIT_EXCEEDED")
    }

    await set_budget(owner, 0)
    await save(owner, "late")
    await settled(server)
    assert (await runs_of(owner, routine_id))[-1]["error"] == {"code": "BUDGET_EXHAUSTED"}
