"""Runs one limited subprocess for each file, a few at a time."""

import asyncio
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PurePath

from infra.extraction.answers import receive
from infra.extraction.formats import BY_EXTENSION, Reading, Unreadable


class _Job:
    """Runs in a thread, because the event loop's own way to start a process stalls it."""

    def __init__(self, command: list[str], path: Path) -> None:
        self._command = command
        self._path = path
        self._process: subprocess.Popen[bytes] | None = None
        self._stopped = threading.Event()

    def run(self) -> Reading:
        # Our own search path finds the flat folders, wherever they are installed.
        environment = {"PYTHONPATH": os.pathsep.join(sys.path)}
        if libraries := os.environ.get("LD_LIBRARY_PATH"):
            environment["LD_LIBRARY_PATH"] = libraries
        with (
            self._path.open("rb") as file,
            subprocess.Popen(
                self._command,
                stdin=file,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,  # a parser's complaints quote the file
                env=environment,
                process_group=0,  # Ctrl-C lets the server finish its uploads
            ) as process,
        ):
            self._process = process
            if self._stopped.is_set():
                process.kill()
            assert process.stdout
            try:
                return receive(process.stdout)
            except Unreadable:
                process.kill()
                if -process.wait() in (signal.SIGALRM, signal.SIGXCPU):
                    raise Unreadable("takes too long to read; attach a smaller part") from None
                if self._stopped.is_set():
                    raise Unreadable("was not read, as the server is stopping; try again") from None
                raise
            finally:
                process.kill()

    def stop(self) -> None:
        self._stopped.set()
        if self._process:
            self._process.kill()


class Extractor:
    def __init__(self, at_once: int = 2, seconds: float = 60, memory_bytes: int = 2**30) -> None:
        self._threads = ThreadPoolExecutor(at_once, "extraction")
        self._limits = [str(seconds), str(memory_bytes)]
        self._jobs: set[_Job] = set()

    async def read(self, path: Path, name: str) -> Reading:
        """In a limited subprocess. A recording is only recognised. Raises Unreadable."""
        extension = PurePath(name.strip()).suffix.lower()
        return await self._run(path, extension if extension in BY_EXTENSION else "")

    async def read_page(self, path: Path) -> Reading:
        """The same for a web server's answer, laid out as `pages` says."""
        return await self._run(path, "page")

    async def _run(self, path: Path, hint: str) -> Reading:
        python = [sys.executable, "-S", "-P", "-m", "infra.extraction.child"]
        job = _Job([*python, hint, *self._limits], path)
        self._jobs.add(job)
        try:
            return await asyncio.get_running_loop().run_in_executor(self._threads, job.run)
        finally:
            self._jobs.discard(job)
            job.stop()

    async def close(self) -> None:
        for job in self._jobs:
            job.stop()
        await asyncio.to_thread(self._threads.shutdown)
