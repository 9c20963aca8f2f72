"""Measures a server process from outside, on Linux: its CPU, its memory and its stalls."""

import http.client
import multiprocessing
import re
import resource
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

MEMORY_CAP_MB = 1024  # by the kernel, on all that the process can write to
_PROCESSES = multiprocessing.get_context("forkserver")


@dataclass
class Figures:
    seconds: float  # by the clock
    cpu_seconds: float  # of the server, its subprocesses and Postgres
    grown_mb: float  # the server's resident peak, over what it held before
    stall_seconds: float  # the server's CPU time while another request waited, at most the wait


def _cpu_seconds(process):
    """With that of its children, whether they have ended or not."""
    total = 0
    for each in (process, *process.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            total += sum(each.cpu_times()[:4])
    return total


def _probe(port, pid, longest):
    """In a process of its own. Counting CPU time leaves out what a busy machine adds."""
    connection, server = http.client.HTTPConnection("127.0.0.1", port), psutil.Process(pid)
    with suppress(OSError, http.client.HTTPException, psutil.NoSuchProcess):
        while True:
            began, used = time.monotonic(), sum(server.cpu_times()[:2])
            connection.request("GET", "/health")
            connection.getresponse().read()
            stall = min(time.monotonic() - began, sum(server.cpu_times()[:2]) - used)
            longest.value = max(longest.value, stall)
            time.sleep(0.05)


class Meter:
    def __init__(self, server, postgres):
        resource.prlimit(server.pid, resource.RLIMIT_DATA, (MEMORY_CAP_MB * 2**20,) * 2)
        self._folder = Path(f"/proc/{server.pid}")
        self._parts = [psutil.Process(server.pid), postgres]
        self._longest = _PROCESSES.RawValue("d", 0)
        self._prober = _PROCESSES.Process(
            target=_probe, args=(server.port, server.pid, self._longest), daemon=True
        )
        self._prober.start()
        self.begin()

    def close(self):
        self._prober.kill()
        self._prober.join()

    def begin(self):
        (self._folder / "clear_refs").write_text("5")  # the peak starts again from what is held
        self._longest.value = 0
        self._before = time.monotonic(), sum(map(_cpu_seconds, self._parts)), self.held_mb()

    def read(self):
        assert self._prober.is_alive(), "The server stopped answering."
        began, used, held = self._before
        return Figures(
            time.monotonic() - began,
            sum(map(_cpu_seconds, self._parts)) - used,
            self.held_mb("VmHWM") - held,
            self._longest.value,
        )

    def held_mb(self, name="VmRSS"):
        return int(re.search(rf"{name}:\s*(\d+)", (self._folder / "status").read_text())[1]) / 1024
