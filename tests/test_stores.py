"""Postgres and Redis as they are deployed: over TLS, and behind PgBouncer."""

import asyncio
import os
from contextlib import suppress

import asyncpg
import pytest
from redis.asyncio import Redis

from infra.database import DatabaseUnavailable, open_database
from infra.embedded_postgres import embedded_postgres
from infra.embedded_postgres.home import PORT, ROLE, Home
from infra.errors import StartupError
from infra.settings import Settings, load
from tests.support.client import eventually
from tests.support.model_server import Gate
from tests.support.proxies import pgbouncer
from tests.support.servers import serving
from tests.support.stores import free_port, sql

ENCRYPTED = "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()"


async def refusal(opening):
    with pytest.raises(StartupError) as caught:
        async with opening:
            pass
    return str(caught.value)


@pytest.fixture
def tls_postgres(tmp_path, certificate):
    """The port of a Postgres that takes only TLS there, and a URL for its socket."""
    port = free_port()
    settings = {"fsync": "off", "listen_addresses": "127.0.0.1", "port": str(port)}
    with embedded_postgres(tmp_path, settings=settings) as url:
        cluster = Home(tmp_path / "postgres").cluster
        (cluster / "pg_hba.conf").write_text("local all all trust\nhostssl all all all trust\n")
        for path in (cluster / "server.crt", cluster / "server.key"):
            path.write_bytes(certificate.read_bytes())
            path.chmod(0o600)
            os.chown(path, cluster.stat().st_uid, -1)
        yield port, url.replace(f"port={PORT}", f"port={port}")


async def test_postgres_over_tls(tls_postgres, certificate, tmp_path, monkeypatch):
    port, by_socket = tls_postgres
    await sql(by_socket, "ALTER SYSTEM SET ssl = on")
    await sql(by_socket, "SELECT pg_reload_conf()")
    await eventually(lambda: sql(by_socket, "SELECT WHERE current_setting('ssl')::bool"))
    url, root = f"postgresql://{ROLE}@127.0.0.1:{port}/postgres?", f"sslrootcert={certificate}"
    by_name = url.replace("127.0.0.1", "localhost")  # which the certificate does not have

    async def is_encrypted(url):
        async with open_database(url, 2) as db:
            alone = await db.connect()
            found = [await each.fetchval(ENCRYPTED) for each in (db.runner, alone)]
            await alone.close()
        return all(found)

    for options in ("", "sslmode=require", f"sslmode=verify-full&{root}"):
        assert await is_encrypted(url + options)
    assert await is_encrypted(f"{by_name}sslmode=verify-ca&{root}")
    for wrong, advice in {
        f"{by_name}sslmode=verify-full&{root}": "mismatch",
        f"{url}sslmode=verify-full": "needs sslrootcert",
        f"{url}sslmode=disable": "no encryption",
    }.items():
        assert advice in await refusal(open_database(wrong, 2))
    monkeypatch.setenv("ANTIPHON_DATABASE_URL", f"{url}sslrootcert={tmp_path}/missing.pem")
    with pytest.raises(StartupError, match="sslrootcert must be the path"):
        load(Settings)


async def test_redis_over_tls(start, redis, certificate, model):
    port = free_port()
    async with Redis.from_url(redis.url) as client:
        files = [f"tls-{kind}-file" for kind in ("cert", "key")]
        given = [each for name in files for each in (name, str(certificate))]
        await client.config_set("tls-port", port, "tls-auth-clients", "no", *given)
    url = f"rediss://127.0.0.1:{port}"
    for wrong in (url, f"rediss://localhost:{port}?ssl_ca_certs={certificate}"):
        with pytest.raises(StartupError, match="certificate"):
            await start(redis_url=wrong)
    one, other = [await start(redis_url=f"{url}?ssl_ca_certs={certificate}") for _ in range(2)]
    session_id = await one.owner.create_session()
    model.script(["Through Redis", Gate()])
    async with other.owner.follow(session_id, 0) as stream:
        await one.owner.send("Hi", sessionId=session_id)
        await stream.until_draft("Through Redis")
    async with Redis.from_url(redis.url) as client:
        listeners = await client.client_list("pubsub")
    assert [each["laddr"] for each in listeners] == [f"127.0.0.1:{port}"] * 2


async def test_pgbouncer_in_session_mode_keeps_locks_and_jobs(tmp_path, database_url, http, model):
    async with (
        pgbouncer(tmp_path, database_url, pool_mode="session") as url,
        serving(http, url, model.settings()) as server,
    ):
        owner = server.owner
        assert (await owner.ask("Hi"))["outcome"] == "COMPLETED"
        run_id = await owner.run_routine(await owner.create_routine())
        assert (await owner.run(run_id))["status"] == "COMPLETED"
        assert "Another Antiphon" in await refusal(serving(http, url, model.settings()))


@pytest.mark.parametrize("settings", [{}, {"server_round_robin": 1}, {"pool_mode": "statement"}])
async def test_a_pooler_that_shares_backends_is_refused(tmp_path, database_url, settings):
    async with pgbouncer(tmp_path, database_url, **{"pool_mode": "transaction"} | settings) as url:
        pair = [await asyncpg.connect(url) for _ in range(2)]  # so that it has two backends
        await asyncio.gather(*(each.execute("SELECT pg_sleep(0.05)") for each in pair))
        await asyncio.gather(*(each.close() for each in pair))
        assert "pool_mode = session" in await refusal(open_database(url, 2))


async def test_a_full_pooler_is_an_outage_and_no_hang(tmp_path, database_url, monkeypatch):
    async with (
        pgbouncer(tmp_path, database_url, pool_mode="session", default_pool_size=3) as url,
        open_database(url, 2) as db,
    ):
        taken = [await db.connect() for _ in range(2)]
        monkeypatch.setattr("infra.connections.CONNECT_TIMEOUT_SECONDS", 0.1)
        with pytest.raises(DatabaseUnavailable):
            await db.connect()
        await asyncio.gather(*(each.close() for each in taken))


async def test_a_transaction_that_postgres_rolled_back_does_not_pass_as_committed(database_url):
    async with open_database(database_url, 2) as db:
        with pytest.raises(RuntimeError, match="rolled back"):
            async with db.transaction() as tx:
                with suppress(asyncpg.DivisionByZeroError):
                    await tx.runner.execute("SELECT 1 / 0")
