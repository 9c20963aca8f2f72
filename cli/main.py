"""The `antiphon` command. Each command imports what it needs, so that `--help` is quick."""

import sys
from typing import Annotated

import typer

from cli import keys
from cli.options import DEFAULT_DATA_DIR, DataDir
from infra.errors import StartupError
from services.errors import Refusal

commands = typer.Typer(
    help="A self-hosted GraphQL API for AI-agent conversations.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # they would print local variables, which hold keys
)
commands.add_typer(keys.commands, name="keys")


@commands.command()
def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(help="The port to listen on.", min=0, max=65535)] = 8000,
    data_dir: DataDir = DEFAULT_DATA_DIR,
) -> None:
    """Migrate the database, then serve the API and run turns."""
    from cli.serve import serve

    serve(host, port, data_dir)


@commands.command()
def migrate(data_dir: DataDir = DEFAULT_DATA_DIR) -> None:
    """Bring the database up to date, as `serve` does when it starts."""
    from cli.stores import with_database
    from models.migrations import current_revision

    print(f"The database is at revision {with_database(data_dir, current_revision)}, the newest.")


@commands.command()
def schema() -> None:
    """Print the GraphQL schema."""
    from app import build_schema

    print(build_schema().as_str())


def main() -> None:
    try:
        commands(prog_name="antiphon")
    except (StartupError, Refusal) as error:
        sys.exit(f"antiphon: {error}")
