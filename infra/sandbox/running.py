"""Sees one command through, from a thread of its own: starts it, measures it and ends it."""

import json
import os
import re
import select
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from infra.sandbox.launching import Command, Ends, in_memory, launch
from infra.sandbox.limits import MB, Gauge, Limit
from infra.settings import Settings

MEASURE_SECONDS = 0.02
PACKING_SECONDS = 60  # for each of unpacking the folder and packing it

# The kernel refuses one request for far too much, which no measurement then shows.
_COMPLAINTS = {
    Limit.MEMORY: re.compile(rb"MemoryError|memory exhausted|[Cc]annot allocate|[Oo]ut of memory"),
    Limit.DISK: re.compile(rb"No space left on device"),
}


class NotStarted(Exception):
    """The command did not run. The message is bubblewrap's, for the operator."""


class UnfitFolder(Exception):
    """The command did not run, since the archive is damaged or larger than the limits now allow."""


class Abandoned(Exception):
    """Nobody waits for the command any more."""


@dataclass(slots=True)
class Ended:
    output: bytearray = field(default_factory=bytearray)
    exit_code: int | None = None  # None if it was killed
    limit: Limit | None = None
    suspected: Limit | None = None  # by the last words of a command that failed
    kept: bool = False  # the new archive is whole
    shared: Sequence[bytes] = ()  # empty for what is not a file


def run_confined(
    bwrap: str,
    settings: Settings,
    hidden: Sequence[Path],
    command: Command,
    saved: IO[bytes] | None,
    archive: IO[bytes],
    abandoned: threading.Event,
) -> Ended:
    """Unpacks `saved`, and packs into `archive`. However it ends, no process is left."""
    with ExitStack() as stack:
        shared = [in_memory(stack) for _ in command.share]
        with ExitStack() as theirs:
            (info, their_info), (output, their_output) = _pipe(stack, theirs), _pipe(stack, theirs)
            old, descriptors = saved.fileno() if saved else None, [f.fileno() for f in shared]
            ends = Ends(their_info, their_output, old, archive.fileno(), descriptors)
            process = stack.enter_context(launch(bwrap, settings, hidden, command, ends))
            stack.callback(process.kill)
        ended = _Watch(process, output, settings, abandoned).see_through(info)
        for file in shared:
            file.seek(0)
        ended.shared = [file.read() for file in shared]
        return ended


def _pipe(readers: ExitStack, writers: ExitStack) -> tuple[int, int]:
    reading, writing = os.pipe()
    readers.callback(os.close, reading)
    writers.callback(os.close, writing)
    os.fchmod(writing, 0o622)  # or a command of another user could not open /dev/stderr
    return reading, writing


class _Watch:
    def __init__(
        self,
        process: subprocess.Popen[bytes],
        output: int,
        settings: Settings,
        abandoned: threading.Event,
    ) -> None:
        assert process.stdin is not None and process.stdout is not None
        self._process, self._settings, self._abandoned = process, settings, abandoned
        self._words, self._reports = process.stdin.fileno(), process.stdout.fileno()
        self._output = output
        self._unread = b""
        self._ended = Ended()
        self._poll = select.poll()
        for descriptor in (self._reports, output):
            self._poll.register(descriptor, select.POLLIN)

    def see_through(self, info: int) -> Ended:
        said: list[str] = []
        while (line := self._report(PACKING_SECONDS)) != "ready":
            if line == "unfit":
                raise UnfitFolder
            if line is None:
                raise NotStarted(" ".join(said) or "it did not answer")
            said.append(line)
        pid = json.loads(os.read(info, 4096))["child-pid"]
        supervisor = os.pidfd_open(pid)
        try:
            self._supervise(supervisor, Gauge(f"/proc/{pid}/root", self._settings))
        finally:
            _signal(supervisor, signal.SIGKILL)  # and with process 1, all the others
            self._process.wait()
            os.close(supervisor)
        while self._read_output():
            pass
        return self._ended

    def _supervise(self, supervisor: int, gauge: Gauge) -> None:
        ended, seconds = self._ended, self._settings.sandbox_seconds
        if gauge.overfull():
            raise UnfitFolder
        deadline = time.monotonic() + seconds

        def measure() -> None:
            late = Limit.TIME if time.monotonic() > deadline else None
            if limit := ended.limit or gauge.exceeded() or late:
                ended.limit = limit
                _signal(supervisor, signal.SIGUSR1)

        os.write(self._words, b"\n")
        # These say that the supervisor has died, as when the machine is out of memory.
        with suppress(FileNotFoundError, ProcessLookupError, BrokenPipeError):
            if (status := self._report(seconds + PACKING_SECONDS, measure)) is None:
                return
            ended.exit_code = None if ended.limit else int(status)
            overfull = gauge.overfull()
            ended.limit = overfull or ended.limit or gauge.exceeded()
            ended.suspected = self._complaint()
            if not overfull:
                os.write(self._words, b"\n")
                # What it left running may have filled the folder since.
                ended.kept = self._report(PACKING_SECONDS) == "packed" and not gauge.overfull()

    def _complaint(self) -> Limit | None:
        last = self._ended.output[-300:] if self._ended.exit_code else b""
        return next((limit for limit, words in _COMPLAINTS.items() if words.search(last)), None)

    def _report(self, seconds: float, measure: Callable[[], None] = lambda: None) -> str | None:
        """The supervisor's next line, or None if it gives none. Output is gathered meanwhile."""
        deadline, due = time.monotonic() + seconds, time.monotonic() + MEASURE_SECONDS
        while b"\n" not in self._unread:
            if self._abandoned.is_set():
                raise Abandoned
            if time.monotonic() > deadline:
                return None
            if time.monotonic() >= due:
                measure()
                due = time.monotonic() + MEASURE_SECONDS
            ready = dict(self._poll.poll(MEASURE_SECONDS * 1000))
            if self._output in ready and not self._read_output():
                self._poll.unregister(self._output)
            if self._reports in ready:
                if not (piece := os.read(self._reports, 4096)):
                    return None
                self._unread += piece
        line, _, self._unread = self._unread.partition(b"\n")
        return line.decode(errors="replace")

    def _read_output(self) -> bool:
        """Returns whether there may be more to keep."""
        ended = self._ended
        if len(ended.output) > self._settings.sandbox_output_mb * MB:
            ended.limit = ended.limit or Limit.OUTPUT
            return False
        ended.output += (piece := os.read(self._output, 2**16))
        return bool(piece)


def _signal(process: int, number: int) -> None:
    with suppress(ProcessLookupError):
        signal.pidfd_send_signal(process, number)
