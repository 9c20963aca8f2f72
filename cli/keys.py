"""`antiphon keys`: works on the database itself, so it needs no key."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from cli.options import DEFAULT_DATA_DIR, DataDir
from cli.tables import print_table

if TYPE_CHECKING:
    from infra.database import Database

commands = typer.Typer(
    help="Make, list and revoke API keys, and rotate the data key.", no_args_is_help=True
)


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
    inside: Annotated[
        str | None, typer.Option("--in", help="The id of the workspace, if there are several.")
    ] = None,
    data_dir: DataDir = DEFAULT_DATA_DIR,
) -> None:
    """Print a new key: the first owner's, unless an option says whose."""
    from cli.stores import with_database
    from models.people import Role
    from services import keys, people, workspaces
    from services.administering import as_operator
    from services.audit.recording import record
    from services.permissions import ROLES

    if workspace + bool(member) + bool(new_member) > 1:
        raise typer.BadParameter("Give only one of --workspace, --member and --new-member.")
    if member and inside:
        raise typer.BadParameter("--member names the workspace too, so leave out --in.")
    role_name = (role or "member").upper()
    if role and (not new_member or role_name not in ROLES):
        raise typer.BadParameter("--role goes with --new-member, and names one of the five roles.")

    async def issue(db: "Database") -> str:
        workspace_id = inside or ("" if member else await workspaces.only_workspace(db))
        async with db.transaction() as tx:
            if member:
                holder = await workspaces.active_member(tx, member)
            else:
                await workspaces.live_workspace(tx, workspace_id)
                holder = await keys.owner_of(tx, workspace_id)
            operator = as_operator(holder.workspace_id)
            if new_member:
                holder = await people.add_member(tx, workspace_id, new_member, Role(role_name))
                await record(tx, operator, "member.added", holder.id, role=role_name)
            key, secret = await keys.issue_recorded(
                tx, operator, None if workspace else holder, name
            )
        whose = "the workspace" if workspace else f"{holder.name} ({holder.id})"
        print(f"Made {key.id} for {whose}. It is shown only this once:", file=sys.stderr)
        return secret

    print(with_database(data_dir, issue, create=True))


@commands.command("list")
def list_keys(data_dir: DataDir = DEFAULT_DATA_DIR) -> None:
    """List every key, without its secret."""
    from cli.stores import with_database
    from services import keys

    rows = [
        (
            *(key[column] for column in ("id", "workspace_id", "name")),
            key["holder"] or "the workspace",
            key["hint"],
            f"{key['created_at']:%Y-%m-%d}",
            "revoked" if key["revoked_at"] else "live",
        )
        for key in with_database(data_dir, keys.every_key)
    ]
    print_table(("Id", "Workspace", "Name", "For", "Ends in", "Made", "State"), rows)


@commands.command()
def revoke(
    key_id: Annotated[str, typer.Argument(help="An id from `antiphon keys list`.")],
    data_dir: DataDir = DEFAULT_DATA_DIR,
) -> None:
    """End a key, its tokens and their open subscriptions, within two seconds."""
    from cli.stores import with_database
    from services import keys

    with_database(data_dir, lambda db: keys.mark_revoked(db, key_id))
    print(f"Revoked {key_id}.")


@commands.command("rotate-data-key")
def rotate_data_key(data_dir: DataDir = DEFAULT_DATA_DIR) -> None:
    """Encrypt every stored secret with a new key, while servers run. It is safe to repeat."""
    from cli.stores import with_database
    from infra.encryption import key_wrapper
    from infra.settings import Settings, load
    from services.rotation import rotate

    count = with_database(data_dir, lambda db: rotate(db, key_wrapper(load(Settings), data_dir)))
    print(f"Encrypted {count:,} values with a new key, and dropped the old one.")
