"""What one command may use, and measuring it from outside."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from infra.settings import Settings

MB = 2**20
WORK = "/work"
SCRATCH = ("/tmp", "/dev/shm")

_FIELD = re.compile(rb"^(Threads|RssAnon|RssShmem|VmPTE|VmSwap):\s+(\d+)", re.MULTILINE)


class Limit(Enum):
    TIME = auto()
    MEMORY = auto()
    PROCESSES = auto()
    DISK = auto()
    FILES = auto()
    OUTPUT = auto()

    def wording(self, settings: Settings) -> str:
        return {
            Limit.TIME: f"time limit of {settings.sandbox_seconds:g} seconds",
            Limit.MEMORY: f"memory limit of {settings.sandbox_memory_mb} MB, which counts /tmp",
            Limit.PROCESSES: f"limit of {settings.sandbox_processes} processes and threads",
            Limit.DISK: f"disk limit of {settings.sandbox_disk_mb} MB",
            Limit.FILES: f"limit of {settings.sandbox_files:,} files",
            Limit.OUTPUT: f"output limit of {settings.sandbox_output_mb} MB",
        }[self]


@dataclass(frozen=True, slots=True)
class Gauge:
    """Reads only mount points and the sandbox's own /proc, none of which a command can replace."""

    root: str  # the sandbox's, by way of its first process
    settings: Settings

    def overfull(self) -> Limit | None:
        """The limit that makes the working folder unfit to keep."""
        work = os.statvfs(self.root + WORK)
        if not work.f_bavail:
            return Limit.DISK
        return Limit.FILES if work.f_files - work.f_ffree > self.settings.sandbox_files else None

    def exceeded(self) -> Limit | None:
        if limit := self.overfull():
            return limit
        tasks, memory = self._processes()
        for folder in SCRATCH:
            used = os.statvfs(self.root + folder)
            memory += (used.f_blocks - used.f_bfree) * used.f_frsize
            if used.f_files - used.f_ffree > self.settings.sandbox_files:
                return Limit.FILES
        if tasks > self.settings.sandbox_processes:
            return Limit.PROCESSES
        return Limit.MEMORY if memory >= self.settings.sandbox_memory_mb * MB else None

    def _processes(self) -> tuple[int, int]:
        """Threads, and bytes. Memory that processes share is counted for each."""
        tasks = kilobytes = 0
        for process in Path(self.root, "proc").iterdir():
            if process.name.isdigit() and process.name != "1":
                with suppress(FileNotFoundError, ProcessLookupError):
                    fields = _status(process)
                    if b"RssAnon" not in fields:  # its first thread has ended, and others may live
                        fields = max(
                            map(_status, (process / "task").iterdir()), key=len, default={}
                        )
                    tasks += fields.pop(b"Threads", 1)
                    kilobytes += sum(fields.values())
        return tasks, kilobytes * 1024


def _status(task: Path) -> dict[bytes, int]:
    return {name: int(value) for name, value in _FIELD.findall((task / "status").read_bytes())}
