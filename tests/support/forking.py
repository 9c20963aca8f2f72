"""Server processes that skip their imports, which are most of the cost of starting one."""

import asyncio
import multiprocessing
import os
import sys

from tests.support.servers import Process

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["cli.main", "cli.serve", "infra.redis_backend", "jwt", __name__])


def _run(command, cwd, env, log, output):
    from cli.main import main

    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    os.dup2(output.fileno(), 1)
    os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND | os.O_CREAT), 2)
    output.close()
    sys.argv = command
    main()


class _Forked:
    """As much of asyncio's subprocess as `Process` uses."""

    def __init__(self, child, stdout):
        self._child, self.pid, self.stdout = child, child.pid, stdout

    @property
    def returncode(self):
        return self._child.exitcode

    def send_signal(self, number):
        if self.returncode is not None:
            raise ProcessLookupError
        os.kill(self.pid, number)

    async def communicate(self):
        await self.stdout.read()
        await asyncio.to_thread(self._child.join)


class ForkedProcess(Process):
    async def launch(self, command, cwd, env):
        ours, theirs = _CONTEXT.Pipe(duplex=False)
        child = _CONTEXT.Process(target=_run, args=(command, cwd, env, self.log, theirs))
        with theirs:
            await asyncio.to_thread(child.start)
        stdout = asyncio.StreamReader()
        await asyncio.get_running_loop().connect_read_pipe(
            lambda: asyncio.StreamReaderProtocol(stdout), ours
        )
        return _Forked(child, stdout)
