"""Finding a person's session by a name that their client chose."""

import hashlib
import re

import asyncpg
from sqlalchemy import Text, bindparam, insert, select

from infra.database import Statement
from models.sessions import Session
from models.threads import Thread, threads
from services.access import CALLER, Caller
from services.context import Context
from services.errors import not_found
from services.session_lists import find_session
from services.sessions import new_session
from services.turns.commit import committing, whole

_SESSION_ID = re.compile(r"ses_[0-9a-f]{26}")
_NAMED = Statement(
    select(threads.c.session_id).where(
        threads.c.member_id == CALLER, threads.c.digest == bindparam("digest", type_=Text)
    ),
    lambda record: str(record["session_id"]),
)


async def find_thread(ctx: Context, caller: Caller, name: str) -> Session | None:
    """None if the name is still free. A session's id names that session."""
    session_id: str | None = name
    if not _SESSION_ID.fullmatch(name):
        session_id = await ctx.db.first(_NAMED, caller=caller.member_id, digest=_digest(name))
    if session_id is None:
        return None
    if session := await find_session(ctx, caller, session_id):
        return session
    raise not_found("session")


async def open_thread(ctx: Context, caller: Caller, name: str, agent_id: str | None) -> Session:
    """Of requests that race for a free name, one makes the session and all get it."""
    state = await new_session(ctx, caller, agent_id)
    thread = Thread(
        member_id=caller.person().id,
        digest=_digest(name),
        workspace_id=caller.workspace_id,
        session_id=state.session.id,
    )

    async def create() -> Session | None:
        try:
            async with committing(ctx) as commits:
                await commits.tx.run(insert(threads).values(thread.model_dump()))
                return (await commits.apply(state, lambda _: None)).session
        except asyncpg.UniqueViolationError:
            return None

    session = await whole(ctx, create()) or await find_thread(ctx, caller, name)
    assert session is not None
    return session


def _digest(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()
