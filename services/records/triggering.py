"""Record triggers: a write notes its changes for each, and a job turns those into runs."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import msgspec
import structlog
from pydantic_core import to_json
from sqlalchemy import ARRAY, Text, bindparam, cast, delete, func, insert, select
from sqlalchemy.dialects.postgresql import JSONB, JSONPATH

from infra.database import INDEX_SCANS, Queries, Statement, as_record, as_row
from infra.jobs import Job, enqueue
from models.agents import Definition
from models.base import ID, rows_from_json
from models.jobs import FireRecordTrigger
from models.record_triggers import PENDING_NUMBERS, PendingChange, pending_changes
from models.records import ChangeKind
from models.runs import Cause
from models.triggers import Trigger, TriggerType
from services import keys
from services.access import IDS, ONE_ID, Caller
from services.context import Context
from services.filters import check_size
from services.firing import Armed, Firing, fire, lock_trigger
from services.ports import TriggerKind
from services.records.access import privacy_of_changes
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
from services.tools.descriptors import closed_schema, list_schema, text_schema
from services.trigger_rows import store

log = structlog.get_logger()

CHANGES_AT_ONCE = 100  # in one transaction

_given = rows_from_json(pending_changes)
_pair = (
    func.unnest(bindparam("triggers", type_=ARRAY(ID)), IDS)
    .table_valued("trigger_id", "change_id", with_ordinality="place")
    .render_derived()
)
_own = {"trigger_id": _pair.c.trigger_id, "number": PENDING_NUMBERS.next_value()}
_copies = (
    select(*(_own.get(each.key, each) for each in _given.c))
    .join_from(_pair, _given, _given.c.change_id == _pair.c.change_id)
    .order_by(_pair.c.place)
)
# Postgres makes each trigger's copy, since a change can be large and have many.
_NOTE = Statement(insert(pending_changes).from_select(pending_changes.c.keys(), _copies), as_record)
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
        self.settings_schema = closed_schema(["objectType"], **settings)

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
    workspace_id, by_id = actor.caller.workspace_id, dict(zip(entry_ids, changes, strict=True))
    pairs = [
        (trigger.id, entry_id)
        for trigger in await enabled_triggers(tx, workspace_id)
        for entry_id, change in by_id.items()
        if _concerns(trigger, change)
    ]
    if not pairs:
        return
    trigger_ids, ids = map(list, zip(*pairs, strict=True))
    rows = [
        PendingChange(
            trigger_id="",
            workspace_id=workspace_id,
            change_id=entry_id,
            cause=cause,
            input=_input(actor, by_id[entry_id]),
        )
        for entry_id in set(ids)
    ]
    await tx.all(
        _NOTE, triggers=trigger_ids, ids=ids, pending_changes_json=msgspec.Raw(to_json(rows))
    )
    await enqueue(tx, [Job(FireRecordTrigger(each)) for each in dict.fromkeys(trigger_ids)])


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
    author = Caller.of_workspace(trigger.workspace_id)
    if trigger.author_id:
        author = Caller.of(await keys.member_by_id(tx, trigger.author_id))
    private = await privacy_of_changes(tx, author, [row.change_id for row in due])
    firings = [
        Firing(row.input, row.change_id, cause=row.cause, private=private[row.change_id])
        for row in due
        if row.change_id in private
    ]
    await fire(tx, armed, firings, matches=lambda *_: True)
