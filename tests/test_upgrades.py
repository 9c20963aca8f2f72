"""Opens what each release wrote. scripts/write_upgrade_fixture.py records one."""

import base64
import json
import lzma
import re
from contextlib import nullcontext
from pathlib import Path

import asyncpg
import pytest
from yarl import URL

from infra.tasks import Tasks
from models.migrations import revisions
from services.rotation import sealed_columns
from tests.support.backups import antiphon, shape_of
from tests.support.client import eventually
from tests.support.files import download
from tests.support.model_server import DEFAULT_ANSWER
from tests.support.receiver import Receiver
from tests.support.routines import fire, runs_of, started_by
from tests.support.servers import SECRET_KEY, serving
from tests.support.stores import sql

FOLDER = Path(__file__).parent / "upgrades"
RELEASES = sorted(path.name[:4] for path in FOLDER.glob("*.json.xz"))
ADDRESS = re.compile(r"http://127\.0\.0\.1:\d+")
BY_THE_CLOCK = {"File.url", "Budget.spent", "Budget.resetsAt"}
MAY_GROW = {"Viewer.permissions", "Session.commands", "NotificationSettings.preferences"}
# As if no time had passed. The addresses of MCP servers are sealed, and no longer ours to call.
CATCH_UP = """
UPDATE waits SET expires_at = now() + interval '1 day' WHERE expires_at IS NOT NULL;
UPDATE retentions SET due_at = now() + interval '1 day';
DELETE FROM mcp_servers"""


async def install(revision, url, folder, address):
    """Every server that the release called is now the one at `address`."""
    text = lzma.decompress((FOLDER / f"{revision}.json.xz").read_bytes()).decode()
    text = text.replace("AgentVersion", "DefinitionVersion")  # the type's name at 0001
    release = json.loads(ADDRESS.sub(address, text))
    connection = await asyncpg.connect(url)
    await connection.execute(release["dump"])
    await connection.close()
    folder.mkdir()
    for key, content in release["objects"].items():
        (folder / key).write_bytes(base64.b64decode(content))
    return release


def differences(then, today, field="", where=""):
    if isinstance(then, dict) and isinstance(today, dict):
        for name in then.keys() | today.keys():
            inner = f"{then.get('__typename')}.{name}"
            if inner not in BY_THE_CLOCK:
                yield from differences(
                    then.get(name), today.get(name), inner, then.get("id", where)
                )
    elif field in MAY_GROW:
        yield from (f"{field} of {where} has lost {each}" for each in then if each not in today)
    elif isinstance(then, str) and isinstance(today, str):
        if ADDRESS.sub("", then) != ADDRESS.sub("", today):
            yield f"{field} of {where} was {then!r}, and is {today!r}"
    elif isinstance(then, list) and isinstance(today, list) and len(then) == len(today):
        for pair in zip(then, today, strict=True):
            yield from differences(*pair, field, where)
    elif today != (pytest.approx(then) if isinstance(then, float) else then):
        yield f"{field} of {where} was {then}, and is {today}"


async def reads_as_it_did(owner, release):
    found = []
    for then in release["answers"]:
        today = await owner.using(key=then["key"]).raw(then["query"], **then["variables"])
        found += differences({"data": then["data"]}, today)
    assert not found, "\n".join(found)
    story = release["story"]
    async with owner.subscribe(story["follow"], id=story["session"], after=0) as stream:
        await stream.until("UpToDate")
    assert stream.stored == story["events"]


async def conversations_go_on(server, model, story):
    owner = server.owner
    repeated = await owner.send("Once more", sessionId=story["session"], clientMessageId="sent-2")
    assert repeated["session"]["seq"] == story["events"][-1]["seq"]
    assert (await owner.ask("Still there?", sessionId=story["session"]))["outcome"] == "COMPLETED"
    (request,) = [each for each in model.requests if "Still there?" in str(each.messages)]
    assert "Be brief." in request.messages[0][1] and "日本語 🦓" in str(request.messages)
    await owner.at_rest(story["interrupted"])
    assert (await owner.transcript(story["interrupted"]))[-2:] == ["And then?", DEFAULT_ANSWER]
    search = '{ searchMessages(query: "zebra") { nodes { __typename } } }'

    async def found():
        return (await owner.query(search))["nodes"]

    assert len(await eventually(found)) == 1
    # Its signature is checked first, so either answer shows that the key is the same.
    viewer = await owner.using(key=story["token"]).raw("{ viewer { member { externalId } } }")
    assert "visitor" in str(viewer) or "token has expired" in str(viewer)


async def tools_and_routines_go_on(server, receiver, story):
    owner = server.owner

    async def sent_to(path, about):
        return [r for r in receiver.requests if r.path == path and about.encode() in r.body]

    await owner.decide(story["approval"])
    (call,) = await eventually(lambda: sent_to("/tools", "erase"))
    assert call.verified(story["tool_secret"])["arguments"] == {"row": 7}

    hook = {"webhookUrl": owner.url + URL(story["hook"]["webhookUrl"]).path}
    run = await owner.run(await started_by(owner, hook, {"order": 2}))
    assert run["status"] == "COMPLETED"
    (delivery,) = await eventually(lambda: sent_to("/events/ours", run["id"]))
    assert delivery.verified(story["endpoint_secret"])["data"]["status"] == "COMPLETED"
    await fire(server)
    assert "SCHEDULE" in [each["source"] for each in await runs_of(owner, story["routine"])]


async def files_and_secrets_open(server, story):
    status, content, _ = await download(
        server.owner.using(key=story["file"]["key"]), story["file"]["id"]
    )
    assert (status, content) == (200, b"private-file-text")
    opened = []
    for column in sealed_columns():
        for (value,) in await server.sql(f'SELECT "{column.name}" FROM {column.table.name}'):
            opened += [await server.app.ctx.vault.open(value)] if value else []
    stored = [text for text in story["sealed"] if text.startswith("sealed-") and "sign" not in text]
    assert [text for text in stored if text not in str(opened)] == []


@pytest.fixture
async def receiver():
    async with Receiver() as listening:
        listening.origin = str(URL(listening.url).origin())
        yield listening


@pytest.fixture
def spare_database_url(databases, revision):
    """One release arrives by way of a backup, which the restore migrates."""
    with databases.copy_of("template0") if revision == "0007" else nullcontext() as url:
        yield url


async def back_up_and_restore(revision, old, new, folder):
    path, given = folder / "old.zip", {"secret_key": SECRET_KEY, "data_dir": folder}
    assert (await antiphon("backup", path, database_url=old, **given)).status == 0
    assert await sql(old, "SELECT * FROM alembic_version") == [(revision,)]
    assert (await antiphon("restore", path, "--resume", database_url=new, **given)).status == 0
    assert await sql(new, "SELECT * FROM alembic_version") == [(revisions()[-1],)]


@pytest.mark.parametrize("revision", RELEASES)
async def test_what_a_release_wrote_reads_the_same_and_goes_on_working(
    revision,
    empty_database_url,
    spare_database_url,
    database_url,
    http,
    model,
    receiver,
    tmp_path,
    monkeypatch,
):
    url, store = empty_database_url, tmp_path / "files"
    release = await install(revision, url, store, receiver.origin)
    if spare_database_url:
        await back_up_and_restore(revision, url, spare_database_url, tmp_path)
        url = spare_database_url
    story, settings = release["story"], {"file_store": str(store), "rate_limit": 0}
    model._thoughts.update(story["thoughts"])
    with monkeypatch.context() as patch:
        patch.setattr(Tasks, "every", lambda *_: None)  # so nothing is recovered, pruned or fired
        async with serving(http, url, model.settings(), outbound_allow=[], **settings) as server:
            await reads_as_it_did(server.owner, release)
            if "file" in story:
                await files_and_secrets_open(server, story)
            await server.db.runner.execute(CATCH_UP)
    assert await shape_of(url) == await shape_of(database_url)

    async with serving(http, url, model.settings(), **settings) as server:
        await conversations_go_on(server, model, story)
        if "approval" in story:
            await tools_and_routines_go_on(server, receiver, story)
