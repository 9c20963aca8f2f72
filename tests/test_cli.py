"""`doctor`, `keys`, `migrate` and `--version`, run in this process, and the pages about them."""

import asyncio
import re
import sys
import tomllib
from pathlib import Path

import asyncpg
import pytest
import typer
from yarl import URL

from cli.main import commands, main
from cli.options import OPTION_VARIABLES
from infra.model_settings import ModelSettings
from infra.settings import Settings, variables
from models.migrations import revisions
from server.listening import bind
from tests.support.client import refused
from tests.support.commands import Ended, closed_port
from tests.support.model_server import API_KEY, Refuse
from tests.support.servers import SECRET_KEY

REPOSITORY = Path(__file__).parents[1]


@pytest.fixture
def antiphon(monkeypatch, capsys, tmp_path):
    """Runs a command in an empty folder. Keywords are environment variables."""

    def call():
        with pytest.raises(SystemExit) as leaving:
            main()
        if isinstance(code := leaving.value.code, str):  # as Python does on leaving
            print(code, file=sys.stderr)
            return 1
        return code

    async def run(*arguments, **environment):
        with monkeypatch.context() as patch:
            patch.chdir(tmp_path)
            patch.setattr(sys, "argv", ["antiphon", *map(str, arguments)])
            for name, value in environment.items():
                patch.setenv(name, value)
            return Ended(await asyncio.to_thread(call), *capsys.readouterr())

    return run


@pytest.fixture
def doctor(antiphon):
    """Each check's verdict and words, by its name."""

    async def examine(*arguments, port=0, **environment):
        done = await antiphon("doctor", "--port", port, *arguments, **environment)
        lines = {x[6:18].strip(): f"{x[:5].strip()}: {x[19:]}" for x in done.out.splitlines()}
        assert done.status == bool(failed(lines))
        assert "hunter2" not in done.out + done.err
        return lines

    return examine


def failed(lines):
    return [name for name, line in lines.items() if line.startswith("FAIL")]


def files_in(folder):
    return [path.name for path in folder.iterdir()]


async def count_tables(url):
    connection = await asyncpg.connect(url)
    try:
        return await connection.fetchval("SELECT count(*) FROM pg_stat_user_tables")
    finally:
        await connection.close()


async def test_version(antiphon):
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]
    assert await antiphon("--version") == Ended(0, f"antiphon {project['version']}\n", "")


async def test_the_doctor_passes_a_fresh_machine_and_makes_nothing(doctor, tmp_path):
    lines = await doctor()
    assert failed(lines) == []
    assert "offline:demo" in lines["Model"]
    assert files_in(tmp_path) == []


async def test_the_doctor_does_not_migrate(doctor, empty_database_url, tmp_path):
    lines = await doctor(ANTIPHON_DATABASE_URL=empty_database_url)
    assert re.match(r"ok: Version \d+, empty", lines["Postgres"])
    assert await count_tables(empty_database_url) == 0
    assert files_in(tmp_path) == []


async def test_the_doctor_passes_a_running_server(doctor, owner, database_url, redis, model):
    environment = model.env() | {
        "ANTIPHON_DATABASE_URL": database_url,
        "ANTIPHON_SECRET_KEY": SECRET_KEY,
        "ANTIPHON_REDIS_URL": redis.url,
        "ANTIPHON_SANDBOX": "false",
    }
    lines = await doctor(port=URL(owner.url).port, **environment)
    assert [name for name, line in lines.items() if not line.startswith("ok")] == [
        "File store",
        "Sandbox",
        "Model call",
    ]
    assert f"revision {revisions()[-1]}" in lines["Postgres"]
    assert "already serving" in lines["Port"]
    assert model.requests == []


async def test_the_doctor_calls_the_model_when_asked(doctor, model):
    lines = await doctor("--call-model", **model.env())
    assert lines["Model call"] == "ok: openai:test-model answered."
    model.script(Refuse(401, f"Wrong key {API_KEY}"))
    lines = await doctor("--call-model", **model.env())
    assert lines["Model call"].startswith("FAIL: PROVIDER_AUTH_FAILED")
    assert API_KEY not in lines["Model call"]
    assert len(model.requests) == 2


async def test_the_doctor_reports_every_fault_at_once(doctor, tmp_path, model):
    (tmp_path / "file").touch()
    with closed_port() as port:
        lines = await doctor(
            "--data-dir",
            "file/data",
            port=URL(model.url).port,
            ANTIPHON_DATABSE_URL="hunter2",
            ANTIPHON_DATABASE_URL=f"postgresql://ada:hunter2@127.0.0.1:{port}/antiphon",
            ANTIPHON_REDIS_URL=f"redis://:hunter2@127.0.0.1:{port}",
            ANTIPHON_MODEL="anthropic:some-model",
            ANTIPHON_SANDBOX="true",
            PATH=str(tmp_path),
        )
    faults = ["Variables", "Data folder", "Postgres", "Redis", "Sandbox", "Port", "Model"]
    assert failed(lines) == faults
    assert "apt install bubblewrap" in lines["Sandbox"] or "needs Linux" in lines["Sandbox"]
    assert "did you mean ANTIPHON_DATABASE_URL?" in lines["Variables"]
    assert "Set ANTHROPIC_API_KEY" in lines["Model"]


async def test_the_doctor_skips_what_depends_on_invalid_settings(doctor):
    with bind("127.0.0.1", 0) as listener:
        port = listener.getsockname()[1]
    lines = await doctor(port=port, ANTIPHON_BOOTSTRAP_KEY="hunter2")
    assert failed(lines) == ["Settings"]
    assert lines["Postgres"] == "skip: Needs valid settings."
    assert lines["Port"] == f"ok: 127.0.0.1:{port} is free."


async def test_the_doctor_checks_the_secret_key_and_the_revision(
    doctor, server, database_url, tmp_path
):
    own = {"ANTIPHON_DATABASE_URL": database_url}
    new = {"ANTIPHON_SECRET_KEY": "hunter2-is-the-new-secret"}
    assert failed(await doctor(**own)) == ["Secret key"]
    assert files_in(tmp_path) == []
    assert failed(await doctor(**own, **new, ANTIPHON_PREVIOUS_SECRET_KEY=SECRET_KEY)) == []
    assert failed(await doctor(**own, **new)) == ["Secret key"]  # so that one rotated nothing
    await server.sql("UPDATE alembic_version SET version_num = '9999'")
    assert "Upgrade Antiphon" in (await doctor(**own, **new))["Postgres"]


async def test_migrate_makes_the_embedded_database_and_says_so(antiphon, doctor, tmp_path):
    done = await antiphon("migrate")
    assert done.err == f"Making a new database in {tmp_path / '.antiphon'}.\n"
    assert f"revision {revisions()[-1]}" in done.out
    assert (await doctor())["Postgres"].endswith("the newest.")


async def test_keys_are_made_listed_and_revoked(antiphon, owner, database_url):
    own = {"ANTIPHON_DATABASE_URL": database_url}
    made = await antiphon("keys", "create", "--new-member", "Ada", "--role", "admin", **own)
    key_id, ada = re.search(r"key_\w+", made.err)[0], owner.using(key=made.out.strip())
    listed = (await antiphon("keys", "list", **own)).out
    assert re.search(rf"{key_id} .* Ada .* live", listed)
    assert ada.key not in listed
    assert await ada.query("{ viewer { member { role } } }") == {"member": {"role": "ADMIN"}}
    async with ada.follow(await ada.create_session()) as stream:
        await stream.until("UpToDate")
        assert (await antiphon("keys", "revoke", key_id, **own)).status == 0
        assert (await refused(stream.rest())).code == "UNAUTHENTICATED"
    assert "no such key" in (await antiphon("keys", "revoke", "key_unknown", **own)).refusal()


async def test_workspaces_are_made_given_keys_and_deleted(antiphon, owner, database_url):
    def run(*arguments):
        return antiphon(*arguments, ANTIPHON_DATABASE_URL=database_url)

    made = await run("workspaces", "create", "Acme", "--owner", "Ada")
    workspace_id, ada = re.search(r"wsp_\w+", made.err)[0], owner.using(key=made.out.strip())
    assert "several workspaces" in (await run("keys", "create")).refusal()
    made = await run("keys", "create", "--in", workspace_id, "--new-member", "Ben")
    ben_id = re.search(r"mem_\w+", made.err)[0]
    assert (await run("workspaces", "link", ben_id, "ben")).status == 0
    viewer = await (await ada.guest("ben")).query("{ viewer { member { id } workspace { name } } }")
    assert viewer == {"member": {"id": ben_id}, "workspace": {"name": "Acme"}}
    assert re.search(rf"{workspace_id} +Acme +2 .* live", (await run("workspaces", "list")).out)
    deleting = ("workspaces", "delete", workspace_id, "--confirm")
    assert "workspace's name" in (await run(*deleting, "acme")).refusal()
    async with ada.follow(await ada.create_session()) as stream:
        await stream.until("UpToDate")
        assert (await run(*deleting, "Acme")).status == 0
        assert (await refused(stream.rest())).code == "UNAUTHENTICATED"
    assert "no such" in (await run("keys", "create", "--member", ben_id)).refusal()
    assert (await run("keys", "create")).status == 0


@pytest.mark.parametrize("command", [["list"], ["revoke", "key_any"]])
async def test_reading_keys_makes_no_database(antiphon, command, tmp_path, empty_database_url):
    mistyped = await antiphon("keys", *command, "--data-dir", "mistyped")
    assert f"no database in {tmp_path / 'mistyped'}" in mistyped.refusal()
    assert files_in(tmp_path) == []
    empty = await antiphon("keys", *command, ANTIPHON_DATABASE_URL=empty_database_url)
    assert "never used this database" in empty.refusal()
    assert await count_tables(empty_database_url) == 0


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("configuration.md", [*variables(Settings), *OPTION_VARIABLES]),
        ("models.md", [n for n in variables(ModelSettings) if not re.search("TRANSCR|IMAGE", n)]),
        ("web-and-images.md", [name for name in variables(ModelSettings) if "IMAGE" in name]),
        ("voice.md", [name for name in variables(ModelSettings) if "TRANSCRIPTION" in name]),
    ],
)
def test_every_setting_is_documented(page, names):
    tables = re.findall(r"^\|.*", (REPOSITORY / "docs" / page).read_text(), re.MULTILINE)
    assert [name for name in names if f"`{name}`" not in "".join(tables)] == []


def test_every_command_and_option_is_documented():
    def spellings(command, name):
        yield f"`{name}"
        for option in command.params:
            yield from (f"{flag}`" for flag in option.opts if flag.startswith("--"))
            read = [option.envvar] if isinstance(option.envvar, str) else option.envvar or []
            assert set(read) <= {*OPTION_VARIABLES, *variables(Settings)}  # the doctor knows them
        for word, inner in getattr(command, "commands", {}).items():
            yield from spellings(inner, f"{name} {word}")

    page = (REPOSITORY / "docs/cli.md").read_text()
    wanted = spellings(typer.main.get_command(commands), "antiphon")
    assert [each for each in wanted if each not in page] == []
