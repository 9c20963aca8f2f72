"""Starting and stopping: each mistake gives one line that says what to do."""

import asyncio
import signal
from contextlib import AsyncExitStack, asynccontextmanager

import asyncpg
import pytest
from redis.asyncio import Redis
from yarl import URL

from infra.embedded_postgres import embedded_postgres
from infra.embedded_postgres.home import SOCKET_NAME, Home, open_lock, try_lock
from infra.errors import StartupError
from infra.model_settings import ModelSettings
from infra.settings import Settings, load
from models.migrations import MIGRATION_LOCK
from tests.support.client import eventually, refused
from tests.support.commands import Ended, Relay, closed_port, ended, run, running
from tests.support.servers import ANTIPHON, OWNER_KEY, SECRET_KEY, serving

PASSWORD = "hunter2"
VIEWER = "{ viewer { member { id } workspace { id } } }"


@pytest.fixture
def boot(http, monkeypatch):
    """Starts a server in this process, reading its settings as `serve` does."""

    def start_with(database_url, **environment):
        with monkeypatch.context() as patch:
            for name, value in (environment | {"ANTIPHON_DATABASE_URL": database_url}).items():
                patch.setenv(name, value)
            settings, models = load(Settings), load(ModelSettings)
        given = settings.model_dump(exclude_unset=True)
        return serving(http, given.pop("database_url").get_secret_value(), models, **given)

    return start_with


@pytest.fixture
def refusal(boot):
    async def message(database_url, **environment):
        with pytest.raises(StartupError) as caught:
            async with boot(database_url, **environment):
                pass
        said = str(caught.value)
        assert "\n" not in said
        assert PASSWORD not in said
        return said

    return message


@pytest.fixture(scope="module")
def guarded_postgres(tmp_path_factory):
    """The folder of a Postgres in which `ada` has a password, and owns only the database `own`."""

    async def prepare(url):
        connection = await asyncpg.connect(url)
        await connection.execute(f"CREATE USER ada PASSWORD 'the/{PASSWORD}'")
        await connection.execute("SELECT pg_reload_conf()")
        await connection.execute("CREATE DATABASE own OWNER ada")
        await connection.close()

    folder = tmp_path_factory.mktemp("guarded")
    with embedded_postgres(folder, settings={"fsync": "off"}) as url:
        rules = Home(folder / "postgres").cluster / "pg_hba.conf"
        rules.write_text("local all ada scram-sha-256\nlocal all all trust\n")
        with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
            runner.run(prepare(url))
        yield url.partition("host=")[2].partition("&")[0]


@pytest.fixture
async def postgres_address(guarded_postgres):
    path = f"{guarded_postgres}/{SOCKET_NAME}"
    async with Relay(lambda: asyncio.open_unix_connection(path)) as relay:
        yield f"127.0.0.1:{relay.port}"


@pytest.mark.parametrize(
    "url",
    [
        "postgres://ada:the%2Fhunter2@{}/own",
        "postgresql+asyncpg://ada:the%2Fhunter2@{}/own",
        "postgresql://ada:the%2Fhunter2@{}/own?sslmode=disable",
    ],
)
async def test_the_usual_spellings_of_a_database_url_work(boot, postgres_address, url):
    async with boot(url.format(postgres_address)) as server:
        assert await server.sql("SELECT current_user::text") == [("ada",)]


@pytest.mark.parametrize(
    ("url", "advice"),
    [
        ("postgresql://ada:hunter2@{closed}/own", "Cannot connect to Postgres"),
        ("postgresql://ada:hunter2@{open}/own", "password authentication failed"),
        ("postgresql://ada:the%2Fhunter2@{open}/missing", '"missing" does not exist'),
        ("postgresql://ada:the%2Fhunter2@{open}/postgres", "with CREATE rights"),
        ("postgresql://ada:the%2Fhunter2@{open}/own?sslmode=require", "rejected SSL"),
        ("postgresql://ada:hunter2@{open}/own?sslmode=yes", "write sslmode as one of"),
        ("postgresql://ada:the/hunter2@{open}/own", "/ as %2F"),
        ("postgresql://ada:the@hunter2@{open}/own", "@ as %40"),
        ("postgresql://ada:hunter2@{open}x/own", "write postgresql://"),
        ("postgresql://ada:[hunter2@{open}/own", "write postgresql://"),
        ("mysql://ada:hunter2@{open}/own", "write postgresql://"),
        ("ada:hunter2@{open}/own", "write postgresql://"),
    ],
)
async def test_a_wrong_database_url(refusal, postgres_address, url, advice):
    with closed_port() as port:
        said = await refusal(url.format(open=postgres_address, closed=f"127.0.0.1:{port}"))
    assert advice in said
    assert "ANTIPHON_DATABASE_URL" in said


@pytest.mark.parametrize(
    ("name", "value", "advice"),
    [
        ("ANTIPHON_BOOTSTRAP_KEY", "hunter2", "at least 16 characters"),
        ("ANTIPHON_BOOTSTRAP_KEY", "hunter2-ist-mein-schlüssel", "ASCII"),
        ("ANTIPHON_SECRET_KEY", "hunter2" + " " * 20, "at least 16 characters"),
        ("ANTIPHON_MODEL", "anthropic:some-model", "Set ANTHROPIC_API_KEY"),
        ("ANTIPHON_PUBLIC_URL", "chat.invalid", "starts with http://"),
        ("ANTIPHON_RATE_LIMIT", "many", "valid integer"),
    ],
)
async def test_a_wrong_setting(refusal, database_url, name, value, advice):
    said = await refusal(database_url, **{name: value})
    assert said.startswith(name)
    assert advice in said


def test_a_port_out_of_range_is_not_taken_for_another(monkeypatch):
    monkeypatch.setenv("ANTIPHON_DATABASE_URL", "postgresql://db.invalid:99999/own")
    with pytest.raises(StartupError, match="at most 65535"):
        load(Settings)


async def test_a_wrong_redis_url(refusal, database_url, redis):
    async with Redis.from_url(redis.url) as client:
        await client.config_set("requirepass", "another")
    for url, advice in {
        "redis://:hunter2@{}": "refused the password",
        "redis://{}": "refused the password",
        "redis://:hunter2@{}x": "write redis://",
        "redis://:the/hunter2@{}": "/ as %2F",
        "redis://:hunter2@{}?ssl=true": "rediss://",
        ":hunter2@{}": "write redis://",
    }.items():
        said = await refusal(database_url, ANTIPHON_REDIS_URL=url.format(f"127.0.0.1:{redis.port}"))
        assert advice in said
        assert "ANTIPHON_REDIS_URL" in said


async def test_an_unreachable_redis_is_one_warning_and_the_server_serves(spawn):
    with closed_port() as port:
        process = await spawn(ANTIPHON_REDIS_URL=f"redis://:{PASSWORD}@127.0.0.1:{port}")
        assert (await process.owner.ask("Hi"))["outcome"] == "COMPLETED"
        assert await process.end(signal.SIGINT) == 0
    (line,) = process.log.read_text().splitlines()
    assert "Check ANTIPHON_REDIS_URL" in line
    assert PASSWORD not in line


async def test_a_second_server_without_redis_is_one_line(server, database_url, tmp_path):
    done = await run("serve", "--port", 0, cwd=tmp_path, ANTIPHON_DATABASE_URL=database_url)
    assert "set ANTIPHON_REDIS_URL on all of them" in done.refusal()


async def test_a_busy_port_is_one_line_and_makes_nothing(model, tmp_path):
    done = await run("serve", "--port", URL(model.url).port, cwd=tmp_path)
    assert "choose another with --port" in done.refusal()
    assert list(tmp_path.iterdir()) == []


async def test_a_database_newer_than_the_code(boot, refusal, database_url):
    async with boot(database_url) as server:
        await server.sql("UPDATE alembic_version SET version_num = '9999'")
    assert "Upgrade Antiphon" in await refusal(database_url)


async def test_the_secret_key_must_match_and_can_be_rotated(boot, refusal, database_url):
    new = {"ANTIPHON_SECRET_KEY": "hunter2-is-the-new-secret"}
    async with boot(database_url) as server:
        token = (await server.owner.guest()).key
    assert "does not match" in await refusal(database_url, **new)
    for environment in (new | {"ANTIPHON_PREVIOUS_SECRET_KEY": SECRET_KEY}, new):
        async with boot(database_url, **environment) as server:
            assert (await server.owner.using(key=token).query(VIEWER))["member"]
    assert "does not match" in await refusal(database_url)


async def test_a_new_bootstrap_key_replaces_the_old_one(boot, refusal, database_url):
    async with boot(database_url) as server:
        owner = await server.owner.query(VIEWER)
    async with boot(database_url, ANTIPHON_BOOTSTRAP_KEY="the-owners-second-key") as server:
        assert await server.owner.using(key="the-owners-second-key").query(VIEWER) == owner
        assert (await refused(server.owner.query(VIEWER))).code == "UNAUTHENTICATED"
    assert "has been revoked" in await refusal(database_url, ANTIPHON_BOOTSTRAP_KEY=OWNER_KEY)


async def test_servers_that_start_at_once_share_one_workspace(
    empty_database_url, redis, owner, tmp_path
):
    env = {"ANTIPHON_DATABASE_URL": empty_database_url, "ANTIPHON_REDIS_URL": redis.url}
    database = await asyncpg.connect(empty_database_url)
    async with AsyncExitStack() as stack:
        stack.push_async_callback(database.close)
        async with migration_held_up(empty_database_url) as waiting:
            servers = [await stack.enter_async_context(serve(tmp_path, env)) for _ in range(3)]
            await waiting(3)
        banners = [(await each.stdout.readuntil(b"Try it")).decode() for each in servers]
        assert await database.fetchval("SELECT count(*) FROM workspaces") == 1
        (key,) = [word for banner in banners for word in banner.split() if word.startswith("ant_")]
        assert sum(f"/#key={key}\n" in banner for banner in banners) == 1
        urls = [banner.partition("GraphiQL")[2].partition("/graphql")[0] for banner in banners]
        viewers = [await owner.using(url=url.strip(), key=key).query(VIEWER) for url in urls]
    assert viewers == [viewers[0]] * 3


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
async def test_a_signal_while_migrating_ends_quietly(empty_database_url, tmp_path, number):
    async with (
        migration_held_up(empty_database_url) as waiting,
        serve(tmp_path, {"ANTIPHON_DATABASE_URL": empty_database_url}) as process,
    ):
        await waiting(1)
        process.send_signal(number)
        assert await ended(process) == Ended(0, "", "")


async def test_ctrl_c_while_importing_ends_quietly(database_url, tmp_path):
    env = {"ANTIPHON_DATABASE_URL": database_url, "PYTHONPROFILEIMPORTTIME": "1"}
    async with serve(tmp_path, env) as process:
        await process.stderr.readuntil(b"uvloop")
        process.send_signal(signal.SIGINT)
        done = await ended(process)
    assert done.status == 0
    assert "Traceback" not in done.err


async def test_sigterm_while_waiting_for_the_embedded_postgres_ends_quietly(tmp_path):
    home = Home(tmp_path / ".antiphon/postgres")
    home.path.mkdir(parents=True)
    with open_lock(home.keeper_lock) as lock:
        assert try_lock(lock)  # as if another process were starting it
        async with serve(tmp_path, {}) as process:
            await eventually(lambda: asyncio.to_thread(home.users_lock.exists))
            process.terminate()
            assert await ended(process) == Ended(0, "", "")


def serve(folder, env):
    return running(ANTIPHON, "serve", "--port", 0, env=env, cwd=folder)


@asynccontextmanager
async def migration_held_up(url):
    """Holds the lock that migrations take. Yields a way to wait until so many servers want it."""
    connection = await asyncpg.connect(url)
    waiters = """SELECT count(*) = $1 FROM pg_locks JOIN pg_database ON oid = database
                 WHERE NOT granted AND datname = current_database()"""
    try:
        await connection.execute(f"SELECT pg_advisory_lock({MIGRATION_LOCK})")
        yield lambda count: eventually(lambda: connection.fetchval(waiters, count), seconds=60)
    finally:
        await connection.close()
