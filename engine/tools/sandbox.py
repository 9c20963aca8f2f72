"""Runs shell commands in each session's working folder, a few at a time."""

import asyncio
import threading
from collections.abc import AsyncIterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any
from weakref import WeakValueDictionary

import structlog

from engine.tools.base import Invocation, Outcome, Plain, Toolkit
from infra import jobs
from infra.database import Queries
from infra.sandbox.folders import Folders
from infra.sandbox.launching import Command
from infra.sandbox.limits import MB
from infra.sandbox.output import shortened
from infra.sandbox.probing import NoIsolation, working_bwrap
from infra.sandbox.running import Ended, NotStarted, UnfitFolder, run_confined
from infra.sandbox.view import servers_own
from models.files import File
from models.sessions import Session
from models.tools import ToolCallState
from services.context import Context
from services.errors import Code, Refusal
from services.files.links import newest_files
from services.files.produced import as_result, store_produced
from services.files.reading import content_of
from services.secrets.masking import spellings
from services.secrets.occurrences import occurrences
from services.tools.descriptors import Grantable, Group
from services.tools.sandbox import attachments_of, purged_among, sandbox_group

log = structlog.get_logger()

SWEEP_SECONDS = 30
WAIT_SECONDS = 300
SHORTEST_SECRET = 8  # a shorter value turns up in files by chance

_BUSY = "The sandbox is busy with other commands, so this one did not run. Try again later."
_BROKEN = "The sandbox could not be started, so the command did not run."
_UNFIT = "The working folder could not be restored, and is now empty. The command did not run."


class SandboxTools(Toolkit):
    name = Group.SANDBOX

    def __init__(self, ctx: Context, data_dir: Path, kits: Sequence[Toolkit]) -> None:
        """Each of `kits` adds its `environment` to a command's, and a later one wins."""
        super().__init__(ctx)
        self._kits = kits
        self._folders = Folders(data_dir)
        self._hidden = servers_own(ctx.settings, data_dir)
        self._places = asyncio.Semaphore(ctx.settings.sandbox_commands)
        self._threads = ThreadPoolExecutor(ctx.settings.sandbox_commands, "sandbox")
        self._in_use: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._probe: asyncio.Task[Grantable] | None = None
        self._bwrap = ""

    async def start(self) -> Sequence[jobs.Handler]:
        self.ctx.tasks.every(SWEEP_SECONDS, self.sweep)
        return ()

    async def close(self) -> None:
        self._threads.shutdown(wait=False)

    async def grantables(
        self, db: Queries, workspace_id: str, owner_id: str | None
    ) -> Sequence[Grantable]:
        return () if owner_id else [await self._group()]

    async def run(self, invocation: Invocation) -> Outcome:
        # The scene's session, since that one decides which secrets a command gets.
        session, given = invocation.scene.session, invocation.call.arguments
        async with self._place(session.id):
            attachments, left_out = await self._attachments(session)
            variables: dict[str, str] = {}
            for kit in self._kits:
                variables |= await kit.environment(invocation)
            command = Command(given["command"], variables, attachments, given.get("share", ()))
            ended = await self._confined(session, command)
            result = await self._result(session, command, ended)
        if left_out:
            result["attachmentsLeftOut"] = left_out
        failed = ended.limit or ended.exit_code is None
        state = ToolCallState.FAILED if failed else ToolCallState.SUCCEEDED
        return Outcome(result, state, secrets=[*_secret(variables).values()])

    async def sweep(self) -> None:
        if present := await asyncio.to_thread(self._folders.sessions):
            await asyncio.to_thread(self._folders.remove, await purged_among(self.ctx.db, present))
            settings = self.ctx.settings
            bounds = settings.sandbox_idle_days * 86_400, settings.sandbox_storage_mb * MB
            await asyncio.to_thread(self._folders.trim, *bounds, self._in_use)

    async def _group(self) -> Grantable:
        self._probe = self._probe or self.ctx.tasks.start(self._probed())
        return await asyncio.shield(self._probe)

    async def _probed(self) -> Grantable:
        try:
            self._bwrap = await asyncio.to_thread(working_bwrap, self.ctx.settings)
        except NoIsolation as problem:
            return sandbox_group(self.ctx.settings, str(problem))
        except Exception:  # every step of this process waits for the answer
            log.exception("the sandbox's trial failed unexpectedly")
            return sandbox_group(self.ctx.settings, "A trial command failed unexpectedly.")
        return sandbox_group(self.ctx.settings, None)

    @asynccontextmanager
    async def _place(self, session_id: str) -> AsyncIterator[None]:
        """A session's commands take turns, since each starts from what the last one left."""
        async with AsyncExitStack() as stack:
            try:
                async with asyncio.timeout(WAIT_SECONDS):
                    for each in (self._in_use.setdefault(session_id, asyncio.Lock()), self._places):
                        await stack.enter_async_context(each)
            except TimeoutError:
                raise Refusal(Code.UNAVAILABLE, _BUSY) from None
            yield

    async def _attachments(self, session: Session) -> tuple[dict[str, Path], list[str]]:
        folder = await asyncio.to_thread(self._folders.open, session.id)
        room = self.ctx.settings.sandbox_disk_mb * MB
        named, left_out = attachments_of(await newest_files(self.ctx.db, session), room)
        paths = {}
        for name, file in named.items():
            try:
                paths[name] = await self._copy(file, folder / file.id)
            except Refusal:
                left_out.append(name)
        return paths, left_out

    async def _copy(self, file: File, path: Path) -> Path:
        if not await asyncio.to_thread(path.exists):
            draft = path.with_suffix(".new")
            with await asyncio.to_thread(draft.open, "wb") as copy:
                async for piece in content_of(self.ctx, file, 0, file.size):
                    await asyncio.to_thread(copy.write, piece)
            await asyncio.to_thread(draft.replace, path)
        return path

    async def _confined(self, session: Session, command: Command) -> Ended:
        abandoned, loop = threading.Event(), asyncio.get_running_loop()
        confine = partial(run_confined, self._bwrap, self.ctx.settings, self._hidden, command)
        run = partial(confine, abandoned=abandoned)
        change = partial(
            self._folders.change,
            session.id,
            session.definition_id,
            run,
            alone=not session.has_others_words,
            has_secrets=bool(command.variables),
        )
        try:
            return await loop.run_in_executor(self._threads, change)
        except UnfitFolder:
            raise Refusal(Code.UNAVAILABLE, _UNFIT) from None
        except NotStarted as error:
            log.warning("a sandbox did not start", reason=str(error))
            raise Refusal(Code.UNAVAILABLE, _BROKEN) from None
        finally:
            abandoned.set()

    async def _result(self, session: Session, command: Command, ended: Ended) -> dict[str, Any]:
        output = await asyncio.to_thread(_output, command, ended)
        result: dict[str, Any] = {"exitCode": ended.exit_code, "output": output}
        notes, settings = [], self.ctx.settings
        if ended.limit:
            notes.append(f"The command was stopped at the {ended.limit.wording(settings)}.")
        elif ended.suspected:
            notes.append(f"It seems to have met the {ended.suspected.wording(settings)}.")
        if not ended.kept:
            notes.append("Its changes to the working folder were not kept.")
        for path, content in zip(command.share, ended.shared, strict=True):
            try:
                await asyncio.to_thread(_check_shared, path, content, command.variables, ended)
                file = await store_produced(self.ctx, session, PurePosixPath(path).name, content)
                result.setdefault("files", []).append(as_result(file))
            except Refusal as refusal:
                notes.append(f"Not shared: {refusal.message}")
        return result | ({"note": " ".join(notes)} if notes else {})


def _secret(variables: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in variables.items() if not isinstance(value, Plain)}


def _output(command: Command, ended: Ended) -> str:
    interrupted = bool(ended.limit) or not ended.kept
    secrets = spellings(_secret(command.variables).values())
    return shortened(bytes(ended.output), secrets, interrupted=interrupted)


def _check_shared(path: str, content: bytes, variables: Mapping[str, str], ended: Ended) -> None:
    if ended.limit:
        raise Refusal(Code.INVALID_STATE, f"{path} may be incomplete.")
    if not content:
        raise Refusal(Code.NOT_FOUND, f"{path} is missing, empty or not a file.")
    names = {
        spelling.encode(): name
        for name, value in _secret(variables).items()
        for spelling in spellings([value])
        if len(spelling) >= SHORTEST_SECRET
    }
    for start, _ in occurrences(content, names):  # a span may be a value and its repeats
        found = max((each for each in names if content.startswith(each, start)), key=len)
        raise Refusal(Code.FORBIDDEN, f"{path} holds the value of {names[found]}.")
