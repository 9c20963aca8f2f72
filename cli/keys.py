"""`antiphon keys`: works on the database itself, so it needs no key."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from cli.options import DEFAULT_DATA_DIR, DataDir

if TYPE_CHECKING:
    from infra.database import Database

commands = typer.Typer(help="Make, list and revoke API keys.", no_args_is_help=True)


@commands.command()
def create(
    name: Annotated[str, typer.Option(help="What the key is for.")] = "Command line",
    workspace: Annotated[
        bool, typer.Option("--workspace", help="A key for a backend, which acts for no person.")
    ] = False,
    member: Annotated[str | None, typer.Option(help="The id of the member it is for.")] = None,
    new_member: Annotated[str | None, typer.Option(help="Add a member with this name.")] = None,
    role: Annotated[
        str | None, typer.Option(help="Theirs: guest, viewer, member (default), admin or owner.")
    ] = None,
    data_dir: DataDir = DEFAULT_DATA_DIR,
) -> None:
    """Print a new key: the first owner's, unless an option says whose."""
    from cli.stores import with_database
    from models.people import Role
    from services import keys, people

    if workspace + bool(member) + bool(new_member) > 1:
        raise typer.BadParameter("Give only one of --workspace, --member and --new-member.")
    if role and (not new_member or role.upper() not in Role.__members__):
        raise typer.BadParameter("--role goes with --new-member, and names one of the five roles.")

    async def issue(db: "Database") -> str:
        holder = await keys.first_owner(db)
        async with db.transaction() as tx:
            if member:
                holder = await keys.member_by_id(tx, member)
            elif new_member:
                theirs = Role((role or "member").upper())
                holder = await people.add_member(tx, holder.workspace_id, new_member, theirs)
            member_id = None if workspace else holder.id
            key, secret = await keys.issue_key(tx, holder.workspace_id, member_id, name)
        whose = "the workspace" if workspace else f"{holder.name} ({holder.id})"
        print(f"Made {key.id} for {whose}. It is shown only this once:", file=sys.stderr)
        return secret

    print(with_database(data_dir, issue, create=True))


@commands.command("list")
def list_keys(data_dir: DataDir = DEFAULT_DATA_DIR) -> None:
    """List every key, without its secret."""
    from rich.console import Console
    from rich.table import Table

    from cli.stores import with_database
    from services import keys

    table = Table("Id", "Name", "For", "Ends in", "Made", "State", box=None)
    for key, holder in with_database(data_dir, keys.every_key):
        state = "revoked" if key.revoked_at else "live"
        made = f"{key.created_at:%Y-%m-%d}"
        table.add_row(key.id, key.name, holder or "the workspace", key.hint, made, state)
    # Wider than any row: fitting the terminal would crop ids and whole columns.
    Console(markup=False, emoji=False, highlight=False, width=1000).print(table)


@commands.command()
def revoke(
    key_id: Annotated[str, typer.Argument(help="An id from `antiphon keys list`.")],
    data_dir: DataDir = DEFAULT_DATA_DIR,
) -> None:
    """End a key, its tokens and their open subscriptions, within two seconds."""
    from cli.stores import with_database
    from services import keys

    key = with_database(data_dir, lambda db: keys.mark_revoked(db, key_id))
    print(f"Revoked {key.id}.")
