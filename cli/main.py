"""The `antiphon` command. Each command imports what it needs, so that `--help` is quick."""

import atexit
import gc
import os
import sys
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer

from cli import backups, keys, system_agents, workspaces
from cli.options import (
    DEFAULT_DATA_DIR,
    DEFAULT_HOST,
    DEFAULT_PORT,
    DEFAULT_URL,
    DataDir,
    Host,
    Port,
)
from cli.signals import on_stop
from infra.errors import StartupError
from services.errors import Refusal

commands = typer.Typer(
    help="A self-hosted GraphQL API for AI-agent conversations and routines.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # they would print local variables, which hold keys
)
commands.add_typer(keys.commands, name="keys")
commands.add_typer(workspaces.commands, name="workspaces")
commands.command()(system_agents.webhooks)
commands.command()(backups.backup)
commands.command()(backups.restore)
commands.command()(backups.move_database)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"antiphon {version('antiphon')}")
        raise typer.Exit


@commands.callback()
def common_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def _before_importing() -> None:
    # Nothing is open yet, and a library that is being imported could swallow an exception.
    on_stop(lambda: os._exit(0))
    gc.disable()  # until ready: imports make little garbage, and many objects to look through
    # structlog loads these if it can, for features that we do not use: 4 MB and 40 ms.
    hidden: dict[str, Any] = dict.fromkeys({"rich", "greenlet"} - sys.modules.keys())
    sys.modules.update(hidden)
    import_module("structlog")
    for name in hidden:
        del sys.modules[name]


@commands.command()
def serve(
    host: Host = DEFAULT_HOST,
    port: Port = DEFAULT_PORT,
    data_dir: DataDir = DEFAULT_DATA_DIR,
    no_turns: Annotated[
        bool, typer.Option("--no-turns", help="Serve the API only, and leave turns to workers.")
    ] = False,
    workers: Annotated[int, typer.Option(min=1, max=64, help="Processes that share the port.")] = 1,
) -> None:
    """Migrate the database, then serve the API and run turns."""
    _before_importing()
    from cli.serve import serve

    serve(host, port, data_dir, turns=not no_turns, processes=workers)


@commands.command()
def worker(
    host: Host = DEFAULT_HOST,
    port: Annotated[
        int | None, typer.Option(help="Serve health and metrics on this port.", min=1, max=65535)
    ] = None,
    data_dir: DataDir = DEFAULT_DATA_DIR,
) -> None:
    """Run turns for other servers, and serve no API."""
    _before_importing()
    from cli.serve import work

    work(host, port, data_dir)


@commands.command()
def chat(
    message: Annotated[
        list[str] | None,
        typer.Argument(help="Send this, print the answer and leave. `-` stands for stdin."),
    ] = None,
    url: Annotated[str, typer.Option(envvar="ANTIPHON_URL", help="The server.")] = DEFAULT_URL,
    key: Annotated[
        str | None,
        typer.Option(
            envvar=["ANTIPHON_KEY", "ANTIPHON_BOOTSTRAP_KEY"], help="A personal key or a token."
        ),
    ] = None,
    agent: Annotated[str | None, typer.Option(help="An agent's name or id.")] = None,
    session: Annotated[str | None, typer.Option(help="The id of a session to continue.")] = None,
    model: Annotated[str | None, typer.Option(help="The model, as provider:name.")] = None,
) -> None:
    """Chat with a running server."""
    if not key:
        raise StartupError(
            "Give a key with --key or ANTIPHON_KEY. The server printed one at its first start, "
            "and `antiphon keys create` makes another."
        )
    from cli.chat import chat

    raise typer.Exit(chat(message or [], url, key, agent, session, model))


@commands.command()
def doctor(
    host: Host = DEFAULT_HOST,
    port: Port = DEFAULT_PORT,
    data_dir: DataDir = DEFAULT_DATA_DIR,
    call_model: Annotated[
        bool, typer.Option("--call-model", help="Also make one tiny call, which may be billed.")
    ] = False,
) -> None:
    """Check what `serve` needs, and change nothing."""
    from cli.doctor import examine

    raise typer.Exit(0 if examine(host, port, data_dir, call_model) else 1)


@commands.command()
def migrate(data_dir: DataDir = DEFAULT_DATA_DIR) -> None:
    """Bring the database up to date, as `serve` does when it starts."""
    from cli.stores import with_database
    from models.migrations import current_revision

    revision = with_database(data_dir, current_revision, create=True)
    print(f"The database is at revision {revision}, the newest.")


@commands.command()
def demo(
    folder: Annotated[Path, typer.Argument(help="A new or empty folder.")] = Path(".antiphon-demo"),
) -> None:
    """Fill a separate data folder with sample agents, routines and six months of runs."""
    from cli.demo import make_demo

    make_demo(folder)


@commands.command()
def schema() -> None:
    """Print the GraphQL schema."""
    from app import build_schema

    print(build_schema().as_str())


def main() -> None:
    atexit.register(gc.freeze)  # or a last collection would take a sixth of a short command
    try:
        commands(prog_name="antiphon")
    except (StartupError, Refusal) as error:
        sys.exit(f"antiphon: {error}")
