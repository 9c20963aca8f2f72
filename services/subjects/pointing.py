"""What a message says of records: the one that is open, and the fields that it picks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
from sqlalchemy import select

from infra.database import Statement
from models.messages import Message
from models.records import ObjectType, Record, records
from models.sessions import sessions
from models.subjects import Pick
from services.access import ONE_ID, Caller
from services.context import Context
from services.errors import invalid, not_found, too_large
from services.records.access import records_by_id, types_by_id
from services.subjects.pinning import change_subject
from services.turns.edit import Edit

MAX_PICKS = 5
MAX_VALUE_CHARACTERS = 10_000

_its_subject = select(records.c.id).where(records.c.id == sessions.c.subject_id)
_DELETED_SUBJECT = Statement(
    select(sessions.c.subject_id).where(
        sessions.c.id == ONE_ID, _its_subject.scalar_subquery().is_(None)
    ),
    lambda record: record["subject_id"],
)


@dataclass(frozen=True, slots=True)
class Picking:
    record_id: str
    attribute: str
    value: Any = None
    unsaved: bool = False  # only then does `value` count


@dataclass(frozen=True, slots=True)
class Pointing:
    open_record_id: str | None
    picks: list[Pick]
    deleted_subject_id: str | None


async def checked_pointing(
    ctx: Context,
    caller: Caller,
    session_id: str | None,
    open_id: str | None,
    pickings: Sequence[Picking],
) -> Pointing:
    """An open record that the sender cannot see is ignored, since it may have just been deleted."""
    if len(pickings) > MAX_PICKS:
        raise too_large("picks", f"{MAX_PICKS} fields")
    if len({(each.record_id, each.attribute) for each in pickings}) < len(pickings):
        raise invalid("picks", "must not repeat a field")
    ids = [open_id or "", *(each.record_id for each in pickings)]
    seen = {record.id: record for record in await records_by_id(ctx, caller, ids)}
    if any(each.record_id not in seen for each in pickings):
        raise not_found("record")
    type_ids = [seen[each.record_id].type_id for each in pickings]
    kinds = {kind.id: kind for kind in await types_by_id(ctx, caller, type_ids)} if type_ids else {}
    picks = [
        _pick(f"picks.{n}", each, seen[each.record_id], kinds.get(type_ids[n]))
        for n, each in enumerate(pickings)
    ]
    if open_id not in seen:
        return Pointing(None, picks, None)
    deleted = await ctx.db.first(_DELETED_SUBJECT, wanted=session_id) if session_id else None
    return Pointing(open_id, picks, deleted)


def _pick(place: str, given: Picking, record: Record, kind: ObjectType | None) -> Pick:
    if (attribute := kind.attribute(given.attribute) if kind else None) is None:
        raise invalid(f"{place}.attribute", "must be the key of one of the record's attributes")
    value = given.value if given.unsaved else record.values.get(attribute.key)
    text = value if isinstance(value, str) else msgspec.json.encode(value).decode()
    if len(text) > MAX_VALUE_CHARACTERS:
        if given.unsaved:
            raise too_large(f"{place}.value", f"{MAX_VALUE_CHARACTERS:,} characters")
        value = f"{text[:MAX_VALUE_CHARACTERS]}…"
    return Pick(record.id, record.title, attribute.key, attribute.name, value, given.unsaved)


def point(edit: Edit, message: Message, pointing: Pointing) -> None:
    """Before the message is accepted, so that the turn which reads it knows the subject."""
    session, opened = edit.session, pointing.open_record_id
    message.open_record_id, message.picks = opened, pointing.picks or None
    if session.subject_id == pointing.deleted_subject_id:
        session.subject_id = None  # which is how it reads already
    if session.subject_id is None and any(pick.record_id == opened for pick in pointing.picks):
        change_subject(edit, message.author_id, opened)


def pickings_of(message: Message) -> list[Picking]:
    """As its sender gave them."""
    return [
        Picking(pick.record_id, pick.attribute, pick.value if pick.unsaved else None, pick.unsaved)
        for pick in message.picks or ()
    ]
