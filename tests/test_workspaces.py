"""Renaming and deleting workspaces, and starting without the first owner."""

from datetime import timedelta

from infra.jobs import Job, enqueue
from models.jobs import StartRuns
from services import keys, purging, workspaces
from services.search import indexing
from tests.support.client import eventually, refused
from tests.support.identity import ME, act, backend_of, define, join, outcome
from tests.support.inbox import prefer
from tests.support.model_server import Gate
from tests.support.servers import OWNER_KEY


def rename(client, name):
    return client.mutate("updateWorkspace", "UpdateWorkspaceInput", "workspace { name }", name=name)


def delete(client, name):
    return client.mutate("deleteWorkspace", "DeleteWorkspaceInput", "deletedId", confirmName=name)


async def row_counts(server):
    """From the database's own list of tables, so that one which the purge misses shows."""
    tables = await server.sql(
        "SELECT relname FROM pg_stat_user_tables WHERE relname NOT LIKE 'pgqueuer%'"
    )
    return {name: await server.sql(f'SELECT count(*) FROM "{name}"') for (name,) in tables}


async def test_deleting_ends_access_stops_turns_and_leaves_no_row(start, host, model, monkeypatch):
    monkeypatch.setattr(workspaces, "CHECK_SECONDS", 0.05)
    monkeypatch.setattr(purging, "ROWS_AT_ONCE", 2)
    server = await start()
    kept = (await server.owner.ask("Keep this"))["sessionId"]
    await eventually(lambda: server.sql("SELECT 1 FROM usage_days"))  # they are folded later
    await indexing.catch_up(server.db)
    before = await row_counts(server)
    owner = server.owner.using(key=(await workspaces.create_workspace(server.db, "A", "Zed"))[1])
    ada = await join(owner, customRoleId=await define(owner, "Talker", "chat"))
    admin, backend = await join(owner, role="ADMIN"), await backend_of(owner)
    guest = await backend.guest()
    await host.register(owner, "look")
    await prefer(ada, "RUN_FAILED", inApp=False)
    await guest.import_session(*"abcdefg")
    routine_id = await owner.create_routine()
    await owner.create_webhook(routine_id)
    await owner.run(await owner.run_routine(routine_id))
    async with server.db.transaction() as tx:
        await enqueue(tx, [Job(StartRuns(routine_id), timedelta(hours=1))])
    model.script(["One ", Gate()])
    async with ada.converse("Hi") as stream:
        await stream.until_draft("One ")
        for client in (admin, backend, guest):
            assert await outcome(rename(client, "B")) == "FORBIDDEN"
            assert await outcome(delete(client, "A")) == "FORBIDDEN"
        assert await rename(owner, " B ") == {"workspace": {"name": "B"}}
        assert (await refused(delete(owner, "A"))).field == "confirmName"
        await delete(owner, "B")
        for client in (owner, ada, backend, guest):
            assert await outcome(client.query(ME)) == "UNAUTHENTICATED"
        assert (await refused(stream.rest())).code in ("UNAUTHENTICATED", "NOT_FOUND")
    await model.wait_for_aborts(1)
    monkeypatch.setattr(workspaces, "PURGE_AFTER", timedelta(0))
    await eventually(lambda: server.sql("SELECT 1 FROM workspaces HAVING count(*) = 1"))
    assert await row_counts(server) == before
    assert await server.sql("SELECT id FROM pgqueuer WHERE entrypoint = 'StartRuns'") == []
    assert (await server.owner.transcript(kept))[0] == "Keep this"


async def test_a_start_copes_with_a_removed_owner_and_opens_no_other_workspace(server, owner):
    first_id = (await owner.query(ME))["member"]["id"]
    ada = await join(owner, role="OWNER")
    other, _ = await workspaces.create_workspace(server.db, "Other", "Zed")
    await act(ada, "remove", first_id)
    assert await keys.bootstrap(server.db, OWNER_KEY) is None
    assert await outcome(owner.query(ME)) == "UNAUTHENTICATED"
    await keys.bootstrap(server.db, "a-second-bootstrap-key")
    assert (await owner.using(key="a-second-bootstrap-key").query(ME))["member"]["id"] == ada.id
    await delete(ada, "Default")
    assert await keys.bootstrap(server.db, None) is None
    await keys.bootstrap(server.db, "a-third-bootstrap-key")
    me = await owner.using(key="a-third-bootstrap-key").query(ME)
    assert me["member"]["id"] not in (other.id, ada.id)
