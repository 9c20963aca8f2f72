"""Sends a link's posts, in order and once each.

Slack takes no idempotency key. So an attempt is stored before it is made, each post is marked with
metadata, and after an attempt whose outcome is unknown the thread is searched for that mark first.
"""

import asyncio
from contextlib import suppress
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

import msgspec
import structlog
from sqlalchemy import ColumnElement, delete, func, select, update

from infra.database import Database, Queries, Statement, as_row
from infra.jobs import Job, enqueue
from integrations.common.access import installation_of
from integrations.common.troubles import GIVE_UP_AFTER, Broken, Outage, pause_after
from integrations.slack.client import CALL_SECONDS, QUIETLY, SlackError, Unsure, as_bot, paged
from models.base import now
from models.inbox import NotificationType
from models.jobs import Notify
from models.thread_links import ThreadLink, ThreadPost, thread_links, thread_posts
from services.access import ONE_ID
from services.context import Context

if TYPE_CHECKING:
    from integrations.slack.web import WebClient

log = structlog.get_logger()

MARK = "antiphon_post"
ATTEMPT_SECONDS = 2 * CALL_SECONDS
SETTLE = timedelta(seconds=10)  # for a request that was given up on to land, if it is going to
LEASE = timedelta(seconds=ATTEMPT_SECONDS) + SETTLE
_CLOCKS_DIFFER = timedelta(minutes=5)  # any more, and no signature would verify


class SendPosts(msgspec.Struct, frozen=True):
    link_id: str


_post = thread_posts.c
_LOCK = Statement(
    select(thread_links).where(thread_links.c.id == ONE_ID).with_for_update(key_share=True),
    as_row(ThreadLink),
)
_FIRST = Statement(
    select(thread_posts, func.coalesce(_post.not_before > func.now(), False).label("waits"))
    .where(_post.link_id == ONE_ID)
    .order_by(_post.number)
    .limit(1),
    lambda record: None if record["waits"] else ThreadPost(**record),
)


async def send_posts(ctx: Context, job: SendPosts) -> None:
    """Whoever makes a post wait also queues the job that ends the wait."""
    while claimed := await _claim(ctx.db, job):
        link, post = claimed
        try:
            async with asyncio.timeout(ATTEMPT_SECONDS):
                await _attempt(ctx, link, post)
        except SlackError as error:
            await _give_up(ctx, link, post, error.message)
        except (Outage, Broken, TimeoutError) as trouble:
            if now() - post.created_at < GIVE_UP_AFTER:
                return await _postpone(ctx, post, trouble)
            await _give_up(ctx, link, post, "Slack could not be reached for a week.")
        else:
            await ctx.db.run(delete(thread_posts).where(_this(post)))
    return None


async def _claim(db: Database, job: SendPosts) -> tuple[ThreadLink, ThreadPost] | None:
    """The post keeps `unsure_since` as it was. Its row says unsure, in case this process dies."""
    async with db.transaction() as tx:
        link = await tx.first(_LOCK, wanted=job.link_id)
        if link is None or (post := await tx.first(_FIRST, wanted=link.id)) is None:
            return None
        post.attempts += 1
        await _hold(tx, post, LEASE, post.unsure_since or now())
    return link, post


async def _attempt(ctx: Context, link: ThreadLink, post: ThreadPost) -> None:
    installation = await installation_of(ctx.db, link.installation_id)
    if installation is None or installation.problem:
        raise Outage("The installation is not connected.")
    mark = {"event_type": MARK, "event_payload": {"id": f"{link.id}-{post.number}"}}
    async with as_bot(ctx, installation) as slack:
        if post.unsure_since and await _has_landed(slack, link, mark, post.unsure_since):
            return
        await slack.chat_postMessage(
            channel=link.place, thread_ts=link.thread, text=post.text, metadata=mark, **QUIETLY
        )


async def _has_landed(slack: "WebClient", link: ThreadLink, mark: Any, since: datetime) -> bool:
    """If the bot may not read the thread at all, a second copy is better than none."""
    with suppress(SlackError):
        recent = await paged(
            slack.conversations_replies,
            "messages",
            channel=link.place,
            ts=link.thread,
            oldest=f"{(since - _CLOCKS_DIFFER).timestamp():.6f}",
            include_all_metadata=True,
        )
        return any(message.get("metadata") == mark for message in recent)
    return False


async def _postpone(ctx: Context, post: ThreadPost, trouble: Exception) -> None:
    pause, unsure_since = pause_after(trouble, post.attempts), post.unsure_since
    if isinstance(trouble, Unsure | TimeoutError):
        pause, unsure_since = max(pause, SETTLE), unsure_since or now()
    async with ctx.db.transaction() as tx:
        ours = select(_post.number).where(_this(post), _post.attempts == post.attempts)
        if await tx.run(ours.with_for_update()):  # else its lease ran out, and another has it
            await _hold(tx, post, pause, unsure_since)


async def _hold(
    tx: Queries, post: ThreadPost, wait: timedelta, unsure_since: datetime | None
) -> None:
    """By the database's clock, like the job, which therefore never comes too early."""
    values = {"attempts": post.attempts, "unsure_since": unsure_since}
    await tx.run(
        update(thread_posts).where(_this(post)).values(not_before=func.now() + wait, **values)
    )
    await enqueue(tx, [Job(SendPosts(post.link_id), wait)])


async def _give_up(ctx: Context, link: ThreadLink, post: ThreadPost, reason: str) -> None:
    log.warning("an answer was not posted", session_id=link.session_id, reason=reason)
    async with ctx.db.transaction() as tx:
        await tx.run(delete(thread_posts).where(_this(post)))
        if link.acts_for_id:
            notice = Notify(
                link.workspace_id,
                link.acts_for_id,
                NotificationType.CONNECTION_BROKEN,
                f"unposted:{link.id}",
                "An answer could not be posted in Slack",
                reason,
                session_id=link.session_id,
            )
            await enqueue(tx, [Job(notice)])


def _this(post: ThreadPost) -> ColumnElement[bool]:
    return (_post.link_id == post.link_id) & (_post.number == post.number)
