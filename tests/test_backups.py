"""`antiphon backup`, `restore` and `move-database`."""

import errno
import json
import random
import re
import shlex
import signal
import stat
import zipfile
from contextlib import ExitStack
from datetime import timedelta
from pathlib import Path
from unittest.mock import patch

import asyncpg
import pytest

from infra import embedded_postgres as embedded
from infra.archive import reading
from infra.database import open_database
from infra.errors import StartupError
from infra.file_store import FileStore
from infra.settings import Settings
from models.base import now
from services.backups.saving import save
from services.files.jobs import sweep
from tests.support.backups import antiphon, rows_of, shape_of
from tests.support.client import eventually, refused
from tests.support.commands import on_terminal
from tests.support.files import attach, download, upload
from tests.support.host import held_at
from tests.support.model_server import Call, Gate
from tests.support.records import change, create_record, create_type
from tests.support.routines import make_due, runs_of, set_schedule
from tests.support.secrets import set_variable
from tests.support.servers import SECRET_KEY, serving
from tests.support.stores import FAST_AND_ROOMY, sql

PAGE = Path(__file__).parent.parent / "docs" / "backups.md"
AWKWARD = "naïve 🦓\ttab\nline\r\\N \\.\n\\.\n'single' \"double\""


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


def objects_in(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*")}


@pytest.fixture
def ours(database_url, tmp_path):
    """The settings of the test's server."""
    store = str(tmp_path / "files")
    return {
        "database_url": database_url,
        "secret_key": SECRET_KEY,
        "file_store": store,
        "data_dir": tmp_path,
    }


@pytest.fixture
async def server(start, ours):
    return await start(file_store=ours["file_store"])


@pytest.fixture
def new(empty_database_url, tmp_path):
    return {
        "database_url": empty_database_url,
        "secret_key": SECRET_KEY,
        "data_dir": tmp_path / "new",
    }


@pytest.fixture
async def backup(owner, ours, tmp_path):
    await attach(owner, ("a.txt", "First"), ("b.txt", "Second"))
    assert (await antiphon("backup", tmp_path / "backup.zip", **ours)).status == 0
    return tmp_path / "backup.zip"


def altered(path, name, change):
    """A copy, sound as a zip file, in which one member has been changed."""
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(path.with_stem("altered"), "w") as new:
        for each in old.namelist():
            new.writestr(each, change(old.read(each)) if each == name else old.read(each))
    return path.with_stem("altered")


async def as_plain_owner(url):
    """The URL of a role that owns the database and may do nothing else, as on a managed server."""
    ((name,),) = await sql(url, "SELECT current_database()")
    await sql(url, f"CREATE ROLE {name}_owner LOGIN")
    await sql(url, f"ALTER DATABASE {name} OWNER TO {name}_owner")
    await sql(url, f"ALTER ROLE {name}_owner SET DateStyle = 'SQL, DMY'")
    return url.replace("antiphon@", f"{name}_owner@")


async def test_the_pages_commands_carry_everything_to_a_new_folder_and_on_to_another_postgres(
    owner, ours, empty_database_url, http, model, tmp_path, monkeypatch
):
    blocks = re.findall(r"```sh\n(.*?)```", PAGE.read_text(), re.DOTALL)
    mkdir, back_up, check, restore, export, move = map(shlex.split, "".join(blocks).splitlines())
    assert mkdir[-1] == "backups" and export[1].startswith("ANTIPHON_DATABASE_URL=")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "backups").mkdir()
    turn = await attach(owner, ("notes.txt", "The notes"), text=AWKWARD)
    await set_variable(owner, "WORKSPACE", "TOKEN", "a-stored-secret")
    guest, said = await owner.guest(), await owner.transcript(turn["sessionId"])

    saved = await antiphon(*back_up[1:], **ours)
    path = Path(saved.out.strip())
    assert mode_of(path) == 0o600 and [*path.parent.iterdir()] == [path]
    assert "Copying rows: done" in saved.err and "\r" not in saved.err
    path.rename(check[-1])  # noqa: ASYNC240
    assert "1 sessions, 2 messages, 0 runs and 1 files" in (await antiphon(*check[1:])).out
    assert not (tmp_path / ".antiphon").exists()

    folder, target = tmp_path / "restored", await as_plain_owner(empty_database_url)
    with embedded.embedded_postgres(folder, settings=FAST_AND_ROOMY) as url:
        restored = await antiphon(*restore[1:])
        assert restored.status == 0 and "rows: done" in restored.err
        assert (folder / "secret.key").read_text().strip() == SECRET_KEY
        assert (folder / ".gitignore").read_text() == "*\n"
        assert (mode_of(folder / "secret.key"), mode_of(folder / "files")) == (0o600, 0o700)
        async with serving(http, url, model.settings()):
            busy = await antiphon(*move[1:], database_url=target, data_dir=folder)
        assert "Stop the server" in busy.refusal()
        moving = await antiphon(*move[1:], database_url=target, data_dir=folder)
        assert moving.status == 0 and "rows: done" in moving.err
        assert await rows_of(empty_database_url) == await rows_of(url)
    assert await shape_of(empty_database_url) == await shape_of(ours["database_url"])
    assert "has been moved" in (await antiphon("migrate", data_dir=folder)).refusal()

    async with serving(http, target, model.settings(), file_store=str(folder / "files")) as moved:
        assert await moved.owner.transcript(turn["sessionId"]) == said
        assert (await download(moved.owner, turn["fileIds"][0]))[:2] == (200, b"The notes")
        assert await moved.owner.using(key=guest.key).query("{ viewer { member { id } } }")
        assert (await moved.owner.ask("On", sessionId=turn["sessionId"]))["outcome"] == "COMPLETED"
        assert "The notes" in str(model.requests[-1].messages)


async def test_files_that_come_and_go_during_a_backup_leave_no_row_without_its_object(
    server, owner, ours, tmp_path
):
    async def add(name):
        return (await upload(owner, f"{name}.txt", name))["id"]

    async def remove(file_id):
        await owner.mutate("deleteFile", "FileIdInput", "__typename", fileId=file_id)
        await sweep(server.app.ctx)

        async def is_gone():
            return not await server.sql("SELECT FROM files WHERE id = $1", file_id)

        await eventually(is_gone)

    kept, doomed = await add("kept"), await add("doomed")
    later = []

    class Racing(FileStore):
        """Each doomed file goes just before it is read, and another comes."""

        async def stream(self, key, start, end):
            if key in (doomed, *later[:1]):
                await remove(key)
                later.append(await add("later"))
            async for piece in super().stream(key, start, end):
                yield piece

    store, path = Racing(Settings(file_store=ours["file_store"]), tmp_path), tmp_path / "b.zip"
    async with open_database(ours["database_url"], 2) as db:
        await save(db, store, path, choose_key=lambda _: None, allow_missing=False)
    with reading(path) as archive, archive.table("files") as rows:
        ids = {line.split(b"\t")[0].decode() for line in rows}
        assert ids == {kept, later[1]}
        assert archive.manifest.objects.keys() == ids | {f"{each}.reading" for each in ids}

    (tmp_path / "files" / kept).unlink()
    assert "--allow-missing-files" in (await antiphon("backup", tmp_path, **ours)).refusal()
    assert [*tmp_path.glob("antiphon-*")] == []
    assert kept in (await antiphon("backup", tmp_path, "--allow-missing-files", **ours)).err


async def test_a_restored_server_repeats_no_work_and_gives_out_no_seq_twice(
    start, ours, new, host, model, http, tmp_path, monkeypatch
):
    with monkeypatch.context() as patching:
        patching.setattr("services.schedules.TICK_SECONDS", 3600)  # so that one stays overdue
        server = await start()
    owner = server.owner
    chat = (await owner.ask("Before"))["sessionId"]
    await host.register(owner, "pay", "WRITE", held_at(gate := Gate()))
    routine_id = await owner.create_routine(concurrency=1, toolGroups=["host"])
    model.script(Call("pay", {}))
    paying, queued = [await owner.run_routine(routine_id) for _ in range(2)]
    await host.wait_for_calls(1)
    await set_schedule(owner, routine_id)
    await make_due(server, now() - timedelta(minutes=1))
    assert (await antiphon("backup", tmp_path / "b.zip", **ours)).status == 0
    gate.open()
    await owner.run(queued)
    await owner.ask("After", sessionId=chat)
    ahead, calls = (await owner.session(chat))["seq"], len(model.requests)

    restored = await antiphon("restore", tmp_path / "b.zip", **new)
    assert "1 busy sessions are stopped, 1 queued runs are cancelled, 0 unh" in restored.out
    assert "and 1 overdue schedules" in restored.out
    async with serving(http, new["database_url"], model.settings()) as again:
        owner = again.owner
        run = await owner.run(paying)
        assert run["status"] == "CANCELLED"
        assert [call["state"] for call in await owner.calls(run["session"]["id"])] == ["UNKNOWN"]
        assert (await owner.run(queued))["error"]["code"] == "RESTORED"
        assert len(await runs_of(owner, routine_id)) == 2
        assert (len(host.calls), len(model.requests)) == (1, calls)

        page = (await owner.session(chat, "messages { afterSeq }"))["messages"]
        for text in ("Another", "And another"):  # more events than the client is ahead by
            await owner.ask(text, sessionId=chat)
        async with owner.follow(chat, ahead) as stream:
            assert (await refused(stream.next())).code == "CURSOR_EXPIRED"
        async with owner.follow(chat, page["afterSeq"]) as stream:
            await stream.until("UpToDate")
        assert stream.kinds.count("TurnEnded") == 2


async def test_what_was_about_to_start_a_turn_or_a_run_starts_none_after_a_restore(
    server, owner, ours, new, host, model, http, tmp_path
):
    await host.register(owner, "erase", "DESTRUCTIVE")
    routine_id = await owner.create_routine(toolGroups=["host"])
    model.script(Call("erase", {}), Call("erase", {}))
    overdue, in_time = [
        await owner.run(await owner.run_routine(routine_id), until=["WAITING"]) for _ in range(2)
    ]
    model.script([talking := Gate()])
    chat = (await owner.send("First"))["session"]["id"]
    await talking.reached()
    await owner.send("Queued", sessionId=chat)
    model.script(Call("spawn_agent", {"mission": "Pay"}), [working := Gate()])
    agent_id = await owner.create_agent(toolGroups=["orchestration"])
    parent = (await owner.ask("Delegate", agentId=agent_id))["sessionId"]
    await working.reached()
    await create_type(owner)
    watch = {"type": "RECORD_CREATED", "settings": {"objectType": "deal"}, "enabled": True}
    await change(owner, "createTrigger", "__typename", definitionId=routine_id, **watch)
    with patch("services.records.triggering.enqueue"):  # so that the change is not handled yet
        await create_record(owner, {"name": "New"})
    assert (await antiphon("backup", tmp_path / "b.zip", **ours)).status == 0
    ((deadline,),) = await server.sql(
        "SELECT expires_at FROM waits WHERE session_id = $1", overdue["session"]["id"]
    )
    calls = len(model.requests)

    with (
        patch("services.backups.halting.now", return_value=deadline),
        patch("services.turns.edit.now", return_value=deadline),
    ):
        restored = await antiphon("restore", tmp_path / "b.zip", **new)
    assert "4 busy sessions are stopped, 0 queued runs are cancelled, 1 unh" in restored.out
    async with serving(http, new["database_url"], model.settings()) as again:

        async def has_done_its_jobs():
            return not await again.sql("SELECT FROM pgqueuer WHERE execute_after <= now()")

        await eventually(has_done_its_jobs)
        owner = again.owner
        for session_id in (chat, parent, overdue["session"]["id"]):
            ended = await owner.session(session_id, "phase lastTurn { outcome }")
            assert ended == {"phase": "IDLE", "lastTurn": {"outcome": "CANCELLED"}}
        assert await owner.transcript(chat) == ["First", "Queued"]
        statuses = {run["id"]: run["status"] for run in await runs_of(owner, routine_id)}
        assert statuses == {overdue["id"]: "CANCELLED", in_time["id"]: "WAITING"}
        assert len(model.requests) == calls and not await again.sql("SELECT FROM pending_changes")
        assert (await owner.ask("On", sessionId=parent))["outcome"] == "COMPLETED"


async def test_no_backup_is_made_whose_key_nobody_has_thought_of(server, ours, tmp_path):
    del ours["secret_key"]
    path = tmp_path / "b.zip"
    assert "lacks the database's secret key" in (await antiphon("backup", path, **ours)).refusal()
    (tmp_path / "secret.key").write_text("not-the-servers-secret-key")
    assert "lacks" in (await antiphon("backup", path, "--without-key", **ours)).refusal()
    (tmp_path / "secret.key").write_text(f"{SECRET_KEY}\n")
    assert "add --with-key" in (await antiphon("backup", path, **ours)).refusal()
    assert [*tmp_path.glob("b.zip*")] == []
    assert (
        "cannot be restored without it"
        in (await antiphon("backup", path, "--without-key", **ours)).err
    )
    with zipfile.ZipFile(path) as zipped:
        assert not any(SECRET_KEY.encode() in zipped.read(name) for name in zipped.namelist())
    assert "exists" in (await antiphon("backup", path, "--with-key", **ours)).refusal()


async def test_a_restore_refuses_before_it_changes_anything(backup, ours, new, tmp_path):
    async def refusal(path, **settings):
        said = (await antiphon("restore", path, data_dir=tmp_path / "new", **settings)).refusal()
        assert not (tmp_path / "new").exists()
        return said

    assert "Set ANTIPHON_SECRET_KEY" in await refusal(backup)
    assert "does not match" in await refusal(backup, secret_key="another-secret-altogether")
    (tmp_path / "cut.zip").write_bytes(backup.read_bytes()[:-1])
    assert "damaged or cut short" in await refusal(tmp_path / "cut.zip")
    assert "Cannot read" in await refusal(tmp_path / "absent.zip")
    for newer in ({"revision": "9999"}, {"format": 2, "tables": "otherwise"}):
        path = altered(
            backup, "manifest.json", lambda text, n=newer: json.dumps(json.loads(text) | n)
        )
        assert "newer Antiphon" in await refusal(path)
    key = {"secret_key": SECRET_KEY}
    assert "server is running" in await refusal(backup, database_url=ours["database_url"], **key)
    await sql(new["database_url"], "CREATE TABLE theirs AS SELECT 1")
    assert "has tables" in await refusal(backup, database_url=new["database_url"], **key)
    assert await rows_of(new["database_url"]) == [("theirs", "(1)")]

    changed = {"secret_key": "another-secret-altogether", "previous_secret_key": SECRET_KEY}
    assert (await antiphon("restore", "--check", backup, **changed)).status == 0


async def test_damage_anywhere_is_refused_or_changes_nothing(backup):
    def contents(path):
        with reading(path) as archive, ExitStack() as stack:
            members = [archive.table(table.name) for table in archive.manifest.tables]
            members += map(archive.object, archive.manifest.objects)
            return archive.manifest, [stack.enter_context(each).read() for each in members]

    whole, sound, chance, refusals = backup.read_bytes(), contents(backup), random.Random(1), 0
    for place in chance.sample(range(len(whole)), 20):
        backup.write_bytes(whole[:place])
        with pytest.raises(StartupError, match="damaged"):
            contents(backup)
        backup.write_bytes(whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :])
        try:
            assert contents(backup) == sound
        except StartupError:
            refusals += 1
    assert refusals >= 3


async def test_a_restore_that_fails_at_its_last_step_takes_everything_back(backup, new, tmp_path):
    store = tmp_path / "store"
    store.mkdir()
    first, *_, last = sorted(objects_in(tmp_path / "files"))
    (store / first).write_text("First")  # the store has outlived its database
    (store / last / "in the way").mkdir(parents=True)
    failed = await antiphon("restore", backup, file_store=store, **new)
    assert "The restore failed" in failed.refusal()
    assert await shape_of(new["database_url"]) == set()
    assert {path.name for path in store.iterdir()} == {first, last}


async def test_a_disk_that_fills_in_the_middle_of_a_table_is_named_and_leaves_no_file(
    owner, ours, tmp_path, monkeypatch
):
    write = zipfile._ZipWriteFile.write

    def until_full(member, piece):
        if b"the last straw" in piece:
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(member, piece)

    await owner.import_session("Hi", "x" * 300 + " the last straw")
    monkeypatch.setattr(zipfile._ZipWriteFile, "write", until_full)
    assert "No space left" in (await antiphon("backup", tmp_path / "b.zip", **ours)).refusal()
    assert [*tmp_path.glob("b.zip*")] == []


async def test_a_backup_shows_its_progress_and_a_signal_leaves_no_file(server, ours, tmp_path):
    variables = {f"ANTIPHON_{name.upper()}": str(value) for name, value in ours.items()}
    await upload(server.owner, "a.txt", "First")
    blocker = await asyncpg.connect(ours["database_url"])
    try:
        await blocker.execute("BEGIN; LOCK artifacts")
        async with on_terminal("backup", tmp_path / "b.zip", **variables) as terminal:
            await terminal.until(r"Copying 2 objects: done in \S+ s\n")
            assert b"0%" in terminal.raw and "0%" not in terminal.text
            assert [mode_of(path) for path in tmp_path.glob("b.zip.*.partial")] == [0o600]
            terminal.process.send_signal(signal.SIGTERM)
            assert await terminal.process.wait() == 1
    finally:
        await blocker.close()
    assert [*tmp_path.glob("b.zip*")] == []
