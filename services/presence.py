"""Who may watch a session's presence, and who may say that they are typing."""

from infra.database import Statement, as_row
from models.sessions import ParticipantRole, Session, sessions
from services.access import CALLERS_ROLE, ONE_ID, Caller, visible_sessions
from services.context import Context
from services.errors import Code, Refusal, not_found
from services.ports import PresenceBatches
from services.turns.people import require_writable

_read_session = as_row(Session)
_WITH_ROLE = Statement(
    visible_sessions()
    .add_columns(CALLERS_ROLE.scalar_subquery().label("role"))
    .where(sessions.c.id == ONE_ID),
    lambda record: (_read_session(record), record["role"]),
)


async def joined_session(
    ctx: Context, caller: Caller, session_id: str
) -> tuple[Session, ParticipantRole]:
    """A session that the caller takes part in, which is more than being able to open it."""
    caller.person()
    if (found := await ctx.db.first(_WITH_ROLE, wanted=session_id, **caller.scope)) is None:
        raise not_found("session")
    session, role = found
    if role is None:
        raise Refusal(Code.FORBIDDEN, "Only a session's participants can do this.")
    return session, ParticipantRole(role)


async def watch_presence(ctx: Context, caller: Caller, session_id: str) -> PresenceBatches:
    await joined_session(ctx, caller, session_id)
    return ctx.presence.watch(caller, session_id)


async def set_typing(ctx: Context, caller: Caller, session_id: str, typing: bool) -> None:
    member = caller.chatting()
    session, role = await joined_session(ctx, caller, session_id)
    if role == ParticipantRole.VIEW:
        message = "This needs the POST or ASK role in the session, and yours is VIEW."
        raise Refusal(Code.FORBIDDEN, message)
    if typing:
        require_writable(session)
    ctx.presence.set_typing(session_id, member, typing)
