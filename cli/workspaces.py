"""`antiphon workspaces`: the API cannot make one, or an owner could escape their budget."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from cli.options import DEFAULT_DATA_DIR, DataDir
from cli.tables import print_table

if TYPE_CHECKING:
    from infra.database import Database

commands = typer.Typer(help="Make, list and delete workspaces.", no_args_is_help=True)


@commands.command()
def create(
    name: Annotated[str, typer.Argument(help="The name to show.")],
    owner: Annotated[str, typer.Option(help="The name of its first owner.")] = "Owner",
    data_dir: DataDir = DEFAULT_DATA_DIR,
) -> None:
    """Make a workspace with an owner, and print that owner's key."""
    from cli.stores import with_database
    from services.workspaces import create_workspace

    first, secret = with_database(
        data_dir, lambda db: create_workspace(db, name, owner), create=True
    )
    made = f"Made {first.workspace_id}, owned by {first.name} ({first.id})."
    print(f"{made} Their key is shown only this once:", file=sys.stderr)
    print(secret)


@commands.command("list")
def list_workspaces(data_dir: DataDir = DEFAULT_DATA_DIR) -> None:
    """List every workspace."""
    from cli.stores import with_database
    from services.workspaces import every_workspace

    rows = [
        (
            row["id"],
            row["name"],
            str(row["members"]),
            f"{row['created_at']:%Y-%m-%d}",
            "being purged" if row["deleted_at"] else "live",
        )
        for row in with_database(data_dir, every_workspace)
    ]
    print_table(("Id", "Name", "Members", "Made", "State"), rows)


@commands.command()
def delete(
    workspace_id: Annotated[str, typer.Argument(help="An id from `antiphon workspaces list`.")],
    confirm: Annotated[str, typer.Option(help="The workspace's name, exactly.")],
    data_dir: DataDir = DEFAULT_DATA_DIR,
) -> None:
    """End all access to a workspace, and have servers purge it. This cannot be undone."""
    from cli.stores import with_database
    from services.workspaces import shut_down

    async def end(db: "Database") -> None:
        async with db.transaction() as tx:
            await shut_down(tx, workspace_id, confirm, "--confirm")

    with_database(data_dir, end)
    print(f"Deleted {workspace_id}. A running server, or the next to start, purges its data.")


@commands.command()
def link(
    member_id: Annotated[str, typer.Argument(help="The id of a member.")],
    external_id: Annotated[str, typer.Argument(help="Their id in the host application.")],
    data_dir: DataDir = DEFAULT_DATA_DIR,
) -> None:
    """Set a member's external id, where the API will not."""
    from cli.stores import with_database
    from services.workspaces import link_member

    with_database(data_dir, lambda db: link_member(db, member_id, external_id))
    print(f"Linked {member_id}.")
