"""Uploads, downloads, who sees a file, and when it leaves the store."""

import asyncio
import os
from datetime import timedelta
from pathlib import Path
from urllib.parse import unquote

import aiohttp
import pytest

from infra.file_store import FileStore, MissingObject, StoreFailure
from infra.settings import Settings
from services import housekeeping, purging, workspaces
from services.files import jobs, reading, uploading
from tests.support.client import eventually, refused
from tests.support.files import (
    attach,
    download,
    fetch,
    file_node,
    file_parts,
    png,
    s3_server,
    upload,
)
from tests.support.identity import backend_of
from tests.support.oversight import holder_of
from tests.support.rewriting import fork
from tests.support.speech_server import silent_wav
from tests.support.team import colleague, gather_team, remove

MB = 2**20


def stored(server):
    return sorted(path.name for path in server.app.ctx.files.folder.glob("*"))


async def settle(server, files_left):
    async def swept():
        await housekeeping.purge_deleted_sessions(server.db)
        await jobs.sweep(server.app.ctx)
        return await server.sql("SELECT count(*) FROM files") == [(files_left,)]

    await eventually(swept)


def delete_file(client, file_id):
    return client.mutate("deleteFile", "FileIdInput", "deletedId", fileId=file_id)


async def test_a_download_is_the_upload_and_never_active(owner, http):
    name, page = '季度 "отчёт" 100%; é.html', b"<script>alert(1)</script>"
    file = await upload(owner, f"C:\\docs\\\r\n\u202e{name}", page)
    node = await file_node(owner, file["id"])
    assert node.pop("uploader")["name"] and node | {"url": ""} == file | {"url": ""}
    assert (file["name"], file["size"], file["textPreview"]) == (name, len(page), page.decode())
    for status, body, headers in (
        await download(owner, file["id"]),
        await fetch(http, node["url"]),
    ):
        assert (status, body, headers["content-type"]) == (200, page, "application/octet-stream")
        assert headers["x-content-type-options"] == "nosniff"
        assert "sandbox" in headers["content-security-policy"]
        disposition, plain, exact = headers["content-disposition"].split("; ")
        assert disposition == "attachment" and plain.isascii() and plain.count('"') == 2
        assert unquote(exact.removeprefix("filename*=UTF-8''")) == name
    accepted = await owner.query("{ acceptedFileTypes { mediaType extensions kind maxBytes } }")
    pdf = {"mediaType": "application/pdf", "extensions": [".pdf"], "kind": "DOCUMENT"}
    assert pdf | {"maxBytes": 25 * MB} in accepted and len(accepted) <= 50


async def test_an_untranscribed_recording_is_kept_with_a_note_and_can_be_sought(owner, model):
    audio = silent_wav(20)
    file = await upload(owner, "memo.wav", audio)
    assert file["kind"] == "RECORDING" and "not transcribed" in file["note"]
    for wanted, part in {
        "0-9": audio[:10],
        "300000-": audio[300_000:],
        "-7": audio[-7:],
        "5-99999999": audio[5:],
    }.items():
        status, body, headers = await download(owner, file["id"], range=f"bytes={wanted}")
        assert (status, body, headers["content-type"]) == (206, part, "audio/wav")
    assert headers["content-range"] == f"bytes 5-{len(audio) - 1}/{len(audio)}"
    assert (await download(owner, file["id"], range=f"bytes={len(audio)}-"))[0] == 416
    assert (await download(owner, file["id"], range="bytes=0-1,5-6"))[:2] == (200, audio)
    await owner.ask("", fileIds=[file["id"]])
    assert file["note"] in model.requests[0].messages[-1][1]


async def test_a_refusal_names_the_file_and_the_cause_and_leaves_nothing(server, owner):
    async def unmeasured():
        for _ in range(26):
            yield b"a" * MB

    for name, content, status, cause in (
        ("big.txt", b"a" * (25 * MB + 1), 413, "larger than 25 MB"),
        ("long.txt", unmeasured(), 413, "larger than 25 MB"),
        ("nothing.txt", b"", 422, "is empty"),
        ("torn.pdf", b"%PDF-1.7\n", 422, "damaged"),
    ):
        error = await refused(upload(owner, name, content))
        assert (error.extensions["status"], error.extensions["fileName"]) == (status, name)
        assert error.message.startswith(name) and cause in error.message
    for name in ("", "a/", "a" * 256):
        assert (await refused(upload(owner, name, "a"))).field == "name"
    form = aiohttp.FormData({"file": "a"}, default_to_multipart=True)
    assert "not a form" in (await refused(upload(owner, "a.txt", form))).message
    assert (await refused(upload(owner, "a", "a", headers={}))).code == "UNAUTHENTICATED"
    assert (await download(owner, "%00"))[0] == 404
    await settle(server, 0)
    assert stored(server) == []


async def test_too_large_is_said_before_the_body_and_a_broken_upload_is_let_go(server, owner):
    async def begin(size):
        reader, writer = await asyncio.open_connection("127.0.0.1", owner.url.rpartition(":")[2])
        head = f"Host: a\r\nAuthorization: Bearer {owner.key}\r\nContent-Length: {size}"
        writer.write(f"POST /files?name=a HTTP/1.1\r\n{head}\r\n\r\nabc".encode())
        return reader, writer

    reader, writer = await begin(51 * MB)
    assert b" 413 " in await reader.readline()
    writer.close()
    _, writer = await begin(100)
    await eventually(lambda: server.sql("SELECT FROM files"))
    writer.close()
    await settle(server, 0)


async def test_a_file_is_seen_by_its_uploader_and_in_its_sessions_only(server, owner, http):
    team, outsider = await gather_team(owner), await colleague(server)
    backend = await backend_of(owner)
    foreigner = owner.using(key=(await workspaces.create_workspace(server.db, "B", "Zed"))[1])
    file_id = (await upload(team.poster, "plan.txt", "Secret"))["id"]

    async def assert_hidden(client):
        assert await file_node(client, file_id) is None
        assert (await download(client, file_id))[:2] == (await download(client, "fil_0"))[:2]
        for use in (lambda id: client.send("Hi", fileIds=[id]), lambda id: delete_file(client, id)):
            known, unknown = await refused(use(file_id)), await refused(use("fil_0"))
            assert (known.code, known.message) == (unknown.code, unknown.message)

    await assert_hidden(owner)
    await team.poster.send("", sessionId=team.session_id, fileIds=[file_id])
    for client in (outsider, backend, foreigner):
        await assert_hidden(client)
    assert (await refused(upload(backend, "a.txt", "a"))).code == "PERSON_REQUIRED"
    assert (await refused(delete_file(team.poster, file_id))).code == "INVALID_STATE"
    (part,) = await file_parts(team.viewer, team.session_id)
    assert (await fetch(http, part["file"]["url"]))[:2] == (200, b"Secret")
    await remove(owner, team.session_id, team.viewer)
    assert (await fetch(http, part["file"]["url"]))[0] == 404

    passed_on = (await owner.ask("Read", fileIds=[file_id]))["sessionId"]
    assert await owner.session(passed_on, "hasOthersWords") == {"hasOthersWords": True}
    private = (await attach(outsider, ("pay.txt", "Secret")))["sessionId"]
    assert await outsider.session(private, "hasOthersWords") == {"hasOthersWords": False}
    auditor = await holder_of(server, "audit")
    audited = await auditor.query(
        """query($id: ID!) { auditTranscript(sessionId: $id) {
          nodes { parts { ... on FilePart { name file { id } } } } } }""",
        id=private,
    )
    assert audited["nodes"][0]["parts"] == [{"name": "pay.txt", "file": None}]


async def test_an_address_is_for_one_file_and_a_short_time(start, http, monkeypatch):
    owner = (await start(rate_limit=4)).owner
    one, other = [await upload(owner, "a.txt", "a") for _ in range(2)]
    for url in (one["url"].replace(one["id"], other["id"]), one["url"] + "é", one["url"][:-50]):
        assert (await fetch(http, url))[0] == 401
    assert [(await fetch(http, one["url"]))[0] for _ in range(5)] == [200] * 4 + [429]
    monkeypatch.setattr(reading, "URL_SECONDS", 0)
    assert (await fetch(http, (await file_node(owner, one["id"]))["url"]))[0] == 401


async def test_the_rules_for_sending_files(owner):
    one, two = [(await upload(owner, name, "a"))["id"] for name in ("один.txt", "two.txt")]
    sent = await owner.send(" ", fileIds=[one, two], clientMessageId="1")
    assert sent["session"]["title"] == sent["session"]["preview"] == "один.txt, two.txt"
    again = await owner.send(" ", fileIds=[one, two], clientMessageId="1")
    assert again["message"]["id"] == sent["message"]["id"]
    for input, code in (
        ({"fileIds": [one], "clientMessageId": "1"}, "CONFLICT"),
        ({"fileIds": []}, "VALIDATION_FAILED"),
        ({"fileIds": [one, one]}, "VALIDATION_FAILED"),
        ({"fileIds": [f"fil_{n}" for n in range(11)]}, "LIMIT_EXCEEDED"),
    ):
        assert (await refused(owner.send(" ", **input))).code == code
    async with owner.converse("", fileIds=[two]) as stream:
        assert (await stream.rest())[-1]["turn"]["outcome"] == "COMPLETED"


async def test_unsent_files_are_bounded_and_expire(server, owner, monkeypatch):
    monkeypatch.setattr(uploading, "MAX_UNSENT_FILES", 2)
    monkeypatch.setattr(uploading, "MAX_UNSENT_BYTES", 10)
    sent, dropped = [(await upload(owner, "a.txt", "abc"))["id"] for _ in range(2)]
    assert "unsent" in (await refused(upload(owner, "a.txt", "a"))).message
    await owner.ask("", fileIds=[sent])
    assert "unsent" in (await refused(upload(owner, "a.txt", "a" * 8))).message
    assert await delete_file(owner, dropped) == {"deletedId": dropped}
    assert await file_node(owner, dropped) is None
    await upload(owner, "forgotten.txt", "a" * 8)
    await settle(server, 2)
    await server.sql("UPDATE files SET check_at = check_at - interval '25 hours'")
    await settle(server, 1)
    assert stored(server) == [sent, f"{sent}.reading"]


async def test_a_fork_keeps_its_files_when_the_original_is_deleted(server, owner, model):
    turn = await attach(owner, ("notes.txt", "The code is 4711."))
    copy = await fork(owner, turn["sessionId"])
    await attach(owner, ("later.png", png()), sessionId=turn["sessionId"])
    await owner.delete_session(turn["sessionId"])
    await settle(server, 1)
    (part,) = await file_parts(owner, copy)
    assert (await download(owner, part["file"]["id"]))[1] == b"The code is 4711."
    await owner.ask("Again?", sessionId=copy)
    assert "The code is 4711." in str(model.requests[-1].messages)
    await owner.delete_session(copy)
    await settle(server, 0)
    assert stored(server) == [] and await server.sql("SELECT FROM file_links") == []


async def test_a_send_that_races_the_sweep_has_its_file_or_is_refused(server, owner):
    for _ in range(4):
        file_id = (await upload(owner, "a.txt", "a"))["id"]
        await server.sql("UPDATE files SET check_at = now()")
        sending = asyncio.create_task(owner.send("", fileIds=[file_id]))
        await server.sql("SELECT")
        await jobs.sweep(server.app.ctx)
        (sent,) = await asyncio.gather(sending, return_exceptions=True)
        expected = 200 if isinstance(sent, dict) else 404
        assert (await download(owner, file_id))[0] == expected
        assert expected == 200 or sent.code == "NOT_FOUND"


async def test_no_object_outlives_a_crash_an_outage_or_a_workspace(server, owner, monkeypatch):
    member, key = await workspaces.create_workspace(server.db, "B", "Zed")
    await attach(owner.using(key=key), ("sent.txt", "a"))
    await upload(owner.using(key=key), "unsent.txt", "a")
    crashed = (await upload(owner, "crashed.txt", "a"))["id"]
    (server.app.ctx.files.folder / f"{crashed}#1").touch()

    async def fail(*_):
        raise StoreFailure("down")

    with monkeypatch.context() as outage:
        outage.setattr(FileStore, "delete", fail)
        outage.setattr(FileStore, "put", fail)
        assert (await refused(upload(owner, "a.txt", "a"))).code == "UNAVAILABLE"
        died = "UPDATE files SET state = 'ARRIVING', check_at = now() WHERE id = $1"
        await server.sql(died, crashed)
        await purging.purge(server.db, member.workspace_id)
        await jobs.sweep(server.app.ctx)
        assert len(stored(server)) == 7 and len(await server.sql("SELECT FROM workspaces")) == 2
    await server.sql("UPDATE files SET check_at = check_at - $1::interval", timedelta(minutes=6))
    await settle(server, 0)
    await purging.purge(server.db, member.workspace_id)
    assert stored(server) == [] and len(await server.sql("SELECT FROM workspaces")) == 1


async def test_servers_without_a_shared_folder_say_so_and_carry_on(start, redis, model):
    one, other = [(await start(redis_url=redis.url)).owner for _ in range(2)]
    file_id = (await upload(one, "a.txt", "Here"))["id"]
    status, body, _ = await download(other, file_id)
    assert status == 503 and b"a.txt is missing" in body
    assert (await other.ask("", fileIds=[file_id]))["outcome"] == "COMPLETED"
    assert "is missing" in model.requests[0].messages[-1][1]


async def test_files_in_s3(start, model, monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    with s3_server("antiphon") as variables:
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        server = await start(file_store="s3://antiphon/files")
        audio = silent_wav(100)  # read back in two pieces
        turn = await attach(server.owner, ("memo.wav", audio), ("a.txt", "In the bucket"))
        memo, text = turn["fileIds"]
        assert "In the bucket" in model.requests[0].messages[-1][1]
        assert (await download(server.owner, memo))[1] == audio
        assert (await download(server.owner, text, range="bytes=3-5"))[1] == b"the"
        await server.owner.delete_session(turn["sessionId"])
        await settle(server, 0)
        for key in (memo, text, f"{text}.reading"):
            with pytest.raises(MissingObject):
                await server.app.ctx.files.read(key, 0, 1)
        with pytest.raises(StoreFailure):
            await FileStore(Settings(file_store="s3://nowhere"), tmp_path).put("a", Path(__file__))
