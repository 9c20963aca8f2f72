"""Keeps, reads, publishes and discards a session's draft of object types."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import delete, select, update
from sqlalchemy.dialects.postgresql import insert

from infra.database import Queries, Statement, as_row
from models.base import now
from models.events import EventType
from models.records import AttributeType, ObjectType, Record, records
from models.schema_drafts import DraftAction, SchemaDraft, schema_drafts
from models.sessions import Session
from services.access import ONE_ID, Caller, within_visible_sessions
from services.architect import drafting
from services.architect.drafting import Compared, Note, concerning
from services.context import Context
from services.errors import Code, Refusal, not_found
from services.permissions import Permission
from services.records import object_types
from services.records.changes import Action, Actor, Write
from services.records.object_types import type_named, workspace_types
from services.records.shapes import Shape
from services.records.values import Typist
from services.records.writing import write_records
from services.tools.shelves import restock
from services.turns.commit import Commits, committing, whole
from services.turns.edit import Edit
from services.turns.people import require_asker, require_writable

_ITS = schema_drafts.c.session_id == ONE_ID
_VISIBLE = Statement(within_visible_sessions(schema_drafts).where(_ITS), as_row(SchemaDraft))
_LOCK_VISIBLE = Statement(
    within_visible_sessions(schema_drafts).where(_ITS).with_for_update(of=schema_drafts),
    as_row(SchemaDraft),
)


@dataclass(frozen=True, slots=True)
class DraftView:
    draft: SchemaDraft
    types: list[Compared]
    problem: str | None


@dataclass(frozen=True, slots=True)
class Published:
    types: list[ObjectType]  # those added or changed
    records: list[Record]


async def read_draft(ctx: Context, caller: Caller, session_id: str) -> DraftView | None:
    if (draft := await ctx.db.first(_VISIBLE, wanted=session_id, **caller.scope)) is None:
        return None
    live = await workspace_types(ctx.db, caller.workspace_id)
    return DraftView(draft, drafting.compared(draft, live), await _problem(draft, live))


async def change_draft(
    ctx: Context, caller: Caller, session: Session, given: Mapping[str, Any], typist: Typist
) -> SchemaDraft:
    """All of it or none. The draft and its events are stored together."""
    caller.require(Permission.MANAGE_RECORDS)

    async def change() -> SchemaDraft:
        async with committing(ctx) as commits:
            tx = commits.tx
            draft = await _lock_or_start(tx, session)
            live = await workspace_types(tx, caller.workspace_id)
            notes = await asyncio.to_thread(drafting.change_draft, draft, live, given, typist)
            for key in {note["type"] for note in notes if "sample" not in note}:
                await _check_records(tx, draft, live, key)
            if notes:
                draft.revision = (await _announce(commits, caller, session.id, notes)).seq
                draft.updated_at = now()
            await _store(tx, draft)
        return draft

    return await whole(ctx, change())


async def publish_draft(
    ctx: Context, caller: Caller, session_id: str, expected_revision: int | None
) -> Published:
    caller.chatting()
    caller.require(Permission.MANAGE_RECORDS)

    async def publish() -> Published:
        async with committing(ctx) as commits:
            tx = commits.tx
            await restock(tx, caller.workspace_id)
            draft = await _take(tx, caller, session_id, expected_revision)
            live = await workspace_types(tx, caller.workspace_id)
            if problem := await _problem(draft, live):
                raise Refusal(Code.CONFLICT, problem)
            kinds = await _write_types(tx, caller, draft, live)
            made = await _write_samples(tx, Actor(caller, session_id=session_id), draft, live)
            await _announce(commits, caller, session_id, [{"action": DraftAction.PUBLISH}])
        return Published(kinds, made)

    return await whole(ctx, publish())


async def discard_draft(
    ctx: Context, caller: Caller, session_id: str, expected_revision: int | None
) -> Session:
    caller.chatting()

    async def discard() -> Session:
        async with committing(ctx) as commits:
            await _take(commits.tx, caller, session_id, expected_revision)
            notes: list[Note] = [{"action": DraftAction.DISCARD}]
            session = await _announce(commits, caller, session_id, notes)
            if session.owner_id != caller.member_id:
                caller.require(Permission.MANAGE_RECORDS)
        return session

    return await whole(ctx, discard())


async def _problem(draft: SchemaDraft, live: Sequence[ObjectType]) -> str | None:
    try:
        await asyncio.to_thread(drafting.checked_samples, draft, live, Typist())
    except Refusal as refusal:
        return refusal.message
    return None


async def _lock_or_start(tx: Queries, session: Session) -> SchemaDraft:
    empty = SchemaDraft(session_id=session.id, workspace_id=session.workspace_id)
    starting = insert(schema_drafts).values(empty.model_dump())
    locking = starting.on_conflict_do_update(
        index_elements=["session_id"], set_={"revision": schema_drafts.c.revision}
    )
    (record,) = await tx.run(locking.returning(schema_drafts))
    return SchemaDraft(**record)


async def _take(tx: Queries, caller: Caller, session_id: str, expected: int | None) -> SchemaDraft:
    if (draft := await tx.first(_LOCK_VISIBLE, wanted=session_id, **caller.scope)) is None:
        raise not_found("draft")
    if expected not in (None, draft.revision):
        message = f"The draft is at revision {draft.revision} now. Read it again."
        raise Refusal(Code.CONFLICT, message, field="expectedRevision")
    await tx.run(delete(schema_drafts).where(schema_drafts.c.session_id == session_id))
    return draft


async def _store(tx: Queries, draft: SchemaDraft) -> None:
    """An empty draft is no draft."""
    its = schema_drafts.c.session_id == draft.session_id
    if draft.types or draft.samples:
        await tx.run(update(schema_drafts).where(its).values(draft.model_dump()))
    else:
        await tx.run(delete(schema_drafts).where(its))


async def _announce(
    commits: Commits, caller: Caller, session_id: str, notes: list[Note]
) -> Session:
    """Last, since a session is locked after all else. So this is where a role is checked."""
    state = await commits.lock_visible(session_id, caller)
    require_asker(state, caller)
    require_writable(state.session)

    def emit(edit: Edit) -> None:
        for note in notes:
            edit.emit(EventType.SCHEMA_DRAFT, detail=note)

    return (await commits.apply(state, emit)).session


async def _check_records(
    tx: Queries, draft: SchemaDraft, live: Sequence[ObjectType], key: str
) -> None:
    """So that the model hears of it now. Publishing checks again."""
    if (drafted := draft.types.get(key)) is None or drafted.base is None:
        return
    kind = type_named(live, key)
    with concerning(f"Type `{key}`"):
        if drafted.wanted:
            await object_types.check_stored(tx, kind, Shape.of(drafted.wanted), drafted.discard)
        else:
            await _require_empty(tx, kind)


async def _require_empty(tx: Queries, kind: ObjectType) -> None:
    if await tx.run(select(records.c.id).where(records.c.type_id == kind.id).limit(1)):
        raise Refusal(Code.CONFLICT, "It has records, and a draft never deletes any.")


async def _write_types(
    tx: Queries, caller: Caller, draft: SchemaDraft, live: Sequence[ObjectType]
) -> list[ObjectType]:
    sampled = {sample.type for sample in draft.samples.values()}
    for kind in sorted(live, key=lambda each: each.id):  # as writers of records take them
        if kind.key in draft.types or kind.key in sampled:
            await object_types.lock_type(tx, caller, kind.id)
    written, leaving = [], []
    for key, drafted in draft.types.items():
        if drafted.wanted is None:
            leaving.append(type_named(live, key))
            continue
        shape = Shape.of(drafted.wanted)
        with concerning(f"Type `{key}`"):
            if drafted.base:
                before = type_named(live, key)
                kind = await object_types.change_type(
                    tx, caller, before, shape, drafted.discard, draft.types
                )
            else:
                kind = await object_types.add_type(tx, caller, shape, draft.types)
        written.append(kind)
    while leaving:  # those that others point to go last
        targets = {a.target for each in leaving for a in each.attributes if a.target != each.key}
        leaving.remove(kind := min(leaving, key=lambda each: each.key in targets))
        with concerning(f"Type `{kind.key}`"):
            await _require_empty(tx, kind)
            await object_types.remove_type(tx, caller, kind, with_records=False)
    return written


async def _write_samples(
    tx: Queries, actor: Actor, draft: SchemaDraft, live: Sequence[ObjectType]
) -> list[Record]:
    """One by one, since each may point to an earlier one."""
    kinds, made = drafting.resulting(draft, live), dict[str, Record]()
    for key, sample in draft.samples.items():
        values = dict(sample.values)
        for attribute in type_named(kinds, sample.type).attributes:
            if attribute.type == AttributeType.RECORD and values.get(attribute.key) in made:
                values[attribute.key] = made[values[attribute.key]].id
        with concerning(f"Sample `{key}`"):
            (change,) = await write_records(tx, actor, [Write(Action.CREATE, sample.type, values)])
        made[key] = change.record
    return list(made.values())
