"""The files through which the users of an embedded Postgres, its keeper and Postgres agree."""

import fcntl
import os
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import NamedTuple

ROLE = "antiphon"
PORT = 5432  # only names the socket
SOCKET_NAME = f".s.PGSQL.{PORT}"
# Relative to the cluster, so that the socket is as private as the data, whatever the path's length.
SOCKET_FOLDER = "."
READY = "ready"
POLL_SECONDS = 0.01


class Postmaster(NamedTuple):
    """What postmaster.pid says. `pid` is None unless a keeper started that Postgres."""

    pid: int | None
    ready: bool


class Home:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.cluster = path / "data"
        self.unfinished_cluster = path / "data.new"
        self.growing = (path, self.cluster / "pg_wal")  # which may be on a disk of its own
        self.pid_file = self.cluster / "postmaster.pid"
        self.log = path / "postgres.log"
        self.users_lock = path / "users.lock"  # shared by users; the keeper takes it to stop
        self.keeper_lock = path / "keeper.lock"  # held for the keeper's life
        self.postgres_lock = path / "postgres.lock"  # inherited by every Postgres process

    def major(self) -> int | None:
        """The version of Postgres that wrote the cluster, if there is one yet."""
        return int((self.cluster / "PG_VERSION").read_text()) if self.cluster.exists() else None

    def postmaster(self) -> Postmaster:
        try:
            lines = self.pid_file.read_text(errors="replace").splitlines()
        except FileNotFoundError:
            lines = []
        # Counted from the end, as the data folder's name comes earlier and may hold a line break.
        if len(lines) < 8 or lines[-4] != SOCKET_FOLDER:
            return Postmaster(None, ready=False)
        return Postmaster(int(lines[0]), ready=lines[-1].strip() == "ready")


@contextmanager
def descriptor(path: Path, flags: int = os.O_RDONLY) -> Iterator[int]:
    opened = os.open(path, flags, 0o600)
    try:
        yield opened
    finally:
        os.close(opened)


def open_lock(path: Path) -> AbstractContextManager[int]:
    return descriptor(path, os.O_RDWR | os.O_CREAT)


def try_lock(lock: int) -> bool:
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A private temporary folder. TMPDIR is passed over: it may be long, or closed to Postgres."""
    with (
        tempfile.TemporaryDirectory(prefix="antiphon-", dir="/tmp") as name,
        descriptor(Path(name)) as folder,
    ):
        fcntl.flock(folder, fcntl.LOCK_SH)  # systemd-tmpfiles leaves a locked folder alone
        yield Path(name)
