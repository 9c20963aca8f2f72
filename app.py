"""The composition root: builds the schema and the server, and owns start-up and shutdown."""

import socket
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import strawberry
from pydantic import TypeAdapter
from strawberry.schema.config import StrawberryConfig

from engine.asides import AsideModel
from engine.attachments import Attachments
from engine.compaction import compact
from engine.inputs import PastRequests
from engine.providers.client import Providers
from engine.runner import TurnRunner
from engine.steps import Steps
from engine.tools.architect import ArchitectTools
from engine.tools.base import Handler as ToolHandler
from engine.tools.base import Toolkit
from engine.tools.core import CoreTools
from engine.tools.documents import DocumentTools
from engine.tools.drafts import DraftTools
from engine.tools.host import HostTools
from engine.tools.image import ImageTools
from engine.tools.mcp import McpTools
from engine.tools.memory import MemoryTools
from engine.tools.notifications import notify
from engine.tools.records import RecordTools
from engine.tools.routines import RoutineTools
from engine.tools.running import ToolRunner
from engine.tools.sandbox import SandboxTools
from engine.tools.secrets import SecretTools
from engine.tools.setup_requests import SetupTools
from engine.tools.skills import SkillTools
from engine.tools.web import WebTools
from engine.transcription import Transcription
from engine.turn_loop import TurnLoop
from engine.utility import UtilityModel
from infra.bus import Bus
from infra.database import open_database
from infra.encryption import key_wrapper
from infra.extraction.extractor import Extractor
from infra.file_store import FileStore
from infra.jobs import Handler, work
from infra.model_settings import ModelSettings
from infra.outbound import Outbound
from infra.settings import Settings
from infra.siblings import ALONE, Siblings
from infra.tasks import Tasks
from infra.traces import open_tracer
from integrations.common import processing
from integrations.common.base import Integration
from integrations.github.integration import GitHub
from integrations.slack.integration import Slack
from models.base import new_id
from models.events import Changes
from models.jobs import (
    Compact,
    DeleteChildren,
    ExpireWaits,
    FireRecordTrigger,
    IndexTitles,
    LeaveSessions,
    StartRuns,
    SyncChild,
)
from models.migrations import migrate
from models.signals import Signal
from models.subjects import JudgeSubject
from models.triggers import TriggerType
from resolvers.roots import Mutation, Query
from schema.events import EVENT_TYPES
from schema.fields import Names
from schema.inputs import build_inputs_early
from schema.scalars import SCALARS
from server import monitoring
from server.listening import WebServer, address_of, is_loopback
from server.origins import Origins
from server.routes import build_routes
from services import children, housekeeping, keys, schedules, screening, workspaces
from services.context import Context
from services.deliveries import jobs as delivery_jobs
from services.departures import leave_sessions
from services.drafts import Drafts
from services.files import jobs as file_jobs
from services.inbox import jobs as inbox_jobs
from services.keyring import open_keyring
from services.lease import Lease
from services.model_catalog import ModelCatalog
from services.monitoring.monitor import Monitor
from services.monitoring.scraping import Scraper
from services.records.triggering import fire_pending, record_trigger_kinds
from services.runs.starting import RECHECK_SECONDS, recheck_queues, start_runs
from services.search import indexing
from services.search.titles import index_titles
from services.slots import Slots
from services.subjects.judging import judge_subject
from services.system_agents import load_system_agents
from services.tools import hiding
from services.tools.descriptors import Group
from services.tools.shelves import Shelves
from services.turns.edit import Edit
from services.turns.setup import Setups
from services.usage import budgets
from services.usage import jobs as usage_jobs
from services.vault import open_vault
from services.waits import EXPIRY_SECONDS, expire, queue_expiries
from services.webhooks import Webhooks
from subscriptions.bells import Bells
from subscriptions.hub import Hub
from subscriptions.rooms import Rooms
from subscriptions.roots import Subscription


@dataclass(frozen=True)
class Worker:
    ctx: Context
    lease: Lease
    hub: Hub
    bells: Bells
    runner: TurnRunner
    scraper: Scraper


@dataclass(frozen=True)
class App:
    ctx: Context
    lease: Lease
    web: WebServer
    first_key: str | None  # made by this start, and never shown again


def build_schema() -> strawberry.Schema:
    config = StrawberryConfig(scalar_map=SCALARS, name_converter=Names())
    schema = strawberry.Schema(Query, Mutation, Subscription, types=EVENT_TYPES, config=config)
    build_inputs_early(schema._schema)
    return schema


def _integrations(ctx: Context) -> list[Integration]:
    made: list[Integration] = [GitHub(ctx), Slack(ctx)]
    ctx.trigger_kinds.update({each.service: each for each in made})
    return made


def _toolkits(ctx: Context, model_settings: ModelSettings, data_dir: Path) -> list[Toolkit]:
    """In the order in which their tools are offered. The last ones go if there are too many."""
    secrets, integrations = SecretTools(ctx), _integrations(ctx)
    return [
        RecordTools(ctx),
        DocumentTools(ctx),
        SkillTools(ctx),
        ArchitectTools(ctx),
        DraftTools(ctx),
        SetupTools(ctx),
        MemoryTools(ctx),
        secrets,
        HostTools(ctx),
        WebTools(ctx),
        ImageTools(ctx, model_settings),
        SandboxTools(ctx, data_dir, [secrets, *integrations]),
        *integrations,
        McpTools(ctx),
    ]


async def _open_tools(
    ctx: Context, kits: Sequence[Toolkit], stack: AsyncExitStack
) -> tuple[ToolRunner, list[Handler]]:
    ctx.shelves.sources += kits
    jobs: list[Handler] = []
    for kit in kits:
        stack.push_async_callback(kit.close)
        jobs += await kit.start()
    by_group: dict[str, ToolHandler] = {
        Group.CORE: CoreTools(ctx.db),
        Group.HOST: HostTools(ctx).run,
        Group.NOTIFICATIONS: notify,
        Group.ROUTINE: RoutineTools(ctx),
    }
    return ToolRunner(by_group, kits), jobs


def _start_background_work(
    ctx: Context, setups: Setups, steps: Steps, of_tools: Sequence[Handler]
) -> None:
    """Every process takes a share of this, whether or not it runs turns."""
    housekeeping.start(ctx)
    usage_jobs.start(ctx)
    file_jobs.start(ctx)
    indexing.start(ctx)
    workspaces.start(ctx)
    ctx.tasks.every(schedules.TICK_SECONDS, partial(schedules.fire_due, ctx))
    ctx.tasks.every(RECHECK_SECONDS, partial(recheck_queues, ctx))
    ctx.tasks.every(EXPIRY_SECONDS, partial(queue_expiries, ctx))
    handlers = [
        Handler(ExpireWaits, partial(expire, ctx)),
        Handler(SyncChild, partial(children.sync_child, ctx)),
        Handler(DeleteChildren, partial(children.delete_children, ctx)),
        Handler(Compact, partial(compact, ctx, setups, steps)),
        Handler(LeaveSessions, partial(leave_sessions, ctx)),
        Handler(FireRecordTrigger, partial(fire_pending, ctx)),
        Handler(StartRuns, partial(start_runs, ctx)),
        *inbox_jobs.start(ctx),
        *delivery_jobs.start(ctx),
        Handler(IndexTitles, partial(index_titles, ctx.db)),
        Handler(JudgeSubject, partial(judge_subject, ctx)),
        *screening.start(ctx),
        *processing.start(ctx),
        *of_tools,
    ]
    ctx.tasks.spawn(work(ctx.db, ctx.tasks, handlers))


@asynccontextmanager
async def open_worker(
    settings: Settings,
    model_settings: ModelSettings,
    database_url: str,
    data_dir: Path,
    address: str = "",
    siblings: Siblings = ALONE,
) -> AsyncIterator[Worker]:
    """All but the API. Leaving hands its turns over."""
    catalog, transcription = ModelCatalog(model_settings), Transcription(model_settings)
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        tracer = await enter(open_tracer())
        monitor = Monitor(tracer, catalog.offered, verbose=settings.log_level == "debug")
        bus = Bus(new_id("wrk"))
        db = await enter(open_database(database_url, settings.database_pool_size, bus.process_id))
        await migrate(db, succeed=settings.redis_url is not None)
        lease = await enter(Lease(db, bus.process_id, alone=settings.redis_url is None))
        wrapper = key_wrapper(settings, data_dir)
        keyring, vault = await open_keyring(db, wrapper), await open_vault(db, wrapper)
        if settings.redis_url:
            url, namespace = settings.redis_url.get_secret_value(), keyring.installation_id
            await enter(bus.connected(url, f"antiphon:{namespace}", TypeAdapter(list[Signal])))
        providers, outbound = Providers(model_settings), Outbound(settings.outbound_allow)
        files, extractor = FileStore(settings, data_dir), Extractor()
        for each in (providers, outbound, extractor):
            stack.push_async_callback(each.close)
        tasks = await enter(Tasks())

        drafts = Drafts(bus, db)
        hub = Hub(db, bus, tasks, drafts)
        bells = Bells(db, bus, tasks)
        slots, shelves = Slots(settings.max_turns), Shelves()
        setups, attachments = Setups(db, catalog, shelves), Attachments(db, files, catalog)
        steps = Steps(providers, catalog, attachments, model_settings.model_retry_seconds, monitor)
        ctx = Context(
            settings,
            db,
            bus,
            tasks,
            keyring,
            vault,
            shelves,
            catalog,
            hub,
            bells,
            Rooms(hub, bus, tasks),
            UtilityModel(steps),
            AsideModel(setups, steps),
            PastRequests(setups, attachments, model_settings),
            transcription,
            files,
            extractor,
            slots,
            outbound,
            monitor,
            settings.public_url or address,
        )
        bus.on(Changes, ctx.recent.hear)
        bus.on(Edit, monitor.committed)
        tasks.spawn(monitor.watch_loop())
        scraper = Scraper(ctx, lease, siblings)
        stack.enter_context(siblings.answering(tasks, scraper.own))
        ctx.trigger_kinds[TriggerType.WEBHOOK] = Webhooks()
        ctx.trigger_kinds.update(record_trigger_kinds())
        tools, jobs = await _open_tools(ctx, _toolkits(ctx, model_settings, data_dir), stack)
        runner = TurnRunner(ctx, lease, drafts, TurnLoop(setups, steps, tools))
        await budgets.watch(ctx)
        await hiding.watch(ctx)
        runner.start()
        stack.push_async_callback(runner.drain)
        _start_background_work(ctx, setups, steps, jobs)
        yield Worker(ctx, lease, hub, bells, runner, scraper)


@asynccontextmanager
async def answering_probes(worker: Worker, listener: socket.socket) -> AsyncIterator[None]:
    """A worker's health and metrics, until its turns have been handed over."""
    web = WebServer(monitoring.for_worker(worker.ctx, worker.lease, worker.scraper), lambda: None)
    listening = worker.ctx.tasks.start(web.listen(listener))
    try:
        yield
    finally:
        await worker.runner.drain()
        web.stop()
        await listening


@asynccontextmanager
async def open_app(
    settings: Settings,
    model_settings: ModelSettings,
    database_url: str,
    data_dir: Path,
    listener: socket.socket,
    siblings: Siblings = ALONE,
) -> AsyncIterator[App]:
    address = address_of(listener)
    async with open_worker(
        settings, model_settings, database_url, data_dir, address, siblings
    ) as worker:

        def before_closing() -> None:
            worker.runner.leave()
            worker.hub.close()
            worker.bells.close()

        origins = Origins(settings, on_loopback=is_loopback(listener))
        routes = build_routes(
            worker.ctx, build_schema()._schema, worker.lease, worker.scraper, origins
        )
        configured = settings.bootstrap_key.get_secret_value() if settings.bootstrap_key else None
        await load_system_agents(worker.ctx)  # first, or a wrong file would lose the first key
        first_key = await keys.bootstrap(worker.ctx.db, configured)
        yield App(
            worker.ctx,
            worker.lease,
            WebServer(routes, before_closing, settings.trusted_proxies),
            first_key,
        )
