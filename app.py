"""The composition root: builds the schema and the server, and owns start-up and shutdown."""

import socket
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

import strawberry
from pydantic import TypeAdapter
from strawberry.schema.config import StrawberryConfig

from engine.providers.client import Providers
from engine.runner import TurnRunner
from engine.steps import Steps
from engine.turn_loop import TurnLoop
from infra.bus import Bus
from infra.database import open_database
from infra.encryption import key_wrapper
from infra.model_settings import ModelSettings
from infra.settings import Settings
from infra.tasks import Tasks
from models.base import new_id
from models.migrations import migrate
from models.signals import Signal
from resolvers.roots import Mutation, Query
from schema.events import EVENT_TYPES
from schema.scalars import SCALARS
from server.listening import WebServer, is_loopback
from server.origins import Origins
from server.routes import build_routes
from services import housekeeping, keys
from services.context import Context
from services.drafts import Drafts
from services.keyring import open_keyring
from services.lease import Lease
from services.model_catalog import ModelCatalog
from services.turns.setup import Setups
from subscriptions.hub import Hub
from subscriptions.sessions import Subscription


@dataclass(frozen=True)
class App:
    ctx: Context
    web: WebServer
    first_key: str | None  # made by this start, and never shown again


def build_schema() -> strawberry.Schema:
    config = StrawberryConfig(scalar_map=SCALARS)
    return strawberry.Schema(Query, Mutation, Subscription, types=EVENT_TYPES, config=config)


@asynccontextmanager
async def open_app(
    settings: Settings,
    model_settings: ModelSettings,
    database_url: str,
    data_dir: Path,
    listener: socket.socket,
) -> AsyncIterator[App]:
    catalog = ModelCatalog(model_settings)
    async with AsyncExitStack() as stack:
        db = await stack.enter_async_context(
            open_database(database_url, settings.database_pool_size)
        )
        await migrate(db)
        bus = Bus(new_id("wrk"))
        lease = Lease(db, bus.process_id, alone=settings.redis_url is None)
        await stack.enter_async_context(lease)
        keyring = await open_keyring(db, key_wrapper(settings, data_dir))
        if settings.redis_url:
            url, namespace = settings.redis_url.get_secret_value(), keyring.installation_id
            await stack.enter_async_context(
                bus.connected(url, f"antiphon:{namespace}", TypeAdapter(list[Signal]))
            )
        providers = Providers(model_settings)
        stack.push_async_callback(providers.close)
        tasks = await stack.enter_async_context(Tasks())

        drafts = Drafts(bus, db)
        hub = Hub(db, bus, tasks, drafts)
        ctx = Context(settings, db, bus, tasks, keyring, catalog, hub)
        loop = TurnLoop(Setups(db), Steps(providers, model_settings.model_retry_seconds))
        TurnRunner(ctx, lease, drafts, loop).start()
        housekeeping.start(ctx)

        origins = Origins(settings, on_loopback=is_loopback(listener))
        web = WebServer(build_routes(ctx, build_schema()._schema, lease, origins), hub.close)
        configured = settings.bootstrap_key.get_secret_value() if settings.bootstrap_key else None
        yield App(ctx, web, await keys.bootstrap(db, configured))
