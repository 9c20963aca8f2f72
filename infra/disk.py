"""Telling that a failure came from a full disk. The keeper imports this, so it needs no library."""

import errno
import os
from pathlib import Path

NO_ROOM = (errno.ENOSPC, errno.EDQUOT)
# Postgres gives back a file that it could not finish, so some room is left after it has failed.
LEAST_FREE_BYTES = 64 * 2**20
# Of the embedded Postgres that this process uses. One that is down cannot say why it is.
postgres_folders: list[Path] = []


class DiskFull(Exception):
    """A second base for the failures of each store."""


def lacked_room(error: BaseException) -> bool:
    return isinstance(error, DiskFull) or (isinstance(error, OSError) and error.errno in NO_ROOM)


def postgres_lacked_room(error: BaseException | None) -> bool:
    """For a failed statement, or a lost connection."""
    return getattr(error, "sqlstate", None) == "53100" or is_full(*postgres_folders)


def is_full(*folders: Path) -> bool:
    """For a failure that gave no reason. A folder that cannot be looked at does not count."""
    for folder in folders:
        try:
            disk = os.statvfs(folder)
        except OSError:
            continue
        if disk.f_bavail * disk.f_frsize < LEAST_FREE_BYTES or (disk.f_files and not disk.f_favail):
            return True
    return False


def make_room(place: object) -> str:
    """What a command says when it cannot go on."""
    return f"The disk that holds {place} is full. Make room on it, then try again."
