"""Runs the manual's scripts in a real shell."""

import asyncio
import json
import os
import shlex
import signal
import sys
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from tests.support.commands import ended, running
from tests.test_docs import ROOT

VENV = Path(sys.executable).parent
_RECORD = """import json, os, sys
print(json.dumps([sys.argv[2:], dict(os.environ)]), file=open(sys.argv[1], "a"), flush=True)"""


def path_with(*folders):
    return os.pathsep.join([*map(str, folders), os.environ["PATH"]])


@asynccontextmanager
async def started(script, cwd=None, **env):
    """Ends whatever the script has started."""
    async with running("sh", "-ec", script, env=env, cwd=cwd, start_new_session=True) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


async def run_script(script, cwd=None, **env):
    async with asyncio.timeout(60), started(script, cwd, **env) as process:
        done = await ended(process)
    assert done.status == 0, done.out + done.err
    return done.out


@dataclass
class Command:
    words: list[str]
    env: dict[str, str]


class Checkout:
    """A folder with the Makefile, as after an install. Its programs only note how they are run."""

    def __init__(self, folder):
        self.folder, self.programs, self._log = folder, folder / ".venv/bin", folder / "commands"
        self.programs.mkdir(parents=True)
        self.stand_in_for("antiphon", "pip")
        for name in ("Makefile", "pyproject.toml", "constraints.txt", "launcher.py"):
            (folder / name).write_bytes((ROOT / name).read_bytes())
        (folder / ".venv/.runtime").write_text("installed")

    def stand_in_for(self, *names):
        for name in names:
            record = shlex.join([sys.executable, "-ISc", _RECORD, str(self._log), name])
            (self.programs / name).write_text(f'#!/bin/sh\nexec {record} "$@"\n')
            (self.programs / name).chmod(0o755)

    async def commands_of(self, script, **env):
        """What the shell asked of the stand-ins, in order, each with the variables that it got."""
        self._log.write_text("")
        await run_script(script, self.folder, **{"PATH": path_with(self.programs)} | env)
        noted = map(json.loads, self._log.read_text().splitlines())
        return [Command(words, given | {"PATH": os.environ["PATH"]}) for words, given in noted]
