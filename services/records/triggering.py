"""Record triggers: a write notes its changes for each, and a job turns those into runs."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import msgspec
import structlog
from pydantic_core import to_json
from sqlalchemy import Text, bindparam, cast, delete, insert, select
from sqlalchemy.dialects.postgresql import JSONB, JSONPATH

from infra.database import INDEX_SCANS, Queries, Statement, as_record, as_row
from infra.jobs import Job, enqueue
from models.agents import Definition, Visibility
from models.base import rows_from_json
from models.jobs import FireRecordTrigger
from models.record_triggers import PENDING_NUMBERS, PendingChange, pending_changes
from models.records import ChangeKind, record_changes
from models.runs import Cause
from models.triggers import Trigger, TriggerType
from services import keys
from services.access import ANY_ID, ONE_ID, Caller
from services.context import Context
from services.filters import check_size
from services.firing import Armed, Firing, fire, lock_trigger
from services.permissions import WORKSPACE_KEY
from services.ports import TriggerKind
from services.records.access import visible_changes
from services.records.changes import Actor, Change
from services.records.object_types import find_type, type_named, workspace_types
from services.records.watching import (
    TYPE_FOR,
    enabled_triggers,
    filter_path,
    fits,
    watched_keys,
    watches,
)
from services.tools.descriptors import list_schema, object_schema, text_schema
from services.triggers import store

log = structlog.get_logger()

CHANGES_AT_ONCE = 100  # in one transaction

_given = rows_from_json(pending_changes)
_numbered = [PENDING_NUMBERS.next_value() if c.key == "number" else c for c in _given.c]
_NOTE = Statement(
    insert(pending_changes).from_select(pending_changes.c.keys(), select(*_numbered)), as_record
)
_its = pending_changes.c.trigger_id == ONE_ID
_oldest = select(pending_changes.c.number).where(_its).order_by(pending_changes.c.number)
_values = cast(pending_changes.c.input.op("->")("record").op("->")("values"), JSONB)
_path = select(cast(bindparam("path", type_=Text), JSONPATH)).scalar_subquery()
_TAKE = Statement(
    delete(pending_changes)
    .where(_its, pending_changes.c.number.in_(_oldest.limit(CHANGES_AT_ONCE).correlate(None)))
    .returning(pending_changes, _values.bool_op("@@")(_path).label("matches")),
    lambda record: (as_row(PendingChange)(record), bool(record["matches"])),
)
_DROP = Statement(delete(pending_changes).where(_its), as_record)
_IS_PRIVATE = Statement(
    visible_changes()
    .where(record_changes.c.id == ANY_ID)
    .with_only_columns(record_changes.c.id, record_changes.c.visibility),
    lambda record: (record["id"], record["visibility"] == Visibility.PRIVATE),
)


class RecordTriggers:
    def __init__(self, change: ChangeKind) -> None:
        self.cause = f"A record was {change.lower()}, which started this run."
        self.description = (
            f"Fires when a record that its author can see is {change.lower()}. The filter's "
            "attributes are those of the object type. The run's input has `record`, with its `id` "
            "and `values`"
        )
        settings = {"objectType": text_schema(64) | {"description": "An object type's key or id."}}
        if change == ChangeKind.UPDATED:
            self.description += ", and `changes`, with each `attribute`'s `old` and `new` value"
            settings["watchedFields"] = list_schema(text_schema(64), 100) | {
                "description": "Attributes' keys, of which one must change. Omit it for any change."
            }
        self.description += "."
        closed = {"additionalProperties": False}
        self.settings_schema = object_schema(["objectType"], **settings) | closed

    async def check(
        self, tx: Queries, caller: Caller, locked: Definition, trigger: Trigger
    ) -> None:
        assert trigger.settings is not None
        kinds = await workspace_types(tx, locked.workspace_id)
        kind = type_named(kinds, trigger.settings["objectType"], "settings.objectType")
        watched = sorted(set(watched_keys(trigger, kind)))
        trigger.settings = {"objectType": kind.key} | (
            {"watchedFields": watched} if watched else {}
        )
        filter_path(trigger.model_copy(update={"author_id": caller.member_id}), kind)
        if trigger.filter:
            check_size(trigger.filter)

    def grants(self, trigger: Trigger) -> Sequence[str]:
        return ()


def record_trigger_kinds() -> dict[TriggerType, TriggerKind]:
    return {type: RecordTriggers(change) for change, type in TYPE_FOR.items()}


async def note_changes(
    tx: Queries, actor: Actor, changes: Sequence[Change], entry_ids: Sequence[str]
) -> None:
    """In the write's transaction, with the ids of the changes' entries in the history."""
    cause = None
    if actor.run_id and actor.definition_id:
        cause = Cause(actor.run_id, actor.definition_id, actor.depth)
    rows = [
        PendingChange(
            trigger_id=trigger.id,
            workspace_id=trigger.workspace_id,
            change_id=entry_id,
            cause=cause,
            input=_input(actor, change),
        )
        for trigger in await enabled_triggers(tx, actor.caller.workspace_id)
        for change, entry_id in zip(changes, entry_ids, strict=True)
        if _concerns(trigger, change)
    ]
    if rows:
        await tx.all(_NOTE, pending_changes_json=msgspec.Raw(to_json(rows)))
        due = dict.fromkeys(row.trigger_id for row in rows)
        await enqueue(tx, [Job(FireRecordTrigger(trigger_id)) for trigger_id in due])


def _concerns(trigger: Trigger, change: Change) -> bool:
    if not change.kind or trigger.type != TYPE_FOR[change.kind]:
        return False
    watched = (trigger.settings or {}).get("watchedFields")
    return watches(trigger, change.type.key) and (
        not watched or any(each.attribute in watched for each in change.differences)
    )


def _input(actor: Actor, change: Change) -> dict[str, Any]:
    record = change.record
    brought: dict[str, Any] = {
        "event": change.kind,
        "objectType": change.type.key,
        "record": {
            "id": record.id,
            "externalId": record.external_id,
            "title": record.title,
            "ownerId": record.owner_id,
            "visibility": record.visibility,
            "values": record.values,
        },
        "by": {"memberId": actor.caller.member_id, "definitionId": actor.definition_id},
    }
    if change.kind == ChangeKind.UPDATED:
        brought["changes"] = [asdict(each) for each in change.differences]
    return brought


async def fire_pending(ctx: Context, job: FireRecordTrigger) -> None:
    """The changes go in the transaction that queues their runs, so each fires once."""
    async with ctx.db.transaction(INDEX_SCANS) as tx:
        armed = await lock_trigger(tx, job.trigger_id)
        if armed is None or not armed.is_on:
            await tx.all(_DROP, wanted=job.trigger_id)
            return
        trigger = armed.trigger
        assert trigger.settings is not None
        kinds = await workspace_types(tx, trigger.workspace_id)
        kind = find_type(kinds, trigger.settings["objectType"])
        if kind is None or not fits(trigger, kind):  # as when `me` has become a workspace key
            log.warning("a record trigger no longer fits, and is off", trigger=trigger.id)
            trigger.enabled = False
            await store(tx, trigger)
            await tx.all(_DROP, wanted=trigger.id)
            return
        taken = await tx.all(_TAKE, wanted=trigger.id, path=filter_path(trigger, kind))
        due = [row for row, matches in taken if matches and row.input["objectType"] == kind.key]
        if due:
            await _fire(tx, armed, sorted(due, key=lambda row: row.number))
        if len(taken) == CHANGES_AT_ONCE:
            await enqueue(tx, [Job(job)])


async def _fire(tx: Queries, armed: Armed, due: Sequence[PendingChange]) -> None:
    """For those whose records the author sees now. They have passed the filter."""
    trigger = armed.trigger
    author = Caller(trigger.workspace_id, None, WORKSPACE_KEY, credential_id="")
    if trigger.author_id:
        author = Caller.of(await keys.member_by_id(tx, trigger.author_id))
    private = dict(await tx.all(_IS_PRIVATE, ids=[row.change_id for row in due], **author.scope))
    firings = [
        Firing(row.input, row.change_id, cause=row.cause, private=private[row.change_id])
        for row in due
        if row.change_id in private
    ]
    await fire(tx, armed, firings, matches=lambda *_: True)
