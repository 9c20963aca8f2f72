"""Shows in a linked thread whether its session is working on it. Nothing depends on this."""

from contextlib import suppress

from sqlalchemy import case, exists, select

from infra.database import Statement
from integrations.common.access import installation_of
from integrations.common.troubles import Broken, Outage
from integrations.slack.client import SlackError, as_bot
from models.thread_links import ThreadLink, thread_links
from models.turns import turns
from models.waits import WaitState, waits
from services.access import ONE_ID
from services.context import Context

_link = thread_links.c
_works = exists().where(
    turns.c.session_id == _link.session_id, turns.c.link_id == _link.id, turns.c.outcome.is_(None)
)
_waits = exists().where(
    waits.c.session_id == _link.session_id,
    waits.c.link_id == _link.id,
    waits.c.state == WaitState.OPEN,
    waits.c.child_id.is_(None),
)
_status = case((_works, "processing"), (_waits, "suspended"), else_="active")
_STATUS = Statement(
    select(_status.label("status")).where(_link.id == ONE_ID), lambda record: str(record["status"])
)


async def show_status(ctx: Context, link: ThreadLink) -> None:
    """It looks again after each call, since another job's may have overtaken it."""
    installation, shown = await installation_of(ctx.db, link.installation_id), None
    if installation is None or installation.problem:
        return
    with suppress(Outage, Broken, SlackError):
        async with as_bot(ctx, installation) as slack:
            while (status := await ctx.db.first(_STATUS, wanted=link.id)) not in (None, shown):
                shown = status
                await slack.agents_sessions_setStatus(
                    channel_id=link.place, thread_ts=link.thread, status=status or ""
                )
