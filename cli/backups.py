"""The options of `antiphon backup`, `restore` and `move-database`."""

from pathlib import Path
from typing import Annotated

import typer

from cli.options import DEFAULT_DATA_DIR, DataDir


def backup(
    place: Annotated[Path, typer.Argument(help="A new file, or a folder to put a dated one in.")],
    with_key: Annotated[
        bool | None,
        typer.Option("--with-key/--without-key", help="Whether it holds the secret key."),
    ] = None,
    allow_missing_files: Annotated[
        bool, typer.Option("--allow-missing-files", help="Go on if the store has lost files.")
    ] = False,
    data_dir: DataDir = DEFAULT_DATA_DIR,
) -> None:
    """Write the database and the files to one zip file, while servers run."""
    from cli.backing_up import back_up

    back_up(place, data_dir, with_key=with_key, allow_missing=allow_missing_files)


def restore(
    file: Annotated[Path, typer.Argument(help="What `antiphon backup` wrote.")],
    check: Annotated[
        bool, typer.Option("--check", help="Only check the file and the secret key.")
    ] = False,
    resume: Annotated[
        bool,
        typer.Option("--resume", help="No server has run since the backup: go on with its work."),
    ] = False,
    data_dir: DataDir = DEFAULT_DATA_DIR,
) -> None:
    """Load a backup into a new data folder, or an empty database."""
    from cli.backing_up import restore

    restore(file, data_dir, only_check=check, resume=resume)


def move_database(data_dir: DataDir = DEFAULT_DATA_DIR) -> None:
    """Move the embedded database to the empty one that ANTIPHON_DATABASE_URL names."""
    from cli.backing_up import move

    move(data_dir)
