"""Antiphon servers for tests: in this process, or as real processes that can be killed."""

import asyncio
import os
import signal
import sys
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from app import App, open_app
from infra.settings import Settings
from server.listening import address_of, bind
from services import keys, people
from tests.support.client import Client
from tests.support.stores import free_port

OWNER_KEY = "the-first-owners-key"
SECRET_KEY = "a-secret-for-the-tests"
ANTIPHON = str(Path(sys.executable).with_name("antiphon"))


@dataclass
class Server:
    app: App
    owner: Client

    @property
    def db(self):
        return self.app.ctx.db

    async def sql(self, query, *arguments):
        return [tuple(row) for row in await self.db.runner.fetch(query, *arguments)]

    async def member(self, name, role):
        """A client with a new member's personal key."""
        workspace_id = (await keys.first_owner(self.db)).workspace_id
        member = await people.add_member(self.db, workspace_id, name, role)
        _, secret = await keys.issue_key(self.db, workspace_id, member.id, name)
        return self.owner.using(key=secret)


@asynccontextmanager
async def serving(http, database_url, model_settings, **settings):
    usual = {"bootstrap_key": OWNER_KEY, "secret_key": SECRET_KEY, "outbound_allow": ["127.0.0.1"]}
    settings = Settings(**usual | {"sandbox": False} | settings)  # not every machine has one
    with bind("127.0.0.1", 0) as listener, TemporaryDirectory() as folder:
        async with open_app(settings, model_settings, database_url, Path(folder), listener) as app:
            owner = Client(http, address_of(listener), OWNER_KEY)
            listening = asyncio.create_task(app.web.listen(listener))
            try:
                yield Server(app, owner)
            finally:
                app.web.stop()
                await listening


def bare_environment(**variables):
    """No key or setting of the developer's own reaches a test's server."""
    return {"PATH": os.environ["PATH"], **variables}


def process_environment(database_url, model):
    return model.env() | {
        "ANTIPHON_DATABASE_URL": database_url,
        "ANTIPHON_BOOTSTRAP_KEY": OWNER_KEY,
        "ANTIPHON_SECRET_KEY": SECRET_KEY,
        "ANTIPHON_OUTBOUND_ALLOW": "127.0.0.1",
        "ANTIPHON_SANDBOX": "false",
    }


class Process:
    """`antiphon serve` or `antiphon worker`, from when it says that it is ready."""

    def __init__(self, http, folder, environment, arguments=()):
        self.port, self.environment = free_port(), environment
        self.owner = Client(http, f"http://127.0.0.1:{self.port}", OWNER_KEY)
        self.log = folder / f"{self.port}.log"
        self._command = [ANTIPHON, "serve", "--port", str(self.port), *arguments]
        if "worker" in arguments:
            self._command = [ANTIPHON, *arguments]
        self._folder = folder
        self._process = None

    async def launch(self, command, cwd, env):
        with self.log.open("a") as log:
            return await asyncio.create_subprocess_exec(
                *command, stdout=asyncio.subprocess.PIPE, stderr=log, cwd=cwd, env=env
            )

    async def start(self):
        env = bare_environment(**self.environment)
        self._process = await self.launch(self._command, self._folder, env)
        try:
            await self._process.stdout.readuntil(b"is ready")
        except asyncio.IncompleteReadError:
            raise AssertionError(self.log.read_text()) from None
        return self

    @property
    def pid(self):
        return self._process.pid

    def send_signal(self, number):
        self._process.send_signal(number)

    async def health(self):
        async with self.owner.http.get(f"{self.owner.url}/health") as response:
            return response.status

    async def end(self, number=signal.SIGKILL):
        with suppress(ProcessLookupError):
            self.send_signal(number)
        return await self.ended()

    async def ended(self):
        await self._process.communicate()
        return self._process.returncode
