"""Keeps the agents and routines that the operator's file declares, in every workspace."""

from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path

import structlog
from sqlalchemy import select

from infra.database import Queries
from infra.errors import StartupError
from infra.toml_file import fault_in, read_toml
from models.agents import Definition, DefinitionKind
from models.agents import definitions as definition_rows
from models.base import now
from models.people import workspaces
from models.triggers import Trigger, TriggerType
from services import cron, keys
from services.configs import checked_config
from services.context import Context
from services.system_storing import IS_SYSTEM, Declared, operator_of, store_declared
from services.trigger_rows import triggers_in

log = structlog.get_logger()

NEW_WORKSPACE_SECONDS = 5  # the command line makes them, and has no bus
_LIVE = select(*workspaces.c["id", "tools_version"]).where(workspaces.c.deleted_at.is_(None))


async def load_system_agents(ctx: Context) -> None:
    """Without the setting, those that exist stay as they are. An empty file removes them."""
    if (path := ctx.settings.agents_file) is None:
        return
    declared = await _read(ctx, path)
    since = now() - timedelta(minutes=1)  # by another's clock, and perhaps not yet committed
    if not await ctx.db.run(_LIVE.limit(1)):
        await keys.first_owner(ctx.db)
    done = {row["id"]: row["tools_version"] for row in await ctx.db.run(_LIVE)}
    for each in declared:
        for unknown in set(each.entry.workspaces or ()) - done.keys():  # it may have been deleted
            log.warning("the agents file names no workspace", place=each.place, id=unknown)
    await store_declared(ctx, declared, sorted(done), only_missing=False)

    # What a trigger watches may come or be put right later, which raises `tools_version`.
    watches = any(trigger.settings for each in declared for trigger in each.entry.triggers)
    looked_at = _LIVE if watches else _LIVE.where(workspaces.c.created_at > since)

    async def add_what_is_missing() -> None:
        for row in await ctx.db.run(looked_at):
            if row["id"] not in done or (watches and done[row["id"]] != row["tools_version"]):
                try:
                    await store_declared(ctx, declared, [row["id"]], only_missing=True)
                except StartupError as error:
                    log.error("a new workspace got no system agents", reason=str(error))
                done[row["id"]] = row["tools_version"]

    ctx.tasks.every(NEW_WORKSPACE_SECONDS, add_what_is_missing)


async def system_webhooks(db: Queries) -> list[tuple[Definition, Trigger]]:
    """For the operator."""
    live = select(definition_rows).where(IS_SYSTEM, definition_rows.c.deleted_at.is_(None))
    found = [Definition(**row) for row in await db.run(live.order_by("workspace_id", "system_key"))]
    return [
        (definition, trigger)
        for definition in found
        for trigger in await triggers_in(db, definition)
        if trigger.type == TriggerType.WEBHOOK
    ]


async def _read(ctx: Context, path: Path) -> list[Declared]:
    """Checks all that is the same in every workspace."""
    from services.system_file import SystemFile

    file = read_toml(path, SystemFile)
    declared = []
    for kind, entries in (
        (DefinitionKind.AGENT, file.agents),
        (DefinitionKind.ROUTINE, file.routines),
    ):
        table = f"{kind.lower()}s"
        _check_keys(path, table, [entry.key for entry in entries])
        for number, entry in enumerate(entries, 1):
            declared.append(
                each := Declared(kind, entry, path, f"{table}.{number}", entry.digest())
            )
            _check_keys(path, f"{each.place}.triggers", [t.key for t in entry.triggers])
            with each.blamed():
                await checked_config(ctx, operator_of(""), kind, {}, entry.content(kind))
            if schedule := entry.wanted_schedule():
                with each.blamed("schedule"):
                    cron.checked(schedule)
    return declared


def _check_keys(path: Path, place: str, found: Sequence[str]) -> None:
    for index, key in enumerate(found):
        if key in found[:index]:
            raise fault_in(path, f"{place}.{index + 1}.key", f"an earlier one has the key `{key}`")
