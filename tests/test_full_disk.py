"""A full disk gives a clear error, loses nothing, and needs only room. The disk is a real tmpfs."""

import itertools
import secrets
import signal
import subprocess
from contextlib import suppress

import asyncpg
import pytest

from infra.embedded_postgres import embedded_postgres
from infra.embedded_postgres.home import Home, open_lock, try_lock
from tests.support.client import ApiError, eventually, refused
from tests.support.files import download, upload
from tests.support.forking import ForkedProcess
from tests.support.model_server import Gate
from tests.support.servers import process_environment
from tests.support.stores import sql

DISK_FULL = {"code": "UNAVAILABLE", "reason": "DISK_FULL"}


class Disk:
    def __init__(self, path):
        self.path = path

    def fill(self):
        with suppress(OSError), (self.path / "filler").open("ab", buffering=0) as filler:
            while True:
                filler.write(bytes(2**20))

    def make_room(self):
        (self.path / "filler").unlink()


@pytest.fixture
def disk(tmp_path):
    (path := tmp_path / "disk").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=160m", "small", path]).returncode:
        pytest.skip("Only root can mount a small disk.")
    yield Disk(path)
    subprocess.run(["umount", "--lazy", path], check=True)


def says_disk_full(error):
    return DISK_FULL.items() <= error.extensions.items() and "disk is full" in error.message


async def test_an_upload_is_refused_until_there_is_room(start, disk, monkeypatch):
    owner = (await start(file_store=str(disk.path / "files"))).owner
    kept = await upload(owner, "kept.txt", "Kept")
    disk.fill()
    assert says_disk_full(await refused(upload(owner, "a.txt", "In the store")))
    monkeypatch.setattr("tempfile.tempdir", str(disk.path))
    assert says_disk_full(await refused(upload(owner, "a.txt", "On its way")))
    assert (await download(owner, kept["id"]))[:2] == (200, b"Kept")

    disk.make_room()
    assert (await upload(owner, "a.txt", "At last"))["textPreview"] == "At last"


async def test_the_embedded_postgres_comes_back_with_all_that_was_acknowledged(
    http, model, disk, tmp_path
):
    environment = process_environment("", model) | {"ANTIPHON_RATE_LIMIT": "0"}
    del environment["ANTIPHON_DATABASE_URL"]
    data = disk.path / "data"
    server = ForkedProcess(http, tmp_path, environment, ["--data-dir", str(data)])
    owner, home = server.owner, Home(data / "postgres")
    disk.fill()
    with pytest.raises(AssertionError, match=r"antiphon: The disk that holds \S+ is full"):
        await server.start()
    await server.ended()

    disk.make_room()
    server.log = disk.path / "server.log"
    await server.start()
    try:
        model.script(["Begun. ", gate := Gate(), answer := secrets.token_hex(50_000)])
        running = (await owner.send("Hi"))["session"]["id"]
        await gate.reached()
        session_id, acknowledged = await owner.create_session(mode="DISCUSSION"), []
        disk.fill()
        for number in itertools.count():  # until a table has to grow
            text = f"{number} {secrets.token_hex(2000)}"
            try:
                await owner.send(text, sessionId=session_id)
            except ApiError as error:
                assert says_disk_full(error)
                break
            acknowledged.append(text)
        gate.open()
        assert await owner.transcript(session_id) == acknowledged

        # Without room for its next WAL file, Postgres panics, and then cannot start.
        with embedded_postgres(data) as url, pytest.raises(asyncpg.PostgresError):
            while True:
                await sql(url, "SELECT pg_switch_wal(), pg_logical_emit_message(true, 'a', 'b')")

        async def postgres_has_ended():
            disk.fill()
            with open_lock(home.postgres_lock) as lock:
                return try_lock(lock)

        await eventually(postgres_has_ended)
        assert says_disk_full(await refused(owner.send("Now?", sessionId=session_id)))

        disk.make_room()

        async def ended_turn():
            with suppress(ApiError):
                return (await owner.at_rest(running))["lastTurn"]

        turn = await eventually(ended_turn, 60)
        assert (turn["outcome"], turn["text"]) == ("COMPLETED", f"Begun. {answer}")
        assert len(model.requests) == 1
        await owner.send("Now", sessionId=session_id)
        assert await owner.transcript(session_id) == [*acknowledged, "Now"]
    finally:
        await server.end(signal.SIGTERM)
