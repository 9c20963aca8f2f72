"""Ways to run the `antiphon` command, and a relay whose connections can be cut."""

import asyncio
import ctypes
import os
import pty
import re
import socket
import struct
import sys
import termios
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass

import psutil

from tests.support.client import PATIENCE_SECONDS, eventually
from tests.support.servers import ANTIPHON, bare_environment

PIPE = asyncio.subprocess.PIPE


@dataclass
class Ended:
    status: int
    out: str
    err: str

    def refusal(self):
        """The one line with which the command refused."""
        assert (self.status, self.out) == (1, ""), self
        assert re.fullmatch(r"antiphon: .+\n", self.err), self.err
        return self.err


@asynccontextmanager
async def running(*command, env, **options):
    streams = {"stdin": PIPE, "stdout": PIPE, "stderr": PIPE} | options
    process = await asyncio.create_subprocess_exec(
        *map(str, command), env=bare_environment(**env), **streams
    )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.communicate()


async def ended(process, stdin=b""):
    out, err = await process.communicate(stdin)
    return Ended(process.returncode, out.decode(), err.decode())


async def run(*arguments, stdin=b"", cwd=None, **env):
    async with running(ANTIPHON, *arguments, env=env, cwd=cwd) as process:
        return await ended(process, stdin)


@contextmanager
def closed_port():
    """A port of our own that refuses connections."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


class Terminal:
    """A command on a terminal of its own, where Ctrl-C is a key."""

    def __init__(self, process, keyboard, output):
        self.process = process
        self.raw = b""
        self._keyboard = keyboard
        self._output = output

    def type(self, keys):
        os.write(self._keyboard, keys.encode())

    @property
    def text(self):
        """What stays on the screen. Drafts are erased a line at a time, moving up."""
        lines = [""]
        for piece in re.split(r"(\x1b\[[0-9;?]*[a-zA-Z]|\r|\n)", self.raw.decode(errors="ignore")):
            if piece == "\n":
                lines.append("")
            elif piece == "\x1b[2K":
                lines[-1] = ""
            elif piece == "\x1b[1A":
                lines.pop()
            elif not piece.startswith(("\x1b[", "\r")):
                lines[-1] += piece
        return "\n".join(lines)

    async def until(self, pattern):
        try:
            async with asyncio.timeout(PATIENCE_SECONDS):
                while not (found := re.search(pattern, self.text, re.DOTALL)):
                    self.raw += await self._output.get()
        except TimeoutError:
            raise AssertionError(f"{pattern!r} never showed in:\n{self.text}") from None
        await eventually(self._is_waiting)
        return found

    async def _is_waiting(self):
        """Python misses a Ctrl-C that comes between writing a prompt and waiting for a key."""
        try:
            return psutil.Process(self.process.pid).status() != psutil.STATUS_RUNNING
        except psutil.NoSuchProcess:
            return True

    async def prompt_after(self, text):
        await self.until(re.escape(text) + r".*\n> \Z")


_TAKE_TERMINAL = """import os, signal, sys
signal.signal(signal.SIGINT, signal.SIG_DFL)  # tests that run in the background inherit it ignored
os.login_tty(os.dup(0))
os.execv(sys.argv[1], sys.argv[1:])"""


def on_terminal(*arguments, **env):
    return _on_terminal((ANTIPHON, *arguments), None, env)


def shell_on_terminal(script, cwd, **env):
    return _on_terminal(("/bin/sh", "-ec", script), cwd, env)


@asynccontextmanager
async def _on_terminal(program, cwd, env):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 100))
    output, loop = asyncio.Queue(), asyncio.get_running_loop()
    loop.add_reader(ours, lambda: output.put_nowait(os.read(ours, 2**16)))
    command = (sys.executable, "-c", _TAKE_TERMINAL, *program)
    try:
        async with running(*command, env=env | {"TERM": "xterm"}, stdin=theirs, cwd=cwd) as process:
            yield Terminal(process, ours, output)
    finally:
        loop.remove_reader(ours)
        os.close(ours)
        os.close(theirs)


class Relay:
    """Listens on a port, and passes each connection on to what `connect` opens."""

    def __init__(self, connect):
        self._connect = connect
        self._writers = []
        self._tasks = []

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._relay, "127.0.0.1", 0)
        self.port = self._server.sockets[0].getsockname()[1]
        return self

    async def __aexit__(self, *_):
        self._server.close()
        self.cut()
        await asyncio.gather(*self._tasks)

    def cut(self):
        while self._writers:
            self._writers.pop().close()

    def vanish(self):
        """Its present connections drop every packet, as if its machine were gone. Linux only."""
        keep_nothing = ctypes.create_string_buffer(struct.pack("HBBI", 6, 0, 0, 0))  # BPF's `ret 0`
        program, attach_filter = struct.pack("HP", 1, ctypes.addressof(keep_nothing)), 26
        for writer in self._writers:
            writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, attach_filter, program)

    async def _relay(self, reader, writer):
        self._tasks.append(asyncio.current_task())
        far_reader, far_writer = await self._connect()
        self._writers += [writer, far_writer]
        await asyncio.gather(_copy(reader, far_writer), _copy(far_reader, writer))


async def _copy(reader, writer):
    with suppress(ConnectionError):
        while data := await reader.read(2**16):
            writer.write(data)
    writer.close()
