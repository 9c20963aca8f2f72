"""What others learn of the runs of a private definition."""

from datetime import timedelta

import pytest

from models.base import now
from models.people import Role
from tests.support.activity import run_maker, store_runs
from tests.support.endpoints import create
from tests.support.model_server import DEFAULT_ANSWER, Refuse
from tests.support.receiver import Receiver
from tests.support.routines import runs_of, started_by, update_routine, update_trigger
from tests.support.sharing import definition, person, set_visibility, share, unshare
from tests.test_exports import exported
from tests.test_query_counts import counted  # noqa: F401

CHANGES = """subscription { activityChanged { removedDefinitionId day { runCount }
  summary { definitionId lastRunError } run { status input contentWithheld } } }"""
FAILURES = """query($since: DateTime!) {
  failureGroups(filter: {since: $since}) { count definitionIds } }"""


@pytest.fixture
async def admin(server):
    return await person(server, "Admin", Role.ADMIN)


@pytest.fixture
async def routine_id(owner, admin):
    made = await owner.create_routine(visibility="PRIVATE")
    await share(owner, made, "EDIT", admin)
    return made


async def until(stream, field):
    while not (change := await stream.next())[field]:
        pass
    return change


async def test_content_is_only_for_the_person_a_run_acted_for(owner, admin, routine_id, model):
    done = await admin.run(await admin.run_routine(routine_id, input="Mine"))
    model.script(Refuse(401))
    failed = await admin.run(await admin.run_routine(routine_id))

    async def seen_by(client):
        first, second = [
            await client.run(r["id"], selection="contentWithheld") for r in (done, failed)
        ]
        (summary,) = await client.query("{ activity { lastRunError weekFailedCount } }")
        row, _ = await exported(client, definitionId=routine_id)
        assert (summary["weekFailedCount"], row["status"]) == (1, "FAILED")
        content = [first["input"], first["output"], second["error"], summary["lastRunError"]]
        content += [row["errorCode"], row["errorMessage"]]
        content.append((await runs_of(client, routine_id))[0]["input"])
        content.append(await client.query(FAILURES, since=(now() - timedelta(1)).isoformat()))
        return first["contentWithheld"], content

    withheld, content = theirs = await seen_by(admin)
    assert not withheld and all(content) and content[:2] == ["Mine", DEFAULT_ANSWER]
    withheld, content = await seen_by(owner)
    assert withheld and not any(content)

    await set_visibility(owner, routine_id, "WORKSPACE")
    assert await seen_by(owner) == theirs
    model.script(Refuse(401))
    await owner.run(await owner.run_routine(routine_id))
    groups = await owner.query(FAILURES, since=(now() - timedelta(1)).isoformat())
    assert groups == [{"count": 2, "definitionIds": [routine_id]}]


async def test_a_calls_payload_does_not_pass_to_the_next_author(owner, admin, routine_id):
    hook = await admin.create_webhook(routine_id)
    await started_by(admin, hook, {"a": 1})

    async def last_call(client):
        selection = "triggers { lastCall { status payload payloadWithheld } }"
        (trigger,) = (await definition(client, routine_id, selection))["triggers"]
        return tuple(trigger["lastCall"].values())

    assert await last_call(admin) == (202, {"a": 1}, False)
    assert await last_call(owner) == (202, None, True)
    hook = await update_trigger(owner, hook["id"])
    assert await last_call(owner) == (202, None, True)
    await started_by(owner, hook, {"a": 2})
    assert await last_call(owner) == (202, {"a": 2}, False)
    await update_routine(admin, routine_id, instructions="New")
    assert await last_call(admin) == (202, None, True)


async def test_a_dashboard_follows_what_its_subscriber_may_see(server, owner, admin):
    routine_id = await owner.create_routine(visibility="PRIVATE")
    await store_runs(server.db, [(await run_maker(server))(routine_id)])
    async with admin.subscribe(CHANGES) as stream:
        await stream.next()
        await share(owner, routine_id, "VIEW", admin)
        assert (await stream.next())["summary"]["definitionId"] == routine_id
        assert (await stream.next())["day"] == {"runCount": 1}
        await owner.run_routine(routine_id, input="Mine")
        run = (await until(stream, "run"))["run"]
        assert (run["input"], run["contentWithheld"]) == (None, True)
        await unshare(owner, routine_id, admin)
        assert (await until(stream, "removedDefinitionId"))["removedDefinitionId"] == routine_id


async def test_outgoing_webhooks_do_not_name_it(server, owner, routine_id, model):
    async with Receiver() as receiver:
        await create(owner, receiver.url, ["RUN_ENDED", "TURN_ENDED"])
        model.script(Refuse(401))
        await owner.run(await owner.run_routine(routine_id))
        sent = [
            payload["data"] for (payload,) in await server.sql("SELECT payload FROM deliveries")
        ]
    assert [(data["definitionId"], data["errorCode"]) for data in sent] == [(None, None)] * 2


async def test_access_takes_no_query_for_each_definition(server, admin, counted):  # noqa: F811
    listed = """{ routines(first: 10) { nodes { canUse canEdit canShare canLeave toolGroups
      owner { name } shares(first: 5) { nodes { member { name } } } } } }"""
    user = await person(server, "User")
    groups, counts = [f"routine:{await admin.create_routine(visibility='PRIVATE')}"], []
    for number in range(6):
        await share(
            admin, await admin.create_routine(visibility="PRIVATE", toolGroups=groups), "USE", user
        )
        if number in (0, 5):
            counts.append((await counted(admin, listed))[1])
    assert counts[0] == counts[1]
