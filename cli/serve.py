"""`antiphon serve`."""

import asyncio
import gc
import json
import shlex
import signal
from pathlib import Path

import uvloop

from app import App, open_app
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
        async with open_app(settings, model_settings, url, data_dir, listener) as app:
            for number in (signal.SIGINT, signal.SIGTERM):
                asyncio.get_running_loop().add_signal_handler(number, app.web.stop)
            print(_banner(app, address_of(listener), data_dir), flush=True)
            gc.freeze()  # what start-up made stays, so the collector need not look at it again
            gc.set_threshold(20_000)
            await app.web.listen(listener)

    with bind(host, port) as listener, database_url(settings, data_dir) as url:
        uvloop.run(run(url))


def _banner(app: App, address: str, data_dir: Path) -> str:
    settings = app.ctx.settings
    url = f"{(settings.public_url or address).rstrip('/')}/graphql"
    if app.first_key:
        bearer, key = app.first_key, f"{app.first_key}  (shown only this once)"
    elif settings.bootstrap_key:
        bearer, key = "$ANTIPHON_BOOTSTRAP_KEY", "the value of ANTIPHON_BOOTSTRAP_KEY"
    else:
        bearer, key = (
            "$ANTIPHON_KEY",
            "shown at the first start; `antiphon keys create` makes another",
        )
    database = "ANTIPHON_DATABASE_URL" if settings.database_url else f"embedded, in {data_dir}"
    return f"""
Antiphon is ready.

  API and GraphiQL  {url}
  Key               {key}
  Model             {app.ctx.catalog.default}
  Postgres          {database}
  Redis             {"ANTIPHON_REDIS_URL" if settings.redis_url else "none (one server only)"}

Try it:

  curl {url} -H "Authorization: Bearer {bearer}" -H 'Content-Type: application/json' \\
    -d {shlex.quote(json.dumps({"query": _FIRST_REQUEST}))}
"""
