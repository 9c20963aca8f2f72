"""Takes a removed member out of the sessions that they shared, and deletes their private rows."""

from functools import partial

from sqlalchemy import bindparam, select

from infra.database import Statement
from models.base import ID
from models.jobs import LeaveSessions
from models.sessions import participants, sessions
from services.access import ONE_ID
from services.context import Context
from services.participants import take_out
from services.records.leaving import drop_private_rows
from services.turns.commit import committing
from services.turns.people import lapse

SESSIONS_AT_ONCE = 100

_SHARED = Statement(
    select(sessions.c.id)
    .join(participants)
    .where(
        participants.c.member_id == ONE_ID,
        sessions.c.invited_count > 0,
        sessions.c.id > bindparam("after", type_=ID),
    )
    .order_by(sessions.c.id)
    .limit(SESSIONS_AT_ONCE),
    lambda record: str(record["id"]),
)


async def leave_sessions(ctx: Context, job: LeaveSessions) -> None:
    """They stay the owner of their own, where only what was under way in their name ends."""
    member_id, after = job.member_id, ""
    while found := await ctx.db.all(_SHARED, wanted=member_id, after=after):
        for session_id in found:
            async with committing(ctx) as commits:
                state = await commits.lock(session_id)
                if state is None or state.session.deleted_at:
                    continue
                if state.session.owner_id == member_id:
                    await commits.apply(state, partial(lapse, member_id=member_id))
                else:
                    await take_out(commits, state, member_id, None)
        after = found[-1]
    await drop_private_rows(ctx.db, member_id)
