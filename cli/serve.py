"""`antiphon serve` and `antiphon worker`."""

import asyncio
import gc
import json
import os
import shlex
import signal
import sys
import threading
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path

import structlog
import uvloop

from app import App, answering_probes, open_app, open_worker
from cli.options import DEFAULT_DATA_DIR, DEFAULT_URL, program
from cli.output import drop_output_without_room
from cli.signals import STOP_SIGNALS, on_stop
from cli.stores import database_url
from cli.supervising import Announce, supervise
from infra.errors import StartupError, Superseded
from infra.logs import configure_logs, take_over_other_output
from infra.model_settings import ModelSettings
from infra.settings import Settings, load
from infra.siblings import ALONE, Siblings
from infra.tasks import Tasks
from server.listening import address_of, allow_many_connections, bind
from services.lease import Lease

log = structlog.get_logger()

EXIT_SECONDS = 9.5  # within the 10 that Docker gives before it kills
_USUAL_CONNECTIONS = 92  # Postgres allows 100 by default, and others need a few
_CONNECTIONS_BESIDE_THE_POOL = 3
_FIRST_REQUEST = 'mutation { sendMessageAndWait(input: {text: "Hi"}) { turn { text } } }'


def serve(host: str, port: int, data_dir: Path, *, turns: bool, processes: int = 1) -> None:
    drop_output_without_room()
    settings, model_settings = load(Settings), load(ModelSettings)
    if not turns:
        settings.max_turns = 0
    if not settings.max_turns and not settings.redis_url:
        raise StartupError(
            "A server that runs no turns needs workers beside it, so set ANTIPHON_REDIS_URL."
        )

    if processes > 1 and not settings.redis_url:
        raise StartupError("Several processes talk through Redis, so set ANTIPHON_REDIS_URL.")
    if "database_pool_size" not in settings.model_fields_set:
        share = _USUAL_CONNECTIONS // processes - _CONNECTIONS_BESIDE_THE_POOL
        settings.database_pool_size = max(2, min(settings.database_pool_size, share))

    def one_process(announce: Announce, siblings: Siblings) -> None:
        async def run(url: str) -> None:
            async with open_app(settings, model_settings, url, data_dir, listener, siblings) as app:
                _ready(app.web.stop)
                announce(_banner(app, address_of(listener), data_dir))
                async with _making_way(app.lease):
                    await app.web.listen(listener)

        _until_stopped(settings, data_dir, run)

    _set_up_logs(settings)
    with bind(host, port) as listener:
        if processes == 1:
            one_process(partial(print, flush=True), ALONE)
        else:
            with database_url(settings, data_dir):  # an embedded one outlasts any of them
                supervise(processes, one_process, listener)


def work(host: str, port: int | None, data_dir: Path) -> None:
    drop_output_without_room()
    settings, model_settings = load(Settings), load(ModelSettings)
    if not settings.redis_url:
        raise StartupError("A worker runs beside a server, so set ANTIPHON_REDIS_URL on both.")
    if not settings.max_turns:
        raise StartupError("A worker is there to run turns, so set ANTIPHON_MAX_TURNS above 0.")

    async def run(url: str) -> None:
        async with (
            open_worker(settings, model_settings, url, data_dir) as worker,
            answering_probes(worker, listener) if listener else nullcontext(),
        ):
            stopped = asyncio.Event()
            _ready(stopped.set)
            print(f"The worker is ready, for {settings.max_turns} turns at once.", flush=True)
            async with _making_way(worker.lease):
                await stopped.wait()

    _set_up_logs(settings)
    allow_many_connections()
    with nullcontext() if port is None else bind(host, port) as listener:
        _until_stopped(settings, data_dir, run)


def _set_up_logs(settings: Settings) -> None:
    configure_logs(settings)
    take_over_other_output()


def _until_stopped(
    settings: Settings, data_dir: Path, run: Callable[[str], Awaitable[None]]
) -> None:
    async def start(url: str) -> None:
        starting = asyncio.current_task()
        assert starting is not None
        _on_stop_in_loop(starting.cancel)
        await run(url)

    on_stop(sys.exit)
    with database_url(settings, data_dir) as url:
        with suppress(asyncio.CancelledError):
            uvloop.run(start(url))
        on_stop(sys.exit)  # the loop took its handlers with it, and Postgres has yet to stop


@asynccontextmanager
async def _making_way(lease: Lease) -> AsyncIterator[None]:
    """For a newer Antiphon: stops as on SIGTERM, and then says why."""

    async def stop() -> None:
        await lease.superseded.wait()
        signal.raise_signal(signal.SIGTERM)

    async with Tasks() as tasks:
        tasks.spawn(stop())
        yield
    if lease.superseded.is_set():
        raise Superseded("A newer Antiphon is taking the database over, so upgrade this one too.")


def _ready(stop: Callable[[], object]) -> None:
    _on_stop_in_loop(stop)
    gc.freeze()  # what start-up made stays, so the collector need not look at it again
    gc.set_threshold(20_000)
    gc.enable()


def _exit_now() -> None:
    """Even cancelling a query waits for Postgres, so a stalled one allows no orderly end."""
    log.warning("stopping took too long; any turns still here will be recovered as after a crash")
    os._exit(0)


def _on_stop_in_loop(stop: Callable[[], object]) -> None:
    def stop_in_time() -> None:
        deadline = threading.Timer(EXIT_SECONDS, _exit_now)
        deadline.daemon = True
        deadline.start()
        stop()

    for number in STOP_SIGNALS:
        asyncio.get_running_loop().add_signal_handler(number, stop_in_time)


def _banner(app: App, address: str, data_dir: Path) -> str:
    settings = app.ctx.settings
    base = settings.public_url or address
    chat = f"{program()} chat" + f" --url {shlex.quote(base)}" * (base != DEFAULT_URL)
    if app.first_key:
        bearer, key = app.first_key, f"{app.first_key}  (shown only this once)"
        chat = f"ANTIPHON_KEY={app.first_key} {chat}"
    elif settings.bootstrap_key:
        bearer, key = "$ANTIPHON_BOOTSTRAP_KEY", "the value of ANTIPHON_BOOTSTRAP_KEY"
    else:
        folder = f" --data-dir {shlex.quote(str(data_dir))}" * (data_dir != DEFAULT_DATA_DIR)
        bearer = "$ANTIPHON_KEY"
        key = f"shown at the first start; for another: {program()} keys create{folder}"
    database = "ANTIPHON_DATABASE_URL" if settings.database_url else f"embedded, in {data_dir}"
    url = f"{base}/graphql"
    # A browser sends no fragment to a server, so the key reaches no access log.
    console = f"{base}/#key={app.first_key}" if app.first_key else f"{base}/"
    return f"""
Antiphon is ready.

  Console           {console}
  API and GraphiQL  {url}
  Key               {key}
  Model             {app.ctx.catalog.default}
  Postgres          {database}
  Redis             {"ANTIPHON_REDIS_URL" if settings.redis_url else "none (one server only)"}

Try it:

  curl {shlex.quote(url)} -H "Authorization: Bearer {bearer}" \\
    -H 'Content-Type: application/json' \\
    -d {shlex.quote(json.dumps({"query": _FIRST_REQUEST}))}

Or chat:

  {chat}
"""
