"""Who takes part in a session: inviting, removing and listing them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import msgspec
from pydantic_core import to_json
from sqlalchemy import Select, bindparam, delete, func, insert, select, true, update

from infra.database import Queries, Record, Statement, as_record, as_row
from models.base import ID, now, rows_from_json
from models.inbox import NotificationType, notifications, tombstones
from models.parts import ChangeKind, ChangePart
from models.people import MemberStatus, members
from models.sessions import (
    Participant,
    ParticipantRole,
    Session,
    SessionKind,
    participants,
    sessions,
)
from models.signals import Changed, inbox_topic
from services.access import ANY_ID, CALLER, ONE_ID, WORKSPACE, Caller, visible_sessions
from services.context import Context
from services.errors import Code, Refusal, check_length, invalid, not_found
from services.paging import LIMIT, Page, forward_pages, read_cursor, rows_to_fetch
from services.turns.commit import Commits, committing, whole
from services.turns.edit import Edit, State
from services.turns.notices import send_notice
from services.turns.people import add_change, lapse, require_owner, require_writable

MAX_PARTICIPANTS = 1000
NAMES_IN_A_TITLE = 3

_Cursor: Any = Annotated[str, msgspec.Meta(pattern=r"^mem_\w+$")]
_row = participants.c
_AMONG = Statement(
    select(participants).where(_row.session_id == ONE_ID, _row.member_id == ANY_ID),
    as_row(Participant),
)
_OWN = Statement(
    select(participants).where(_row.member_id == CALLER, _row.session_id == ANY_ID),
    as_row(Participant),
)
_ACTIVE = Statement(
    select(members.c.id).where(
        members.c.id == ANY_ID,
        members.c.workspace_id == WORKSPACE,
        members.c.status == MemberStatus.ACTIVE,
    ),
    as_record,
)
_INSERT = Statement(
    insert(participants).from_select(_row.keys(), select(rows_from_json(participants)), False),
    as_record,
)
_some = (
    select(participants)
    .where(_row.session_id == sessions.c.id, _row.member_id > bindparam("after", type_=ID))
    .order_by(_row.member_id)
    .limit(LIMIT)
    .lateral()
)
_pages = visible_sessions().join(_some, true()).where(sessions.c.id == ANY_ID)
_PAGES = Statement(_pages.with_only_columns(_some).order_by(_some.c.member_id), as_row(Participant))


def _naming(among: Select[Any]) -> Statement[Record]:
    name = select(members.c.name).where(members.c.id == _some.c.member_id).scalar_subquery()
    people = among.join(_some, true()).where(sessions.c.id == ANY_ID).order_by(_some.c.member_id)
    columns = _some.c["session_id", "member_id"]
    return Statement(people.with_only_columns(*columns, name.label("name")), as_record)


_NAMES, _ANYONES_NAMES = _naming(visible_sessions()), _naming(select(sessions))


@dataclass(frozen=True, slots=True)
class Invitation:
    member_id: str
    role: ParticipantRole
    note: str | None = None


async def own_rows(ctx: Context, caller: Caller, session_ids: list[str]) -> list[Participant]:
    return await ctx.db.all(_OWN, ids=session_ids, **caller.scope)


async def taking_part(ctx: Context, session_id: str, member_ids: Sequence[str]) -> set[str]:
    return {row.member_id for row in await ctx.db.all(_AMONG, wanted=session_id, ids=member_ids)}


async def participant_pages(
    ctx: Context, caller: Caller, ids: list[str], first: int, after: str | None
) -> dict[str, Page[Participant]]:
    rows = await ctx.db.all(
        _PAGES,
        ids=ids,
        after="" if after is None else read_cursor("after", after, _Cursor),
        page_limit=rows_to_fetch("first", first),
        **caller.scope,
    )
    found = ((row.session_id, row) for row in rows)
    return forward_pages(ids, found, first, after, lambda row: row.member_id)


async def some_names(ctx: Context, caller: Caller, ids: list[str]) -> dict[str, list[str]]:
    """For each session, a few of the people whom the caller shares it with."""
    found = await first_people(ctx.db, caller, ids)
    return {key: names_for(caller.member_id, people) for key, people in found.items()}


async def first_people(
    db: Queries, caller: Caller | None, ids: list[str]
) -> dict[str, dict[str, str]]:
    """For each session that `caller` can see (None is the server itself), some names by id."""
    naming, scope = (_NAMES, caller.scope) if caller else (_ANYONES_NAMES, {})
    found: dict[str, dict[str, str]] = {session_id: {} for session_id in ids}
    limit = NAMES_IN_A_TITLE + 1  # one of them may be the reader
    for row in await db.all(naming, ids=ids, after="", page_limit=limit, **scope):
        found[row["session_id"]][row["member_id"]] = row["name"]
    return found


def names_for(reader_id: str | None, people: dict[str, str]) -> list[str]:
    return [name for key, name in people.items() if key != reader_id][:NAMES_IN_A_TITLE]


async def add_participant(
    ctx: Context, caller: Caller, session_id: str, invitation: Invitation
) -> Session:
    """Of someone who takes part already, it changes the role."""

    async def add() -> Session:
        async with committing(ctx) as commits:
            state = await _lock_own(commits, caller, session_id)
            require_writable(state.session)
            if row := await _invited(commits, state, invitation.member_id):
                return await _change_role(commits, caller, state, row, invitation.role)
            return await invite(commits, caller, state, [invitation])

    return await whole(ctx, add())


async def invite(
    commits: Commits, caller: Caller, state: State, invitations: Sequence[Invitation]
) -> Session:
    """For a session of the caller's that is locked, and people who are not yet in it."""
    session, ids = state.session, [each.member_id for each in invitations]
    if session.invited_count + len(ids) >= MAX_PARTICIPANTS:
        raise Refusal(Code.LIMIT_EXCEEDED, f"A session can have {MAX_PARTICIPANTS:,} participants.")
    if len({session.owner_id, *ids}) <= len(ids):
        raise invalid("invitations", "must name each person once, and not the owner")
    if len(await commits.tx.all(_ACTIVE, ids=ids, **caller.scope)) < len(ids):
        raise not_found("member")
    rows = [_new_row(session, each) for each in invitations]
    given = msgspec.Raw(to_json(rows))
    await commits.tx.all(_INSERT, participants_json=given)

    def announce(edit: Edit) -> None:
        edit.session.invited_count += len(rows)
        for role in dict.fromkeys(row.role for row in rows):
            added = tuple(row.member_id for row in rows if row.role == role)
            add_change(edit, caller.member_id, ChangePart(ChangeKind.ADDED, added, role))
        title = f"{caller.person().name} invited you"
        key = f"invited:{session.id}:{edit.session.seq}"
        for row in rows:
            body = row.note or session.title or ""
            send_notice(edit, row.member_id, NotificationType.INVITATION, key, body, title)

    return (await commits.apply(state, announce)).session


async def remove_participant(
    ctx: Context, caller: Caller, session_id: str, member_id: str
) -> Session:
    """What they wrote stays. Removing someone who is not there changes nothing."""

    async def remove() -> Session:
        async with committing(ctx) as commits:
            state = await _lock_own(commits, caller, session_id)
            session = await take_out(commits, state, member_id, caller.member_id)
        ctx.bus.publish(Changed(inbox_topic(member_id)))
        return session

    return await whole(ctx, remove())


async def take_out(commits: Commits, state: State, member_id: str, actor_id: str | None) -> Session:
    """Of a session that is locked."""

    def announce(edit: Edit) -> None:
        edit.session.invited_count -= 1
        add_change(edit, actor_id, ChangePart(ChangeKind.REMOVED, (member_id,)))
        lapse(edit, member_id)

    if await _invited(commits, state, member_id) is None:
        return state.session
    for table in (participants, notifications):
        theirs = (table.c.session_id == state.session.id, table.c.member_id == member_id)
        await commits.tx.run(delete(table).where(*theirs))
    gone = {"member_id": member_id, "session_id": state.session.id}
    await commits.tx.run(insert(tombstones).values(**gone, changed_at=func.clock_timestamp()))
    return (await commits.apply(state, announce)).session


async def _lock_own(commits: Commits, caller: Caller, session_id: str) -> State:
    state = await commits.lock_visible(session_id, caller)
    require_owner(state.session, caller)
    if state.session.kind != SessionKind.CHAT:
        raise Refusal(Code.INVALID_STATE, "Only a chat can be shared, and this is a run's session.")
    return state


async def _invited(commits: Commits, state: State, member_id: str) -> Participant | None:
    if member_id == state.session.owner_id:
        raise invalid("memberId", "is the session's owner, whose part never changes")
    return await commits.tx.first(_AMONG, wanted=state.session.id, ids=[member_id])


async def _change_role(
    commits: Commits, caller: Caller, state: State, row: Participant, role: ParticipantRole
) -> Session:
    def announce(edit: Edit) -> None:
        add_change(edit, caller.member_id, ChangePart(ChangeKind.ROLE, (row.member_id,), role))
        if role != ParticipantRole.ASK:
            lapse(edit, row.member_id)

    if role == row.role:
        return state.session
    theirs = (_row.session_id == row.session_id, _row.member_id == row.member_id)
    await commits.tx.run(update(participants).where(*theirs).values(role=role))
    return (await commits.apply(state, announce)).session


def _new_row(session: Session, invitation: Invitation) -> Participant:
    note = (invitation.note or "").strip() or None
    check_length("note", note, 500)
    return Participant(
        session_id=session.id,
        member_id=invitation.member_id,
        workspace_id=session.workspace_id,
        kind=session.kind,
        last_activity_at=session.last_activity_at,
        role=invitation.role,
        invited_at=now(),
        note=note,
    )
