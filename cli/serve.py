"""`antiphon serve`."""

import asyncio
import gc
import json
import shlex
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import uvloop

from app import App, open_app
from cli.options import DEFAULT_DATA_DIR, DEFAULT_URL, program
from cli.signals import STOP_SIGNALS, on_stop
from cli.stores import database_url
from infra.logs import configure_logs
from infra.model_settings import ModelSettings
from infra.settings import Settings, load
from server.listening import address_of, bind

_FIRST_REQUEST = 'mutation { sendMessageAndWait(input: {text: "Hi"}) { turn { text } } }'


def serve(host: str, port: int, data_dir: Path) -> None:
    configure_logs()
    settings, model_settings = load(Settings), load(ModelSettings)

    async def run(url: str) -> None:
        starting = asyncio.current_task()
        assert starting is not None
        _on_stop_in_loop(starting.cancel)
        async with open_app(settings, model_settings, url, data_dir, listener) as app:
            _on_stop_in_loop(app.web.stop)
            print(_banner(app, address_of(listener), data_dir), flush=True)
            gc.freeze()  # what start-up made stays, so the collector need not look at it again
            gc.set_threshold(20_000)
            await app.web.listen(listener)

    on_stop(sys.exit)
    with bind(host, port) as listener, database_url(settings, data_dir) as url:
        with suppress(asyncio.CancelledError):
            uvloop.run(run(url))
        on_stop(sys.exit)  # the loop took its handlers with it, and Postgres has yet to stop


def _on_stop_in_loop(action: Callable[[], object]) -> None:
    for number in STOP_SIGNALS:
        asyncio.get_running_loop().add_signal_handler(number, action)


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
    return f"""
Antiphon is ready.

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
