"""The process that owns an embedded Postgres: it makes, starts, restarts and finally stops it."""

import fcntl
import json
import os
import pwd
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from infra.disk import is_full, lacked_room, make_room
from infra.embedded_postgres.home import (
    POLL_SECONDS,
    PORT,
    READY,
    ROLE,
    SOCKET_FOLDER,
    SOCKET_NAME,
    Home,
    descriptor,
    open_lock,
    try_lock,
)
from infra.embedded_postgres.programs import Account, choose_programs, process_options
from infra.errors import StartupError

# A group that nobody has, so that other processes of `nobody` cannot look in through /proc.
_UNASSIGNED_GID = 65432
_CHECK_SECONDS = 0.5
_RETRY_SECONDS = 1
_SETTINGS = {
    "listen_addresses": "",
    "port": str(PORT),
    "unix_socket_directories": SOCKET_FOLDER,
    "unix_socket_permissions": "0700",
    # Failed statements and their details would put people's messages in the log.
    "log_min_error_statement": "panic",
    "log_error_verbosity": "terse",
    "log_checkpoints": "off",
}
_INITDB_OPTIONS = (
    f"--username={ROLE}",
    "--auth-local=trust",  # only the folder's owner can reach the socket
    "--auth-host=reject",
    "--encoding=UTF8",
    # Byte order keeps indexes valid across system upgrades; letter case is still Unicode's.
    "--locale=C",
    f"--lc-ctype={'en_US' if sys.platform == 'darwin' else 'C'}.UTF-8",
)


@dataclass
class Keeper:
    home: Home
    programs: Path
    account: Account | None
    settings: dict[str, str]

    def start(self) -> subprocess.Popen[bytes]:
        """Start Postgres, and wait until it takes connections."""
        with self._sole_access() as lock:
            if not self.home.cluster.exists():
                self._create(lock)
            options = [f"--{name}={value}" for name, value in self.settings.items()]
            server = self._spawn("postgres", self.home.cluster, options, lock)
        while self.home.postmaster() != (server.pid, True):
            if server.poll() is not None:
                raise self._failure()
            time.sleep(POLL_SECONDS)
        return server

    @contextmanager
    def _sole_access(self) -> Iterator[int]:
        """Clear away what a killed keeper or a killed Postgres left behind."""
        with open_lock(self.home.postgres_lock) as lock:
            while not try_lock(lock):
                if pid := self.home.postmaster().pid:
                    with suppress(ProcessLookupError):
                        os.kill(pid, signal.SIGINT)
                time.sleep(POLL_SECONDS)
            # Postgres would take any process that now has the old id for a rival; the lock knows
            # better. The files of a Postgres that somebody started by hand are left to stop us.
            if self.home.postmaster().pid:
                (self.home.cluster / f"{SOCKET_NAME}.lock").unlink(missing_ok=True)
                self.home.pid_file.unlink()
            yield lock

    def _create(self, lock: int) -> None:
        """The cluster gets its name only once it is whole."""
        unfinished = self.home.unfinished_cluster
        shutil.rmtree(unfinished, ignore_errors=True)
        unfinished.mkdir(mode=0o700)
        options = list(_INITDB_OPTIONS)
        if self.settings.get("fsync") == "off":
            options.append("--no-sync")
        if self._spawn("initdb", unfinished, options, lock).wait() != 0:
            shutil.rmtree(unfinished)
            raise self._failure()
        unfinished.rename(self.home.cluster)
        with descriptor(self.home.path) as folder:
            os.fsync(folder)

    def _spawn(
        self, program: str, cluster: Path, options: list[str], lock: int
    ) -> subprocess.Popen[bytes]:
        if self.account and cluster.stat().st_uid == 0:  # new, or copied here by root
            for path in (*cluster.rglob("*"), cluster):
                os.lchown(path, *self.account)
        with descriptor(cluster) as folder, self.home.log.open("ab") as log:
            # Another account cannot walk through root's folders, so it gets this one already open.
            name = f"/proc/self/fd/{folder}" if self.account else cluster
            return subprocess.Popen(
                [self.programs / program, "-D", name, *options],
                stdout=log,
                stderr=log,
                pass_fds=[lock, folder],
                **process_options(self.account),
            )

    def _failure(self) -> StartupError:
        if is_full(*self.home.growing):  # which its log had no room to say
            return StartupError(make_room(self.home.path))
        log = self.home.log.read_text(errors="replace")
        found = re.search(r"(?:FATAL|PANIC|error): +(.+)", log)
        reason = f" ({found[1]})" if found else ""
        return StartupError(
            f"The embedded Postgres did not start{reason}. "
            f"See {self.home.log}, or set ANTIPHON_DATABASE_URL to use another."
        )

    def keep(self, server: subprocess.Popen[bytes], users: int) -> None:
        """Restart Postgres if it is killed or panics, and stop it when its last user has gone."""
        waiter = threading.Thread(target=fcntl.flock, args=(users, fcntl.LOCK_EX), daemon=True)
        waiter.start()
        while waiter.is_alive():
            if server.poll() == 0:  # somebody shut it down on purpose
                return
            if server.returncode:
                try:
                    server = self.start()
                except (StartupError, OSError):  # as on a full disk, which may get room again
                    waiter.join(_RETRY_SECONDS)
            waiter.join(_CHECK_SECONDS)
        server.send_signal(signal.SIGINT)  # a fast, clean shutdown
        server.wait()


def _choose_account(home: Home) -> Account | None:
    """Postgres refuses to run as root, so root runs it as the cluster's owner, or as `nobody`."""
    if os.geteuid() != 0:
        return None
    if not Path("/proc/self/fd").exists():
        raise StartupError("The embedded Postgres cannot run as root here. Run as another user.")
    owner = home.cluster.stat().st_uid if home.cluster.exists() else 0
    return Account(owner or pwd.getpwnam("nobody").pw_uid, _UNASSIGNED_GID)


def _answer(line: str) -> None:
    """Tell the process that started us, which may be gone, and let go of its pipe."""
    with suppress(BrokenPipeError):
        os.write(1, os.fsencode(line))
    with descriptor(Path(os.devnull), os.O_WRONLY) as nowhere:
        os.dup2(nowhere, 1)
        os.dup2(nowhere, 2)


def main() -> None:
    order = json.loads(sys.argv[1])
    home = Home(Path(order["home"]))
    if os.fork():  # we may outlive the starter, which then has no child to wait for
        return
    # A service manager signals every process at once. Our users leave, and then we do.
    signal.signal(signal.SIGTERM, lambda *_: None)
    with open_lock(home.users_lock) as users, ExitStack() as stack:
        # Released before `users`, so that whoever was waiting on that finds the post vacant.
        stack.callback(os.close, order["lock"])
        try:
            account = _choose_account(home)
            folders = [Path(folder) for folder in order["bin_folders"]]
            programs = stack.enter_context(choose_programs(folders, home.major(), account))
            keeper = Keeper(home, programs, account, _SETTINGS | order["settings"])
            home.log.write_bytes(b"")
            server = keeper.start()
        except StartupError as error:
            _answer(str(error))
        except (OSError, ValueError, KeyError) as error:
            _answer(
                make_room(home.path)
                if lacked_room(error)
                else f"The embedded Postgres did not start ({error}). "
                f"Check {home.path}, or set ANTIPHON_DATABASE_URL to use another."
            )
        else:
            _answer(READY)
            keeper.keep(server, users)


if __name__ == "__main__":
    main()
