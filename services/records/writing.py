"""The one way in which records are written.

Locks are taken in this order: the types (shared), the external ids, the records by id.
"""

import asyncio
from collections.abc import Sequence
from typing import Any

import asyncpg
from sqlalchemy import (
    ARRAY,
    Text,
    any_,
    bindparam,
    case,
    delete,
    func,
    literal_column,
    select,
    text,
    true,
    update,
)
from sqlalchemy.dialects.postgresql import insert

from infra.database import INDEX_SCANS, PATIENTLY, Queries, Statement, as_record, as_row
from models.agents import Visibility
from models.base import ID, new_id, rows_from_json
from models.people import MemberStatus, members
from models.records import (
    RECORD_NUMBERS,
    AttributeType,
    ObjectType,
    Record,
    RecordChange,
    measures,
    object_types,
    record_changes,
    records,
)
from services.access import ANY_ID, CALLER, IDS, ONE_ID, Caller, visible_members
from services.context import Context
from services.errors import Code, Refusal, check_length, invalid, not_found
from services.permissions import Permission
from services.records.access import RECORDS_BY_ID, visible_records, visible_types
from services.records.changes import OWNER, Action, Actor, Change, Write, change_for, identity_of
from services.records.object_types import type_named, workspace_types
from services.records.terms import measures_of, terms_of
from services.records.triggering import note_changes

MAX_WRITES = 100

_NAMES = bindparam("names", type_=ARRAY(Text))
_BY_INDEX = Statement(text(INDEX_SCANS), as_record)
_theirs = select(records.c.type_id).where(records.c.id == ANY_ID).scalar_subquery()
_SHARE_TYPES = Statement(
    visible_types()
    .where(
        (func.lower(object_types.c.key) == any_(_NAMES))
        | (object_types.c.id == any_(_NAMES))
        | (object_types.c.id == any_(func.array(_theirs)))
    )
    .order_by(object_types.c.id)
    .with_for_update(read=True),
    as_row(ObjectType),
)
_pair = func.unnest(IDS, _NAMES).table_valued("type_id", "name").render_derived()
_LOCK_NAMES = Statement(
    select(
        func.pg_advisory_xact_lock(func.hashtextextended(_pair.c.type_id.concat(_pair.c.name), 0))
    ),
    as_record,
)
_keeper = func.record_keeper(records.c.visibility, records.c.owner_id)
_named = (
    visible_records()
    .where(records.c.type_id == _pair.c.type_id, records.c.external_id == _pair.c.name.collate("C"))
    .where(_keeper.in_(["", CALLER]))
    .limit(2)
    .lateral()
)
BY_EXTERNAL_ID = Statement(select(_named).select_from(_pair.join(_named, true())), as_row(Record))
_LOCK = Statement(
    visible_records().where(records.c.id == ANY_ID).order_by(records.c.id).with_for_update(),
    as_row(Record),
)
_MEMBERS = Statement(
    visible_members().where(members.c.id == ANY_ID, members.c.status != MemberStatus.REMOVED),
    lambda record: str(record["id"]),
)


def _saving() -> Any:
    given = rows_from_json(records)
    is_new = given.c.number == literal_column("0")
    number = case((is_new, RECORD_NUMBERS.next_value()), else_=given.c.number)
    rows = select(*(number if each.key == "number" else each for each in given.c))
    adding = insert(records).from_select(records.c.keys(), rows)
    changes = {each.key: each for each in adding.excluded if each.key != "id"}
    saving = adding.on_conflict_do_update(index_elements=["id"], set_=changes)
    return saving.returning(records.c.id, records.c.number)


_SAVE = Statement(_saving(), lambda record: (record["id"], record["number"]))
_DELETE = Statement(delete(records).where(records.c.id == ANY_ID), as_record)
_UNMEASURE = Statement(delete(measures).where(measures.c.record_id == ANY_ID), as_record)
_MEASURE, _REMEMBER = (
    Statement(insert(table).from_select(table.c.keys(), select(rows_from_json(table))), as_record)
    for table in (measures, record_changes)
)
_MOVE_HISTORY = Statement(
    update(record_changes)
    .where(record_changes.c.record_id == ONE_ID)
    .values(owner_id=bindparam("owner", type_=ID), visibility=bindparam("seen_by", type_=Text)),
    as_record,
)


async def commit_writes(ctx: Context, actor: Actor, writes: Sequence[Write]) -> list[Change]:
    async with ctx.db.transaction(PATIENTLY if len(writes) > 1 else "") as tx:
        return await write_records(tx, actor, writes)


async def write_records(tx: Queries, actor: Actor, writes: Sequence[Write]) -> list[Change]:
    """One change for each write, in order. After a Refusal, the transaction must be given up."""
    actor.caller.require(Permission.WRITE_RECORDS)
    if not 1 <= len(writes) <= MAX_WRITES:
        raise invalid("records", f"must have 1 to {MAX_WRITES} records")
    await tx.all(_BY_INDEX)
    kinds, locked = await _lock(tx, actor.caller, writes)
    changes = await asyncio.to_thread(_decide, actor, writes, kinds, locked)
    await _check_references(tx, actor.caller, writes, changes)
    if made := [change for change in changes if change.kind]:
        await _store(tx, made)
        await _remember(tx, actor, made)
    return changes


async def _lock(
    tx: Queries, caller: Caller, writes: Sequence[Write]
) -> tuple[list[ObjectType], list[Record]]:
    ids = [write.target for write in writes if not write.names_type]
    names = [write.target.lower() for write in writes if write.names_type]
    kinds = await tx.all(_SHARE_TYPES, ids=ids, names=names, **caller.scope)
    pairs = set()
    for write in writes:
        name = write.facts.get("external_id")
        if write.action == Action.UPSERT:
            check_length(f"{write.place}externalId", name or "", 255)
        if write.names_type and name:
            pairs.add((type_named(kinds, write.target, f"{write.place}type").id, name))
    if pairs:
        type_ids, names = map(list, zip(*sorted(pairs), strict=True))
        await tx.all(_LOCK_NAMES, ids=type_ids, names=names)
        found = await tx.all(BY_EXTERNAL_ID, ids=type_ids, names=names, **caller.scope)
        ids += [each.id for each in found]
    return kinds, await tx.all(_LOCK, ids=ids, **caller.scope) if ids else []


def _decide(
    actor: Actor, writes: Sequence[Write], kinds: list[ObjectType], locked: list[Record]
) -> list[Change]:
    by_id = {each.id: each for each in locked}
    named = {identity_of(each): each for each in locked if each.external_id}
    changes: list[Change] = []
    for write in writes:
        before = None
        if write.names_type:
            kind = type_named(kinds, write.target, f"{write.place}type")
        elif before := by_id.get(write.target):
            kind = type_named(kinds, before.type_id)
        else:
            raise not_found(f"record as `{write.place[:-1]}` names" if write.place else "record")
        if write.action == Action.UPSERT:
            key = (kind.id, write.facts["external_id"])
            before = named.get((*key, Visibility.PRIVATE)) or named.get(
                (*key, Visibility.WORKSPACE)
            )
        change = change_for(actor, write, kind, before)
        record = change.record
        if any(record.id == earlier.record.id for earlier in changes):
            raise invalid(write.place[:-1], "names the same record as an earlier item")
        if record.external_id and named.setdefault(identity_of(record), record).id != record.id:
            raise _taken(f"{write.place}externalId")
        if change.after and change.kind:
            record.terms = terms_of(kind, record)
        changes.append(change)
    return changes


def _taken(field: str) -> Refusal:
    return Refusal(Code.CONFLICT, f"`{field}` is that of another record of its type.", field=field)


async def _check_references(
    tx: Queries, caller: Caller, writes: Sequence[Write], changes: Sequence[Change]
) -> None:
    """Only new ones, so that one to what is gone or hidden holds up no other change."""
    to_members, to_records = {}, {}
    for write, change in zip(writes, changes, strict=True):
        for each in change.differences:
            attribute = change.type.attribute(each.attribute)
            place = write.place + (f"values.{attribute.key}" if attribute else "ownerId")
            if each.new in (None, caller.member_id):
                continue
            if each.attribute == OWNER or (attribute and attribute.type == AttributeType.MEMBER):
                to_members[place] = each.new
            elif attribute and attribute.type == AttributeType.RECORD:
                to_records[place] = (each.new, attribute.target)
    if to_members:
        known = await tx.all(_MEMBERS, ids=[*to_members.values()], **caller.scope)
        for place, member_id in to_members.items():
            if member_id not in known:
                raise invalid(place, "is not the id of a member")
    if to_records:
        ids = [record_id for record_id, _ in to_records.values()]
        found = await tx.all(RECORDS_BY_ID, ids=ids, **caller.scope)
        keys = {k.id: k.key for k in await workspace_types(tx, caller.workspace_id)}
        types = {each.id: keys.get(each.type_id) for each in found}
        for place, (record_id, target) in to_records.items():
            if record_id not in types or target not in (None, types[record_id]):
                raise invalid(place, f"is not the id of a {f'`{target}` ' if target else ''}record")


async def _store(tx: Queries, changes: Sequence[Change]) -> None:
    if gone := [change.record.id for change in changes if change.after is None]:
        await tx.all(_DELETE, ids=gone)
    if not (kept := [change for change in changes if change.after]):
        return
    try:
        numbers = dict(await tx.all(_SAVE, records_json=[vars(each.record) for each in kept]))
    except asyncpg.UniqueViolationError:
        raise _taken("externalId") from None
    for change in kept:
        change.record.number = numbers[change.record.id]
    if changed := [change.record.id for change in kept if change.before]:
        await tx.all(_UNMEASURE, ids=changed)
    if rows := [vars(row) for each in kept for row in measures_of(each.type, each.record)]:
        await tx.all(_MEASURE, record_measures_json=rows)


async def _remember(tx: Queries, actor: Actor, changes: Sequence[Change]) -> None:
    entries = []
    for change in changes:
        before, record = change.before, change.record
        assert change.kind is not None
        if before and (before.owner_id, before.visibility) != (record.owner_id, record.visibility):
            seen = {"owner": record.owner_id, "seen_by": record.visibility}
            await tx.all(_MOVE_HISTORY, wanted=record.id, **seen)
        entry = RecordChange(
            id=new_id("rch"),
            record_id=record.id,
            kind=change.kind,
            differences=change.differences,
            member_id=actor.caller.member_id,
            definition_id=actor.definition_id,
            run_id=actor.run_id,
            session_id=actor.session_id,
            call_id=actor.call_id,
            **record.model_dump(include={"workspace_id", "type_id", "owner_id", "visibility"}),
            title=record.title,
        )
        entries.append(vars(entry))
    await tx.all(_REMEMBER, record_changes_json=entries)
    await note_changes(tx, actor, changes, [entry["id"] for entry in entries])
