"""Cases for the `antiphon` command. Each is a new process, timed until it has ended."""

import signal
import tempfile
from functools import partial
from pathlib import Path

import typer

from benchmarks.everything.cases import Case
from cli.main import commands
from services import keys, people, workspaces
from tests.support.commands import run
from tests.support.model_server import DEFAULT_ANSWER
from tests.support.servers import SECRET_KEY, Process

UNTIMED = {
    "antiphon serve": "It does not end. The peers' `startup` workload times its start.",
    "antiphon worker": "It does not end, and starts as `serve` does.",
    "antiphon move-database": "It needs a second Postgres. `make bench-backups` times it.",
}


def uncovered():
    """The commands that have neither a case nor a reason."""
    named = [f"{name} " for name in (*UNTIMED, *(case.name for case in CASES))]
    every = _commands(typer.main.get_command(commands), "antiphon")
    return [each for each in every if not any(name.startswith(f"{each} ") for name in named)]


def _commands(command, name):
    below = getattr(command, "commands", {})
    return [each for word in below for each in _commands(below[word], f"{name} {word}")] or [name]


async def _run(bench, *arguments, environment=None):
    """What it printed. It has the server's settings, unless given others."""
    ended = await run(*arguments, cwd=bench.folder, **environment or bench.server.environment)
    assert ended.status == 0, ended
    return ended.out


def _command(words, printing, set_up=None, note="", grows="", **options):
    """`set_up` gives further arguments. `printing` may name the world's ids, in braces."""

    async def nothing(_):
        return ()

    async def call(bench, more):
        printed = await _run(bench, *words.split(), *more, **options)
        assert printing.format_map(bench.ids) in printed, printed

    return Case(f"antiphon {words} {note}".strip(), call, set_up or nothing, grows)


async def _our_workspace(bench):
    return "--in", bench.ids["workspace"]


async def _a_key(bench):
    key, _ = await keys.issue_key(bench.db, bench.ids["workspace"], bench.ids["holder"], "Timed")
    return (key.id,)


async def _a_member(bench):
    member = await people.add_member(bench.db, bench.ids["workspace"], "Timed", "MEMBER")
    return member.id, "timed"


async def _a_workspace(bench):
    owner, _ = await workspaces.create_workspace(bench.db, "Timed", "Owner")
    return owner.workspace_id, "--confirm", "Timed"


async def _the_port(bench):
    return "--port", bench.server.port


async def _a_message(bench):
    owner = bench.owner
    return "Hello", "--url", owner.url, "--key", owner.key, "--agent", bench.ids["open_agent"]


async def _a_folder(bench):
    return (Path(bench.stack.enter_context(tempfile.TemporaryDirectory())) / "data",)


async def _a_data_dir(bench):
    return "--data-dir", *await _a_folder(bench)


async def _another_server(bench):
    arguments = await _a_data_dir(bench)
    server = await Process(bench.owner.http, arguments[1].parent, _EMBEDDED, arguments).start()
    bench.stack.push_async_callback(server.end, signal.SIGTERM)
    return arguments


async def _samples(bench):
    (folder,) = await _a_folder(bench)
    await _run(bench, "demo", folder, environment=_EMBEDDED)
    return folder.with_name("backup.zip"), "--data-dir", folder


async def _a_backup(bench):
    arguments = await _samples(bench)
    await _run(bench, "backup", *arguments, environment=_EMBEDDED)
    return arguments[0], *await _a_data_dir(bench)


_EMBEDDED = {"ANTIPHON_SECRET_KEY": SECRET_KEY}
_apart = partial(_command, environment=_EMBEDDED)
CASES = [
    _command("--help", "Commands"),
    _command("--version", "antiphon "),
    _command("schema", "type Subscription"),
    _command("migrate", "the newest", note="with nothing to do"),
    _command("doctor", "already serving", _the_port),
    _command("chat", DEFAULT_ANSWER, _a_message, "with one message"),
    _command("webhooks", "Address"),
    _command("keys list", "{api_key}", grows="It prints every key, of which each member has one."),
    _command("keys create", "ant_", _our_workspace),
    _command("keys revoke", "Revoked", _a_key),
    _command("workspaces list", "{workspace}"),
    _command("workspaces create Timed", "ant_"),
    _command("workspaces link", "Linked", _a_member),
    _command("workspaces delete", "Deleted", _a_workspace),
    _apart("migrate", "the newest", _a_data_dir, "a new embedded database"),
    _apart("demo", "now holds", _a_folder),
    # `make bench-backups` times these two on a large workspace.
    _apart("backup", "backup.zip", _samples, "of the samples"),
    _apart("restore", "6,000 runs", _a_backup, "of the samples"),
    # On the server's database, putting the rows back would take away the key that it now uses.
    _apart("keys rotate-data-key", "Encrypted", _another_server, "beside a new server"),
]
