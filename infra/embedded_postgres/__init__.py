"""A private Postgres in the data folder, which runs for as long as any process uses it.

The first process to arrive starts a keeper (`keeper.py`), which owns Postgres from outside our
process group. Each user holds a shared file lock, which the kernel releases however the user ends,
and the keeper stops Postgres once nobody holds it.
"""

import fcntl
import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

from infra.data_folder import make_data_folder
from infra.disk import is_full, lacked_room, make_room, postgres_folders
from infra.embedded_postgres.home import (
    POLL_SECONDS,
    PORT,
    READY,
    ROLE,
    SOCKET_NAME,
    Home,
    open_lock,
    scratch_folder,
    try_lock,
)
from infra.embedded_postgres.programs import bundled_folders, installed_folders
from infra.errors import StartupError

ATTACH_TIMEOUT_SECONDS = 120
_MAX_SOCKET_PATH_BYTES = 103  # macOS; Linux allows four more


def has_database(data_dir: Path) -> bool:
    """True also if we may not look, so that opening it says what is wrong."""
    try:
        return _home(data_dir).cluster.exists()
    except PermissionError:
        return True


def _home(data_dir: Path) -> Home:
    return Home(data_dir.absolute() / "postgres")


@contextmanager
def embedded_postgres(
    data_dir: Path,
    *,
    bin_folders: Sequence[Path] | None = None,
    settings: Mapping[str, str] | None = None,
) -> Iterator[str]:
    """Start or join the Postgres of `data_dir`, and yield the URL of its superuser.

    `bin_folders` (where to look for Postgres, best first) and `settings` (of postgresql.conf)
    count only if this call is the one that starts it.
    """
    home = _home(data_dir)
    if bin_folders is None:
        bin_folders = installed_folders() + bundled_folders()
    with ExitStack() as stack:
        try:
            make_data_folder(data_dir)
            home.path.mkdir(mode=0o700, exist_ok=True)
            users = stack.enter_context(open_lock(home.users_lock))
            fcntl.flock(users, fcntl.LOCK_SH)  # waits while a keeper is stopping Postgres
            host = stack.enter_context(_socket_folder(home))
            _start_or_join(home, host, bin_folders, settings or {})
        except OSError as error:
            if lacked_room(error):
                raise StartupError(make_room(data_dir)) from None
            raise StartupError(
                f"Cannot use the data folder {data_dir} ({error.strerror}). "
                "Run as its owner, or choose another with --data-dir."
            ) from None
        stack.callback(_leave, home, users)
        for folder in home.growing:
            postgres_folders.append(folder)
            stack.callback(postgres_folders.remove, folder)
        # The port is spelled out so that PGPORT cannot change it.
        yield f"postgresql://{ROLE}@/postgres?host={quote(str(host))}&port={PORT}"


@contextmanager
def _socket_folder(home: Home) -> Iterator[Path]:
    """The cluster's folder, under a name that fits a socket address and is not a list of hosts."""
    address = str(home.cluster / SOCKET_NAME)
    if address.isascii() and len(address) <= _MAX_SOCKET_PATH_BYTES and "," not in address:
        yield home.cluster
        return
    with scratch_folder() as scratch:
        link = scratch / "socket"
        link.symlink_to(home.cluster)
        yield link


def _start_or_join(
    home: Home, host: Path, bin_folders: Sequence[Path], settings: Mapping[str, str]
) -> None:
    deadline = time.monotonic() + ATTACH_TIMEOUT_SECONDS
    while time.monotonic() < deadline:
        with open_lock(home.keeper_lock) as lock:
            if try_lock(lock):
                return _start_keeper(home, lock, bin_folders, settings)
        # In this order: a status left by a killed Postgres is gone before the next one listens.
        if _listens(host) and home.postmaster().ready:
            return None
        time.sleep(POLL_SECONDS)
    if is_full(*home.growing):
        raise StartupError(make_room(home.path))
    raise StartupError(
        f"Another process runs the embedded Postgres, but it does not answer. See {home.log}."
    )


def _start_keeper(
    home: Home, lock: int, bin_folders: Sequence[Path], settings: Mapping[str, str]
) -> None:
    order = {"home": home.path, "lock": lock, "bin_folders": bin_folders, "settings": settings}
    said = subprocess.run(
        [sys.executable, "-E", "-S", "-m", f"{__name__}.keeper", json.dumps(order, default=str)],
        cwd=Path(__file__).parents[2],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        pass_fds=[lock],
        start_new_session=True,  # out of reach of the terminal's Ctrl-C
    ).stdout
    lines = os.fsdecode(said).splitlines() or ["The embedded Postgres was interrupted. Try again."]
    if lines[-1] != READY:
        raise StartupError(lines[-1])


def _listens(host: Path) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(str(host / SOCKET_NAME)) == 0


def _leave(home: Home, users: int) -> None:
    """If we were the last user, wait for Postgres to stop: a container would not."""
    with suppress(FileNotFoundError), open_lock(home.keeper_lock) as keeper:
        while try_lock(users):
            fcntl.flock(users, fcntl.LOCK_UN)
            if try_lock(keeper):
                return
            time.sleep(POLL_SECONDS)
        fcntl.flock(users, fcntl.LOCK_SH)  # granted at once beside users, or after the keeper
