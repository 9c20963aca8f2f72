"""The examples of deploying and watching servers, and of the operator's commands."""

import json
import os
import shlex
import shutil
from configparser import ConfigParser
from urllib.parse import parse_qs, urlsplit

import pytest
import yaml

from infra.embedded_postgres.home import ROLE, Home
from infra.embedded_postgres.programs import bundled_folders
from infra.errors import StartupError
from tests.manual.pages import claims
from tests.manual.shell import path_with
from tests.support import sandbox
from tests.support.client import eventually
from tests.support.files import download, s3_server, upload
from tests.support.model_server import DEFAULT_ANSWER, Refuse
from tests.support.monitoring import Collector, scrape_until
from tests.support.proxies import pgbouncer
from tests.support.secrets import set_variable
from tests.support.servers import serving
from tests.support.stores import free_port, sql
from tests.test_docs import ROOT
from tests.test_sandbox import Chat, isolation  # noqa: F401
from tests.test_stores import tls_postgres  # noqa: F401

SERVE = "antiphon serve"  # after a block that only exports


@claims("deployment:PUBLIC_URL", "deployment:FILE_STORE", "monitoring:OTEL_")
async def test_a_server_has_a_proxy_a_bucket_and_a_collector(guide, checkout, serve, monkeypatch):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    page = guide("deployment")
    with s3_server("my-bucket") as s3:
        async with Collector() as collector:
            traces = {"http://collector:4318": collector.env["OTEL_EXPORTER_OTLP_ENDPOINT"]}
            script = (
                page.take("PUBLIC_URL", language="sh")
                + page.take("FILE_STORE", {"http://minio:9000": s3["AWS_ENDPOINT_URL"]}, "sh")
                + guide("monitoring").take("OTEL_", traces, "sh")
            )
            (command,) = await checkout.commands_of(script + SERVE, OTEL_BSP_SCHEDULE_DELAY="20")
            async with serve(command) as server:
                owner = server.owner
                hook = await owner.create_webhook(await owner.create_routine())
                assert hook["webhookUrl"].startswith("https://chat.example.com/hooks/")
                proxied = {"headers": {"x-forwarded-proto": "https"}, "allow_redirects": False}
                async with owner.http.get(f"{owner.url}/health/", **proxied) as response:
                    assert response.headers["location"].startswith("https://")

                file_id = (await upload(owner, "notes.txt", "In the bucket"))["id"]
                assert (await download(owner, file_id))[1] == b"In the bucket"
                async with owner.http.get(f"{s3['AWS_ENDPOINT_URL']}/my-bucket") as listing:
                    assert f"<Key>antiphon/{file_id}" in await listing.text()
                await collector.named("mutation createRoutine")


@pytest.fixture
async def new_postgres(tls_postgres, tmp_path):  # noqa: F811
    """psql's variables for a Postgres that, on its port, takes only TLS and passwords."""
    port, url = tls_postgres
    rules = Home(tmp_path / "postgres").cluster / "pg_hba.conf"
    rules.write_text("local all all trust\nhostssl all all all scram-sha-256\n")
    await sql(url, "CREATE USER postgres SUPERUSER")
    url = url.replace(f"{ROLE}@", "postgres@")
    await sql(url, f"ALTER USER {ROLE} RENAME TO first")  # the page makes a user of that name
    await sql(url, "ALTER SYSTEM SET ssl = on")
    await sql(url, "SELECT pg_reload_conf()")
    await eventually(lambda: sql(url, "SELECT WHERE current_setting('ssl')::bool"))
    (folder,) = parse_qs(urlsplit(url).query)["host"]
    return {"PGHOST": folder, "PGPORT": str(port), "PGUSER": "postgres"}


@claims("deployment:psql", "backups:move-database")
async def test_a_database_is_made_and_served(
    guide, checkout, serve, new_postgres, certificate, monkeypatch
):
    swap = {"db.example.com": f"127.0.0.1:{new_postgres['PGPORT']}"}
    script = guide("deployment").take("psql", swap | {"/etc/antiphon/ca.pem": certificate}, "sh")
    path = path_with(checkout.programs, *bundled_folders())
    (command,) = await checkout.commands_of(script + SERVE, PATH=path, **new_postgres)
    command.env = {name: value for name, value in command.env.items() if name not in new_postgres}
    async with serve(command) as server:
        assert (await server.owner.ask("Hi"))["outcome"] == "COMPLETED"
        assert await server.sql("SELECT current_database(), user") == [("antiphon", "antiphon")]

    # test_backups.py makes the move itself, to a Postgres without TLS.
    (move,) = await checkout.commands_of(guide("backups").take("move-database", swap, "sh"))
    monkeypatch.chdir(shutil.copy(certificate, checkout.folder / "ca.pem").parent)
    assert await sql(move.env["ANTIPHON_DATABASE_URL"], "SELECT user") == [("antiphon",)]


@claims("deployment:ini")
async def test_pgbouncer_takes_its_settings(guide, tmp_path, database_url, http, model):
    (shown := ConfigParser()).read_string(guide("deployment").take("pool_mode", language="ini"))
    async with (
        pgbouncer(tmp_path, database_url, **shown["pgbouncer"]) as url,
        serving(http, url, model.settings()) as server,
    ):
        assert (await server.owner.ask("Hi"))["outcome"] == "COMPLETED"


@claims("deployment:worker", "monitoring:json", "monitoring:yaml")
async def test_a_worker_runs_the_turn_and_is_watched(guide, checkout, spawn, redis, model):
    api, turns = await checkout.commands_of(guide("deployment").take("worker", language="sh"))
    assert api.words[:2] == ["antiphon", "serve"]
    port, key = free_port(), "the-scrapers-own-key"
    shared = {"ANTIPHON_REDIS_URL": redis.url, "ANTIPHON_METRICS_KEY": key}
    shared |= {"ANTIPHON_MODEL": "openai:gpt-5", "ANTIPHON_MODEL_RETRY_SECONDS": "0"}
    server = await spawn(*api.words[2:], **shared)
    worker = await spawn(*turns.words[1:], "--port", str(port), **shared)
    model.script(Refuse(429))
    assert (await server.owner.ask("Hi"))["text"] == DEFAULT_ANSWER

    page = guide("monitoring")
    shown = json.loads(page.take("a model call failed", language="json"))
    (logged,) = [
        json.loads(line) for line in worker.log.read_text().splitlines() if shown["event"] in line
    ]
    assert logged.keys() == shown.keys()
    for name in shown.keys() - {"timestamp"}:
        assert logged[name].startswith(shown[name][:4] if "_id" in name else shown[name])

    (key_file := checkout.folder / "key").write_text(key)
    swap = {f"server-{n}:8000": f"127.0.0.1:{server.port}" for n in (1, 2)}
    swap |= {"worker-1:8000": f"127.0.0.1:{port}", "/etc/prometheus/antiphon-key": key_file}
    (job,) = yaml.safe_load(page.take("scrape_configs", swap, "yaml"))["scrape_configs"]
    assert job["authorization"] == {"credentials_file": str(key_file)}
    for target in job["static_configs"][0]["targets"]:
        scraper = server.owner.using(url=f"http://{target}", key=key)
        await scrape_until(scraper, lambda metrics: metrics("antiphon_redis_up") == 1)


@claims("secrets:sh")
async def test_the_data_key_is_rotated(guide, checkout, carry_out, server, monkeypatch):
    monkeypatch.setattr("services.rotation.GRACE_SECONDS", 0)
    await set_variable(server.owner, "WORKSPACE", "TOKEN", "a-stored-secret")
    before = await server.sql("SELECT value FROM variables")
    (command,) = await checkout.commands_of(guide("secrets").take("rotate", language="sh"))
    await carry_out(command)
    assert await server.sql("SELECT value FROM variables") not in (before, [])


@claims("system-agents")
async def test_the_operators_file_is_served_or_refused(guide, checkout, carry_out, start):
    page, file = guide("system-agents"), checkout.folder / "agents.toml"
    text = page.take("[[agents]]", language="toml")
    file.write_text(text.replace('"0 9 ', '"60 9 '))
    with pytest.raises(StartupError) as refused:
        await start(agents_file=file)
    assert f"antiphon: {refused.value}\n" == page.take("bad", {"agents.toml": file}, "text")

    file.write_text(text)
    owner = (await start(agents_file=file)).owner
    listed = await page.run(owner, "isSystem")
    assert listed["nodes"] == [{"name": "Guide", "isSystem": True, "canEdit": False}]
    script = page.take("webhooks", language="sh")
    (command,) = await checkout.commands_of(script, ANTIPHON_PUBLIC_URL=owner.url)
    *_, address = (await carry_out(command)).split()
    assert address.startswith(owner.url)
    async with owner.http.post(address, json={"ticket": {"id": 1, "state": "new"}}) as response:
        assert (await owner.run((await response.json())["runId"]))["status"] == "COMPLETED"


@claims("sandbox:sh", "sandbox:json")
async def test_the_sandbox_is_tried_and_answers_as_shown(
    isolation,  # noqa: F811
    guide,
    checkout,
    carry_out,
    start,
    model,
):
    page, owner = guide("sandbox"), (await start(**sandbox.SMALL)).owner
    checkout.stand_in_for("sudo")
    install, doctor = await checkout.commands_of(page.take("doctor", language="sh"))
    assert install.words[-1] in shlex.split((ROOT / "Dockerfile").read_text())
    said = await carry_out(doctor, "--port", 0)
    assert "confines commands" in said and "FAIL" not in said

    chat = await Chat.open(owner, model)
    result = await chat.run("printf %042d 0 >totals.csv; echo 3 rows", share=["totals.csv"])
    shown = page.take("exitCode", {"fil_…": result["files"][0]["fileId"]}, "json")
    assert result == json.loads(shown) | {"state": "SUCCEEDED"}
