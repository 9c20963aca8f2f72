"""Makes, changes and deletes object types. What takes `tx` needs one from `restocking`."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy import (
    JSON,
    ColumnElement,
    Text,
    cast,
    delete,
    func,
    insert,
    literal,
    select,
    update,
)
from sqlalchemy.dialects.postgresql import JSONPATH

from infra.database import INDEX_SCANS, Queries, Statement, as_row
from models.base import new_id, now
from models.records import ChangeKind, ObjectType, measures, object_types, record_changes, records
from services.access import Caller
from services.audit.recording import record
from services.context import Context
from services.errors import Code, Refusal, invalid, not_found
from services.permissions import Permission
from services.records.access import visible_types
from services.records.shapes import Misfit, Shape, checked_shape, misfits
from services.records.terms import path_to, set_term
from services.records.watching import switch_off_misfits
from services.tools.shelves import restocking

MAX_TYPES = 100
TITLE_CHARACTERS = 200

_ALL = Statement(visible_types().order_by(object_types.c.key), as_row(ObjectType))
_VALUES = records.c["values"]


async def workspace_types(db: Queries, workspace_id: str) -> list[ObjectType]:
    return await db.all(_ALL, workspace=workspace_id)


def find_type(kinds: Sequence[ObjectType], name: str) -> ObjectType | None:
    """By its id, or by its key in any letter case."""
    return next((k for k in kinds if name == k.id or name.lower() == k.key.lower()), None)


def type_named(kinds: Sequence[ObjectType], name: str, field: str = "type") -> ObjectType:
    if found := find_type(kinds, name):
        return found
    message = f"`{field}` is not the key or id of an object type."
    raise Refusal(Code.NOT_FOUND, message, field=field)


def stale(what: str, version: int, field: str = "expectedVersion") -> Refusal:
    message = f"`{field}` is out of date: the {what} is at version {version}. Read it again."
    return Refusal(Code.CONFLICT, message, field=field)


async def create_type(ctx: Context, caller: Caller, shape: Shape) -> ObjectType:
    caller.require(Permission.MANAGE_RECORDS)
    async with restocking(ctx.db, caller.workspace_id) as tx:
        return await add_type(tx, caller, shape)


async def update_type(
    ctx: Context,
    caller: Caller,
    name: str,
    fields: Mapping[str, Any],
    discard: Collection[str],
    expected_version: int | None,
) -> ObjectType:
    """`fields` are those of `Shape` that change."""
    caller.require(Permission.MANAGE_RECORDS)
    async with restocking(ctx.db, caller.workspace_id) as tx:
        before = await lock_type(tx, caller, name)
        if expected_version not in (None, before.version):
            raise stale("type", before.version)
        return await change_type(tx, caller, before, replace(Shape.of(before), **fields), discard)


async def delete_type(ctx: Context, caller: Caller, name: str, with_records: bool) -> str:
    caller.require(Permission.MANAGE_RECORDS)
    async with restocking(ctx.db, caller.workspace_id, INDEX_SCANS) as tx:
        kind = await lock_type(tx, caller, name)
        await remove_type(tx, caller, kind, with_records=with_records)
    return kind.id


async def lock_type(tx: Queries, caller: Caller, name: str) -> ObjectType:
    """Waits for the writes of its records that are under way, and holds up later ones."""
    if (kind := find_type(await workspace_types(tx, caller.workspace_id), name)) is None:
        raise not_found("object type")
    await tx.run(select(object_types.c.id).where(object_types.c.id == kind.id).with_for_update())
    return kind


async def add_type(
    tx: Queries, caller: Caller, shape: Shape, coming: Collection[str] = ()
) -> ObjectType:
    """`coming` are the keys of types that the same transaction is yet to add."""
    caller.require(Permission.MANAGE_RECORDS)
    others = await workspace_types(tx, caller.workspace_id)
    shape = checked_shape(shape, [*coming, *(each.key for each in others)])
    if find_type(others, shape.key):
        raise Refusal(Code.CONFLICT, f"There is already a type `{shape.key}`.", field="key")
    if len(others) >= MAX_TYPES:
        message = f"A workspace can have {MAX_TYPES} object types. Delete one first."
        raise Refusal(Code.LIMIT_EXCEEDED, message)
    kind = ObjectType(id=new_id("obj"), workspace_id=caller.workspace_id, **_columns(shape))
    await tx.run(insert(object_types).values(kind.model_dump()))
    await record(tx, caller, "object_type.created", kind.id, key=kind.key)
    return kind


async def change_type(
    tx: Queries,
    caller: Caller,
    before: ObjectType,
    shape: Shape,
    discard: Collection[str] = (),
    coming: Collection[str] = (),
) -> ObjectType:
    """`before` is from `lock_type`. Values that no longer fit go only if `discard` says so."""
    caller.require(Permission.MANAGE_RECORDS)
    others = await workspace_types(tx, caller.workspace_id)
    shape = checked_shape(shape, [*coming, *(each.key for each in others)])
    if shape == Shape.of(before):
        return before
    cleared = await check_stored(tx, before, shape, discard)
    for misfit in cleared:
        await _clear(tx, caller, before, misfit)
    if shape.title_attribute != before.title_attribute or shape.title_attribute in discard:
        value = _VALUES.op("->>")(literal(shape.title_attribute, Text))
        title = func.left(func.coalesce(value, ""), TITLE_CHARACTERS)
        retitled = update(records).where(records.c.type_id == before.id, records.c.title != title)
        await tx.run(retitled.values(title=title))
    changes = _columns(shape) | {"version": before.version + 1, "updated_at": now()}
    await tx.run(update(object_types).where(object_types.c.id == before.id).values(changes))
    discarded = ",".join(each.key for each in cleared)
    await record(tx, caller, "object_type.updated", before.id, key=before.key, discarded=discarded)
    after = before.model_copy(update=changes)
    await switch_off_misfits(tx, after)
    return after


async def check_stored(
    db: Queries, before: ObjectType, shape: Shape, discard: Collection[str]
) -> list[Misfit]:
    """What a checked shape would clear, if the records allow it. It changes nothing."""
    found = {m.key: m for m in misfits(before, shape) if await _any(db, before, m.test)}
    for key, misfit in found.items():
        if key not in discard:
            problem = f"Some records have values of `{key}` that {misfit.cause}."
            advice = f"Change those first, or list `{key}` in `discardValues` to clear them."
            raise Refusal(Code.CONFLICT, f"{problem} {advice}", field="attributes")
    required = {each.key for each in before.attributes if each.required}
    for index, each in enumerate(shape.attributes):
        may_lack = each.required and each.key not in required
        if (each.required and each.key in found) or (
            may_lack and await _any(db, before, f"!exists({path_to(each.key)})")
        ):
            problem = f"cannot be true while some records would have no `{each.key}`"
            raise invalid(f"attributes.{index}.required", f"{problem}; fill it in first")
    return list(found.values())


async def remove_type(tx: Queries, caller: Caller, kind: ObjectType, *, with_records: bool) -> None:
    """`kind` is from `lock_type`."""
    caller.require(Permission.MANAGE_RECORDS)
    for other in await workspace_types(tx, caller.workspace_id):
        for attribute in other.attributes:
            if attribute.target == kind.key and other.id != kind.id:
                message = f"`{other.key}.{attribute.key}` points to this type. Change that first."
                raise Refusal(Code.CONFLICT, message)
    if not with_records and await _any(tx, kind, "true"):
        message = "The type has records. Pass `deleteRecords: true` to delete them with it."
        raise Refusal(Code.CONFLICT, message, field="deleteRecords")
    await tx.run(delete(object_types).where(object_types.c.id == kind.id))
    await switch_off_misfits(tx, kind, deleted=True)
    await record(tx, caller, "object_type.deleted", kind.id, key=kind.key)


def _columns(shape: Shape) -> dict[str, Any]:
    return {name: getattr(shape, name) for name in Shape.__dataclass_fields__}


def _those(kind: ObjectType, test: str) -> ColumnElement[bool]:
    path = select(cast(literal(test, Text), JSONPATH)).scalar_subquery()
    return (records.c.type_id == kind.id) & _VALUES.bool_op("@@")(path)


async def _any(db: Queries, kind: ObjectType, test: str) -> bool:
    """Private records count too."""
    return bool(await db.run(select(records.c.id).where(_those(kind, test)).limit(1)))


async def _clear(tx: Queries, caller: Caller, kind: ObjectType, misfit: Misfit) -> None:
    """In SQL, since there may be millions. Each history keeps the value, and no trigger fires."""
    those, key = _those(kind, misfit.test), literal(misfit.key, Text)
    old = func.json_build_object("attribute", key, "old", _VALUES.op("->")(key), "new", None)
    entry: dict[str, Any] = {
        "id": func.concat(new_id("rch")[:-10], func.lpad(func.to_hex(records.c.number), 10, "0")),
        "record_id": records.c.id,
        "kind": literal(ChangeKind.UPDATED.value),
        "differences": func.json_build_array(old, type_=JSON),
        "member_id": literal(caller.member_id, Text),
        "created_at": func.now(),
    }
    entry |= {c.key: c for c in records.c["workspace_id", "type_id", "owner_id", "visibility"]}
    entry["title"] = records.c.title
    entries = select(*entry.values()).where(those)
    await tx.run(insert(record_changes).from_select(list(entry), entries))
    measured = (measures.c.type_id == kind.id) & (measures.c.attribute == misfit.key)
    await tx.run(delete(measures).where(measured))
    changes = {
        "values": _VALUES.op("-")(key),
        "terms": func.regexp_replace(records.c.terms, f"{set_term(misfit.key)} [^:]*", ""),
        "version": records.c.version + 1,
        "updated_at": now(),
    }
    await tx.run(update(records).where(those).values(changes))
