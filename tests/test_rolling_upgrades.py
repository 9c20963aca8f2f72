"""A version with one more migration starts while this one is running."""

import shutil

import aiohttp
import asyncpg
import pytest

from infra.database import open_database
from infra.errors import StartupError
from models import migrations
from models.migrations import exclusion, migrate
from tests.support.client import ApiError, refused
from tests.support.model_server import Gate
from tests.support.stores import sql

REVISION = "SELECT version_num FROM alembic_version"
NEWER = """from alembic import op
revision, down_revision = "9999", "{}"

def upgrade():
    op.execute("CREATE TABLE found AS SELECT worker_id FROM turns WHERE outcome IS NULL")
    op.execute("ALTER TABLE sessions ADD COLUMN novelty text")
"""


@pytest.fixture
def newer(monkeypatch, tmp_path):
    """From then on this process is the newer version, and those that it spawns are the older."""
    folder = shutil.copytree(migrations.FOLDER, tmp_path / "migrations")
    (folder / "versions/9999_newer.py").write_text(NEWER.format(migrations.revisions()[-1]))
    monkeypatch.setattr(migrations, "FOLDER", folder)
    monkeypatch.setattr(migrations, "_REVISIONS", [*migrations.revisions(), "9999"])


async def test_older_servers_hand_over_and_stop_before_the_migration(
    newer, spawn, start, redis, model
):
    several = await spawn("--workers", "2", ANTIPHON_REDIS_URL=redis.url)
    old = await spawn(ANTIPHON_REDIS_URL=redis.url)
    model.script(["Lost ", Gate()])
    model.answer_with(lambda _: ["Done."])
    async with old.owner.converse("Hi") as stream:
        await stream.until_draft("Lost ")
        new = await start(redis_url=redis.url)
        assert (await refused(stream.rest())).code == "SHUTTING_DOWN"
    assert [await old.ended(), await several.ended()] == [1, 1]
    (said,) = old.log.read_text().splitlines()
    assert "A newer Antiphon" in said
    ((session_id,),) = await new.sql("SELECT id FROM sessions")
    assert (await new.owner.at_rest(session_id))["lastTurn"]["text"] == "Done."
    assert await new.sql("SELECT lost_attempts FROM turns") == [(0,)]
    assert await new.sql("SELECT count(*) FROM found WHERE worker_id IS NOT NULL") == [(0,)]


async def test_what_cannot_be_migrated_safely_is_left_as_it_is(
    newer, spawn, redis, database_url, monkeypatch
):
    old, before = await spawn(ANTIPHON_REDIS_URL=redis.url), await sql(database_url, REVISION)
    monkeypatch.setattr(exclusion, "LAPSE_SECONDS", 0)
    async with open_database(database_url, 2) as db:
        with pytest.raises(StartupError, match="Stop the older servers"):
            await migrate(db)  # as a command does, and a server without Redis

        monkeypatch.setattr(exclusion, "LOCK_SECONDS", 0.1)
        backup = await asyncpg.connect(database_url)
        await backup.execute("BEGIN; SELECT FROM sessions")
        with pytest.raises(StartupError, match="long transaction"):
            await migrate(db, succeed=True)
        assert (await old.owner.ask("Still there?"))["outcome"] == "COMPLETED"

        async def begins_later(_):
            pass

        monkeypatch.setattr(exclusion, "_outwait_transactions", begins_later)
        with pytest.raises(StartupError, match="long transaction"):
            await migrate(db, succeed=True)
        await backup.close()
    assert await sql(database_url, REVISION) == before


async def test_a_server_that_was_cut_off_meanwhile_writes_nothing_and_stops(spawn, database_url):
    old = await spawn()
    await sql(database_url, "UPDATE alembic_version SET version_num = '9999'")
    others = """SELECT pg_terminate_backend(pid) FROM pg_stat_activity
                WHERE datname = current_database() AND pid <> pg_backend_pid()"""
    await sql(database_url, others)
    with pytest.raises((ApiError, aiohttp.ClientConnectionError)):  # it may have gone already
        await old.owner.send("Hi")
    assert await old.ended() == 1
    assert "A newer Antiphon" in old.log.read_text()
    assert await sql(database_url, "SELECT FROM sessions") == []
