"""Brings the stored system agents and routines into line with what is declared."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import asyncpg
import structlog
from pydantic.alias_generators import to_snake
from sqlalchemy import ARRAY, any_, func, literal, select, update

from infra.database import PATIENTLY, Queries
from infra.toml_file import fault_in
from models.agents import AgentStatus, Definition, DefinitionKind
from models.agents import definitions as definition_rows
from models.base import ID, now
from models.triggers import Trigger, triggers
from services import definition_locks, definitions
from services.access import Caller
from services.administering import lock_workspace
from services.context import Context
from services.errors import Code, Refusal
from services.permissions import Permission
from services.trigger_rows import remove, triggers_in
from services.triggers import change_trigger, put_schedule

if TYPE_CHECKING:
    from services.system_file import Entry, TriggerEntry

log = structlog.get_logger()

_LOCK = 0x616E_7469_7379_73
IS_SYSTEM = definition_rows.c.system_key.is_not(None)


@dataclass(frozen=True)
class Declared:
    kind: DefinitionKind
    entry: "Entry"
    path: Path
    place: str
    digest: str

    def is_for(self, workspace_id: str) -> bool:
        return self.entry.workspaces is None or workspace_id in self.entry.workspaces

    @contextmanager
    def blamed(self, part: str = "", workspace_id: str | None = None) -> Iterator[None]:
        """Words a refusal as a fault of the file, which spells fields with underscores."""
        where = f" (in the workspace {workspace_id})" if workspace_id else ""
        try:
            yield
        except Refusal as refusal:
            field = str(refusal.details.get("field", ""))
            cause = refusal.message.replace(f"`{field}`", f"`{to_snake(field)}`").rstrip(".")
            steps = [str(int(s) + 1) if s.isdecimal() else to_snake(s) for s in field.split(".")]
            place = ".".join(filter(None, (self.place, part, *steps)))
            raise fault_in(self.path, place, cause + where) from None
        except asyncpg.UniqueViolationError as error:
            if getattr(error, "constraint_name", None) != "definitions_agent_name":
                raise
            cause = f"another agent is named “{self.entry.name}”{where}. Rename one of them"
            raise fault_in(self.path, f"{self.place}.name", cause) from None


def operator_of(workspace_id: str) -> Caller:
    """No person, so what it arms runs as if a workspace key had."""
    return Caller(workspace_id, None, frozenset(Permission), credential_id="")


async def store_declared(
    ctx: Context, declared: Sequence[Declared], workspace_ids: Sequence[str], *, only_missing: bool
) -> None:
    """One transaction. With `only_missing`, a server with an older file undoes no newer one's."""
    armed = select(func.count()).where(
        triggers.c.definition_id == definition_rows.c.id, triggers.c.enabled
    )
    columns = ("id", "workspace_id", "kind", "system_key", "system_digest", "deleted_at")
    query = select(*definition_rows.c[columns], armed.scalar_subquery().label("armed"))
    async with ctx.db.transaction(PATIENTLY) as tx:
        await tx.run(select(func.pg_advisory_xact_lock(_LOCK)))
        stored: dict[str, dict[tuple[str, str], Stored]] = {each: {} for each in workspace_ids}
        for row in await tx.run(query.where(IS_SYSTEM)):
            if (its := stored.get(row["workspace_id"])) is not None:
                digest = None if row["deleted_at"] else row["system_digest"]
                its[row["kind"], row["system_key"]] = Stored(row["id"], digest, row["armed"])
        for workspace_id, its in stored.items():
            wanted = [each for each in declared if each.is_for(workspace_id)]
            if only_missing and its:
                wanted, its = _unchanged(wanted, its)
            await _sync_workspace(ctx, tx, operator_of(workspace_id), wanted, its)


@dataclass(frozen=True, slots=True)
class Stored:
    id: str
    digest: str | None  # None once it is deleted
    armed: int  # its enabled triggers, with the schedule


def _unchanged(
    wanted: Sequence[Declared], stored: dict[tuple[str, str], Stored]
) -> tuple[list[Declared], dict[tuple[str, str], Stored]]:
    """Of both, those that are stored as this file has them."""
    by_key: dict[tuple[str, str], Declared] = {(each.kind, each.entry.key): each for each in wanted}
    same = {k: old for k, old in stored.items() if k in by_key and by_key[k].digest == old.digest}
    return [by_key[key] for key in same], same


async def _sync_workspace(
    ctx: Context,
    tx: Queries,
    caller: Caller,
    wanted: Sequence[Declared],
    stored: dict[tuple[str, str], Stored],
) -> None:
    """An unchanged entry's content is not checked again, so no member can block a restart."""
    pairs = [(each, stored.pop((each.kind, each.entry.key), None)) for each in wanted]
    gone = [old.id for old in stored.values() if old.digest]
    due = [
        (each, old)
        for each, old in pairs
        if old is None
        or old.digest != each.digest
        or old.armed != len(each.entry.triggers) + bool(each.entry.schedule)
    ]
    if not (gone or due):
        return
    workspace = await lock_workspace(tx, caller.workspace_id)
    if workspace is None or workspace.deleted_at:
        return
    for definition_id in gone:
        await definitions.retire(tx, await definition_locks.lock(tx, definition_id))
    # Until each is stored again, this frees its name for the others.
    changed = [old.id for each, old in due if old and old.digest != each.digest]
    theirs = update(definition_rows).where(
        definition_rows.c.id == any_(literal(changed, ARRAY(ID)))
    )
    await tx.run(theirs.values(deleted_at=now()))
    for each, old in due:
        with each.blamed(workspace_id=workspace.id):
            definition = await _write(ctx, tx, caller, each, old)
        await put_schedule(tx, caller, definition, each.entry.wanted_schedule(), enabled=True)
        unchanged = old is not None and old.digest == each.digest
        await _write_triggers(ctx, tx, caller, each, definition, unchanged=unchanged)


async def _write(
    ctx: Context, tx: Queries, caller: Caller, each: Declared, old: Stored | None
) -> Definition:
    content = each.entry.content(each.kind)
    if old is None:
        definition = await definitions.create(ctx, tx, caller, each.kind, content)
    else:
        definition = await definition_locks.lock(tx, old.id)
        if old.digest == each.digest:
            return definition
        definition.status, definition.deleted_at = AgentStatus.ACTIVE, None
        await definitions.revise(ctx, tx, caller, definition, content, None)
    definition.system_key, definition.system_digest = each.entry.key, each.digest
    await definitions.store(tx, definition)
    return definition


async def _write_triggers(
    ctx: Context,
    tx: Queries,
    caller: Caller,
    each: Declared,
    locked: Definition,
    *,
    unchanged: bool,
) -> None:
    """One whose subject the workspace lacks is left out: making that takes a running server.

    So is one that fitted until a member changed its subject.
    """
    left = {trigger.id: trigger for trigger in await triggers_in(tx, locked) if trigger.type}
    for number, entry in enumerate(each.entry.triggers, 1):
        trigger = _trigger_for(locked, entry)
        trigger = left.get(trigger.id, trigger)
        trigger.secret_version = entry.rotation
        with each.blamed(f"triggers.{number}", locked.workspace_id):
            try:
                await change_trigger(ctx, tx, caller, locked, trigger, entry.fields())
            except Refusal as refusal:
                if refusal.code != Code.NOT_FOUND and not unchanged:
                    raise
                log.warning(
                    "a system trigger is left out until it fits",
                    place=f"{each.place}.triggers.{number}",
                    workspace=locked.workspace_id,
                    reason=refusal.message,
                )
            else:
                left.pop(trigger.id, None)
    for trigger in left.values():
        await remove(tx, trigger)


def key_of(trigger: Trigger) -> str:
    return trigger.id.split("_", 2)[2]


def _trigger_for(definition: Definition, entry: "TriggerEntry") -> Trigger:
    """Its id follows from its key, so a webhook's address outlasts changes to the file."""
    digest = hashlib.sha256(f"{definition.id} {entry.type}".encode()).hexdigest()
    return Trigger(
        id=f"trg_{digest[:26]}_{entry.key}",
        workspace_id=definition.workspace_id,
        definition_id=definition.id,
        type=entry.type,
    )
