"""Reads what has changed lately in many people's inboxes, in the same few statements for all."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import (
    ARRAY,
    Select,
    bindparam,
    false,
    func,
    literal_column,
    null,
    select,
    true,
    union_all,
)

from infra.database import Queries, Statement, as_record, as_row
from models.base import ID, INSTANT
from models.inbox import Notification, notifications, tombstones
from models.sessions import Participant, Session, participants, sessions
from services.access import ANY_ID, IDS, visible_notifications, visible_sessions
from services.inbox.reading import PERSON, Inbox, for_each_person, inboxes_of
from services.participants import first_people, names_for

OVERLAP = timedelta(seconds=15)  # a row is stamped before its transaction commits
ROWS_AT_ONCE = 200  # for one subscriber

_asking = (
    func.unnest(IDS, bindparam("since", type_=ARRAY(INSTANT)))
    .table_valued("id", "since", with_ordinality="number")
    .render_derived("person")
)
_since = func.coalesce(literal_column("person.since", INSTANT), func.now()) - OVERLAP
# With one bound only, Postgres expects a third of all rows, and reads the whole table.
_ever = literal_column("'infinity'", INSTANT)
_stamped = union_all(
    *(
        select(key.table.c.changed_at, key.label("id"), gone.label("gone")).where(
            key.table.c.member_id == PERSON, key.table.c.changed_at.between(_since, _ever)
        )
        for key, gone in (
            (participants.c.session_id, false()),
            (tombstones.c.session_id, true()),
            (notifications.c.id, false()),
        )
    )
).lateral()
_STAMPS = Statement(
    union_all(
        select(_asking.c.number, _stamped).join_from(_asking, _stamped, true()),
        select(null(), func.now(), null(), null()),
    ),
    lambda record: (record["number"], Stamp(record["changed_at"], record["id"], record["gone"])),
)
_pairs = (
    func.unnest(IDS, bindparam("row_ids", type_=ARRAY(ID)))
    .table_valued("id", "row_id")
    .render_derived("person")
)
_ROW_ID = literal_column("person.row_id", ID)


def _for_each_pair(row: Select[Any]) -> Select[Any]:
    found = row.offset(literal_column("0")).lateral()  # keeps Postgres looking each one up
    return select(found).join_from(_pairs, found, true())


_NOTICES = Statement(
    _for_each_pair(for_each_person(visible_notifications()).where(notifications.c.id == _ROW_ID)),
    as_row(Notification),
)
_OWN_ROWS = Statement(
    _for_each_pair(
        select(participants).where(
            participants.c.member_id == PERSON,
            participants.c.session_id == _ROW_ID,
            visible_sessions(PERSON).where(sessions.c.id == _ROW_ID).exists(),
        )
    ),
    as_row(Participant),
)
_SESSIONS = Statement(select(sessions).where(sessions.c.id == ANY_ID), as_row(Session))
_PEOPLE = Statement(
    select(func.array_agg(participants.c.member_id).label("ids"))
    .where(participants.c.session_id == ANY_ID)
    .group_by(participants.c.session_id),
    as_record,
)


class Stamp(NamedTuple):
    changed_at: datetime
    id: str
    # Sent even if the person is back in the session by now, since their notifications went.
    gone: bool


@dataclass(eq=False, slots=True)
class Place:
    """How far one subscriber has got. It holds no rows, so a slow one is sent none that is old."""

    member_id: str
    read_at: datetime | None = None
    seen: set[tuple[datetime, str]] = field(default_factory=set)
    unsent: list[Stamp] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Change:
    inbox: Inbox
    notification: Notification | None = None
    session: Session | None = None
    removed_session_id: str | None = None


@dataclass(slots=True)
class Batch:
    """One subscriber's changes, and what their fields would load, by the id of its session."""

    changes: list[Change] = field(default_factory=list)
    sessions: dict[str, Session] = field(default_factory=dict)
    own_rows: dict[str, Participant] = field(default_factory=dict)
    names: dict[str, list[str]] = field(default_factory=dict)


async def people_in(db: Queries, session_ids: list[str]) -> set[str] | None:
    """None if one of the sessions has been purged, and so could have been anyone's."""
    found = await db.all(_PEOPLE, ids=session_ids)
    return set().union(*(row["ids"] for row in found)) if len(found) == len(session_ids) else None


async def first_batch(db: Queries, place: Place) -> Batch:
    await _read_stamps(db, [place])
    place.unsent.clear()
    (inbox,) = (await inboxes_of(db, [place.member_id])).values()
    return Batch([Change(inbox)])


async def next_batches(db: Queries, places: Sequence[Place]) -> dict[Place, Batch]:
    """Stamps are read before their rows, so whatever changes in between is sent once more.

    If it fails, the next call goes on from the same places.
    """
    await _read_stamps(db, [place for place in places if not place.unsent])
    due = {place: place.unsent[:ROWS_AT_ONCE] for place in places if place.unsent}
    if not due:
        return {}
    rows = await _Rows.read(db, {(p.member_id, s.id) for p, stamps in due.items() for s in stamps})
    for place in due:
        del place.unsent[:ROWS_AT_ONCE]
    return {place: rows.batch(place.member_id, stamps) for place, stamps in due.items()}


async def _read_stamps(db: Queries, places: Sequence[Place]) -> None:
    found: dict[int | None, list[Stamp]] = {}
    ids, since = [place.member_id for place in places], [place.read_at for place in places]
    for number, stamp in await db.all(_STAMPS, ids=ids, since=since):
        found.setdefault(number, []).append(stamp)
    (clock,) = found[None]
    for number, place in enumerate(places, 1):
        stamps = found.get(number, ())
        place.unsent = sorted(stamp for stamp in stamps if stamp[:2] not in place.seen)
        place.read_at, place.seen = clock.changed_at, {stamp[:2] for stamp in stamps}


@dataclass(frozen=True, slots=True)
class _Rows:
    notices: dict[tuple[str, str], Notification]
    sessions: dict[str, Session]
    people: dict[str, dict[str, str]]
    own_rows: dict[tuple[str, str], Participant]
    inboxes: dict[str, Inbox]

    @staticmethod
    async def read(db: Queries, wanted: set[tuple[str, str]]) -> "_Rows":
        """Who may see a session is read after the session, so nobody gets what followed removal."""
        opened = {pair for pair in wanted if pair[1].startswith("ses_")}
        notices = await db.all(_NOTICES, **_columns(wanted - opened)) if wanted - opened else []
        opened |= {(row.member_id, row.session_id) for row in notices if row.session_id}
        found = await db.all(_SESSIONS, ids=list({key for _, key in opened}))
        untitled = [row.id for row in found if row.invited_count and not row.title]
        people = await first_people(db, None, untitled) if untitled else {}
        own_rows = await db.all(_OWN_ROWS, **_columns(opened))
        return _Rows(
            {(row.member_id, row.id): row for row in notices},
            {row.id: row for row in found},
            people,
            {(row.member_id, row.session_id): row for row in own_rows},
            await inboxes_of(db, list({member_id for member_id, _ in wanted})),
        )

    def batch(self, member_id: str, stamps: list[Stamp]) -> Batch:
        batch, inbox = Batch(), self.inboxes[member_id]
        for _, key, gone in stamps:
            if notice := self.notices.get((member_id, key)):
                self._open(batch, member_id, notice.session_id or "")
                batch.changes.append(Change(inbox, notice))
            elif not gone and (session := self._open(batch, member_id, key)):
                batch.changes.append(Change(inbox, session=session))
            elif key.startswith("ses_"):
                batch.changes.append(Change(inbox, removed_session_id=key))
        return batch

    def _open(self, batch: Batch, member_id: str, key: str) -> Session | None:
        own, session = self.own_rows.get((member_id, key)), self.sessions.get(key)
        if not (own and session):
            return None
        batch.sessions[key], batch.own_rows[key] = session, own
        if key in self.people:
            batch.names[key] = names_for(member_id, self.people[key])
        return session


def _columns(pairs: Collection[tuple[str, str]]) -> dict[str, list[str]]:
    return {"ids": [pair[0] for pair in pairs], "row_ids": [pair[1] for pair in pairs]}
