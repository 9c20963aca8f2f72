"""How far each person has read each session."""

from sqlalchemy import Integer, bindparam, case, func, update

from infra.database import Statement, as_record
from models.inbox import NotificationType, notifications
from models.sessions import UNREAD, Session, participants
from models.signals import Changed, inbox_topic
from services.access import CALLER, ONE_ID, Caller
from services.context import Context
from services.errors import invalid, not_found
from services.inbox.reading import marking_read
from services.session_lists import find_session

_MINE = participants.c.member_id == CALLER
_UNOPENED = participants.c.invited_at.is_not(None) & (participants.c.read_position == 0)
_POSITION = bindparam("position", type_=Integer)
_MARK = Statement(
    update(participants)
    .where(_MINE, participants.c.session_id == ONE_ID, participants.c.read_position < _POSITION)
    .values(
        read_position=_POSITION,
        changed_at=case(
            (UNREAD | _UNOPENED, func.clock_timestamp()), else_=participants.c.changed_at
        ),
    )
    .returning(participants.c.session_id),
    as_record,
)
_OPEN_INVITATION = Statement(
    marking_read(
        notifications.c.member_id == CALLER,
        notifications.c.session_id == ONE_ID,
        notifications.c.type == NotificationType.INVITATION,
    ),
    as_record,
)


async def mark_session_read(
    ctx: Context, caller: Caller, session_id: str, through: int | None
) -> Session:
    """A mark never moves back, nor past the last message."""
    member = caller.person()
    if through is not None and through < 0:
        raise invalid("throughPosition", "must be the `position` of a message, from 0")
    if (session := await find_session(ctx, caller, session_id)) is None:
        raise not_found("session")
    end = session.next_position
    position = end if through is None else min(through + 1, end)
    if await ctx.db.first(_MARK, wanted=session_id, position=position, **caller.scope):
        if session.owner_id != member.id:
            await ctx.db.all(_OPEN_INVITATION, wanted=session_id, **caller.scope)
        ctx.bus.publish(Changed(inbox_topic(member.id)))
    return session
