"""Small limits and bounded hogs. As a program, it tries them as an ordinary user."""

import ctypes
import os
import shutil
import tempfile
import threading
from functools import cache, partial
from pathlib import Path

from infra.sandbox import launching
from infra.sandbox.folders import Folders
from infra.sandbox.launching import Command
from infra.sandbox.limits import Limit
from infra.sandbox.probing import NoIsolation, working_bwrap
from infra.sandbox.running import run_confined
from infra.settings import Settings

SMALL = {
    "sandbox": True,
    "sandbox_memory_mb": 16,
    "sandbox_processes": 32,
    "sandbox_disk_mb": 2,
    "sandbox_files": 100,
    "sandbox_output_mb": 1,
}
HOLD = "dd if=/dev/zero bs={}M count=1 | sleep 60"
HOGS = {
    "for i in {1..500}; do sleep 60 & done; wait": Limit.PROCESSES,
    HOLD.format(24): Limit.MEMORY,
    f"for i in 1 2 3; do {HOLD.format(7)} & done; wait": Limit.MEMORY,
    "head -c 9M /dev/zero | tee /tmp/a >/dev/shm/a": Limit.MEMORY,
    "head -c 9M /dev/zero >big": Limit.DISK,
    "head -c 9M /dev/zero | split -b 100K": Limit.DISK,
    "touch {1..500}": Limit.FILES,
    "touch /tmp/{1..500}": Limit.FILES,
    "yes | head -c 9M": Limit.OUTPUT,
}


@cache
def problem():
    try:
        working_bwrap(Settings(sandbox=True))
    except NoIsolation as error:
        return str(error)
    return None


def run(data_dir, text, hidden=(), **settings):
    folders = Folders(data_dir)
    folders.open("ses_1")
    limits = Settings(**SMALL | settings)
    confine = partial(run_confined, shutil.which("bwrap"), limits, hidden, Command(text))
    return folders.change("ses_1", None, partial(confine, abandoned=threading.Event()))


def check_limits():
    with tempfile.TemporaryDirectory() as folder:
        confined = partial(run, Path(folder))
        assert confined("mkdir d; echo mine >d/f; chmod 0 d/f d .").kept
        for hog, limit in HOGS.items():
            # Sleepers weigh a little, and must not reach the other limit first.
            room = {"sandbox_memory_mb": 256} if limit == Limit.PROCESSES else {}
            ended = confined(hog, **room)
            assert ended.limit == limit, (hog, ended.limit, ended.output[-200:])
        assert confined("while :; do :; done", sandbox_seconds=0.05).limit == Limit.TIME
        assert confined("dd if=/dev/zero of=/dev/null bs=99M count=1").suspected == Limit.MEMORY
        assert confined("cat d/f; ls").output == b"mine\nattachments\nd\n"


if __name__ == "__main__":
    launching.NICENESS = 0
    os.setgroups([])
    os.setgid(65532)
    os.setuid(65532)
    ctypes.CDLL(None).prctl(4, 1)  # PR_SET_DUMPABLE, as a process is that began as this user
    check_limits()
