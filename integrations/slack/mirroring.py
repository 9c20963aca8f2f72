"""Carries replies into a linked session, and turns the ends of its turns into posts.

Both happen under the session's lock and follow from what is stored, so a job that runs twice, or
out of turn, doubles nothing and keeps the order.
"""

import asyncio
from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import insert, select, update

from infra.database import Queries, Statement, as_row
from infra.jobs import Job, enqueue
from integrations.slack.links import IS_LIVE
from integrations.slack.markup import MESSAGE_CHARACTERS, escaped, to_messages
from integrations.slack.offering import SEND
from integrations.slack.outbox import SendPosts
from integrations.slack.status import show_status
from models.base import new_id, now
from models.jobs import SyncLink
from models.messages import Message, MessageRole, Screening, messages
from models.parts import TextPart, text_of
from models.thread_links import (
    ThreadLink,
    ThreadPost,
    ThreadReply,
    thread_links,
    thread_posts,
    thread_replies,
)
from models.tools import ToolCall, ToolCallState, tool_calls
from models.turns import Turn, TurnOutcome, turns
from models.waits import WaitKind, WaitState
from services.access import ONE_ID
from services.context import Context
from services.sending import MAX_QUEUED_MESSAGES
from services.turns.commit import Commits, committing
from services.turns.edit import Edit, State

MAX_PARTS = 20  # of one answer
_MOST_CONVERTED = (MAX_PARTS + 1) * MESSAGE_CHARACTERS  # which can come out far shorter
WHILE_FULL = timedelta(seconds=10)
_DIRECT = "D"  # how the id of a direct conversation begins
_NOTICES = {
    TurnOutcome.FAILED: "Something went wrong, and I could not finish this.",
    TurnOutcome.CANCELLED: "I was stopped before I could finish this.",
}
_WAITING = {
    WaitKind.APPROVAL: "I need an approval before I can go on.",
    WaitKind.SETUP: "I need something set up before I can go on.",
}

_link, _reply = thread_links.c, thread_replies.c
_LINK = Statement(select(thread_links).where(_link.id == ONE_ID), as_row(ThreadLink))
_LINKS = Statement(
    select(thread_links)
    .where(_link.session_id == ONE_ID)
    .order_by(_link.id)
    .with_for_update(key_share=True),
    as_row(ThreadLink),
)
_LIVE = Statement(
    select(_link.id).where(_link.session_id == ONE_ID, IS_LIVE), lambda record: str(record["id"])
)
_UNREAD = Statement(
    select(thread_replies)
    .join(thread_links)
    .where(_link.session_id == ONE_ID, _reply.text.is_not(None))
    .order_by(_reply.created_at)
    .limit(MAX_QUEUED_MESSAGES + 1),
    as_row(ThreadReply),
)
_UNTOLD = Statement(
    select(turns)
    .join(thread_links, _link.id == turns.c.link_id)
    .where(turns.c.session_id == ONE_ID, _link.session_id == ONE_ID)  # a fork copies turns
    .where(turns.c.outcome.is_not(None))
    .where(turns.c.first_seq > _link.told_seq)
    .order_by(turns.c.first_seq),
    as_row(Turn),
)
_LAST_STEP = Statement(
    select(messages)
    .where(messages.c.turn_id == ONE_ID, messages.c.role == MessageRole.ASSISTANT)
    .where(messages.c.removed_at.is_(None))
    .order_by(messages.c.position.desc())
    .limit(1),
    as_row(Message),
)


async def sync_link(ctx: Context, job: SyncLink) -> None:
    link = await ctx.db.first(_LINK, wanted=job.link_id)
    if link is None or link.session_id is None:  # its run's start makes another job
        return
    async with committing(ctx) as commits:
        state = await commits.lock(link.session_id)
        if state is None or state.session.deleted_at:
            return
        links = {each.id: each for each in await commits.tx.all(_LINKS, wanted=link.session_id)}
        for turn in await commits.tx.all(_UNTOLD, wanted=link.session_id):
            await _tell(ctx, commits.tx, state, turn, links)
        edit = await _take_replies(ctx, commits, state, links, job)
    for link_id in {link.id, edit.turn and edit.turn.link_id} & links.keys():
        await show_status(ctx, links[link_id or ""])


async def _take_replies(
    ctx: Context, commits: Commits, state: State, links: dict[str, ThreadLink], job: SyncLink
) -> Edit:
    session, room = state.session, max(MAX_QUEUED_MESSAGES - len(state.queued), 0)
    unread = await commits.tx.all(_UNREAD, wanted=session.id)
    is_screened = ctx.catalog.screens and session.owner_id is not None  # who pays for it

    def take(edit: Edit) -> None:
        for reply in unread[:room]:
            edit.session.has_others_words = edit.session_changed = True
            message = Message(
                id=new_id("msg"),
                workspace_id=session.workspace_id,
                session_id=session.id,
                role=MessageRole.USER,
                author_id=links[reply.link_id].acts_for_id,
                link_id=reply.link_id,
                speaker=reply.speaker,
                screening=Screening.PENDING if is_screened else None,
                parts=[TextPart(reply.text or "")],
                created_at=edit.now,
            )
            # Stored at once, since only those of one link are read by the turn that this starts.
            edit.queued.append(edit.store(message))

    edit = await commits.apply(state, take)
    for reply in unread[:room]:
        this = update(thread_replies).where(
            _reply.link_id == reply.link_id, _reply.key == reply.key
        )
        await commits.tx.run(this.values(speaker=None, text=None))
    if len(unread) > room:
        # By the clock that the delay counts from, so never the period of the job in hand.
        period = int((await commits.tx.clock()).timestamp() / WHILE_FULL.total_seconds())
        await enqueue(commits.tx, [Job(job, WHILE_FULL, once=f"replies:{session.id}:{period}")])
    return edit


async def _tell(
    ctx: Context, tx: Queries, state: State, turn: Turn, links: dict[str, ThreadLink]
) -> None:
    """A notice has no details: errors and a call's arguments are for those who see the session."""
    asking = links[turn.link_id or ""]
    page = f"<{escaped(ctx.public_url)}/chat/{turn.session_id}|Open in Antiphon>"
    waits = [w for w in state.waits.values() if w.turn_id == turn.id and w.state == WaitState.OPEN]
    if notice := _NOTICES.get(turn.outcome or TurnOutcome.COMPLETED):
        await _queue(tx, asking, [f"{notice} {page}"])
    elif needs := [_WAITING[wait.kind] for wait in waits if wait.kind in _WAITING]:
        await _queue(tx, asking, [f"{needs[0]} {page}"])
    elif turn.outcome == TurnOutcome.COMPLETED:
        step = await tx.first(_LAST_STEP, wanted=turn.id)
        asked = [state.calls[wait.call_id] for wait in waits if wait.kind == WaitKind.QUESTIONS]
        answer = "\n\n".join([text_of(step.parts) if step else "", *map(_questions, asked)])
        parts = await asyncio.to_thread(to_messages, answer[:_MOST_CONVERTED])
        for link in await _audience(tx, turn, answer, links) if parts else ():
            texts = parts[:MAX_PARTS]
            if len(parts) > MAX_PARTS or len(answer) > _MOST_CONVERTED:
                texts.append(f"The rest is too long for Slack. {page}")
            elif link.post_count == 0:
                texts[-1] += f"\n{page}"
            await _queue(tx, link, texts)
    this = update(thread_links).where(_link.id == asking.id)
    await tx.run(this.values(told_seq=turn.first_seq, is_answered=True, active_at=now()))


def _questions(call: ToolCall) -> str:
    return "\n\n".join(
        "\n".join([each["text"], *(f"- {option['label']}" for option in each.get("options", ()))])
        for each in call.arguments["questions"]
    )


async def _audience(
    tx: Queries, turn: Turn, answer: str, links: dict[str, ThreadLink]
) -> list[ThreadLink]:
    """Each thread once, by its oldest link, so that all its posts share one queue.

    A trigger's `continuationKey` can bring strangers' threads to one session. Those stay apart,
    and the answer to a direct message stays in it.
    """
    asking = links[turn.link_id or ""]
    theirs = select(tool_calls).where(
        tool_calls.c.session_id == turn.session_id,
        tool_calls.c.ended_at.between(turn.created_at, turn.ended_at),
        tool_calls.c.name.startswith(SEND),
        tool_calls.c.state == ToolCallState.SUCCEEDED,
    )
    told = {
        (call.result.get("channel"), call.result.get("threadTs"))
        for call in await tx.all(Statement(theirs, as_row(ToolCall)))
        if isinstance(call.result, dict) and isinstance(call.arguments, dict)
        if not call.arguments.get("threadTs")  # what opened a thread was its share of this turn
        or str(call.arguments.get("text")).split() == answer.split()
    }
    threads: dict[tuple[str, str], ThreadLink] = {}
    spreads = len(links) > 1 and not asking.place.startswith(_DIRECT)
    live = await tx.all(_LIVE, wanted=turn.session_id) if spreads else ()
    for link in links.values():
        is_asker = (link.place, link.thread) == (asking.place, asking.thread)
        if is_asker or (link.id in live and not (link.trigger_id and asking.trigger_id)):
            threads.setdefault((link.place, link.thread), link)
    return [link for thread, link in threads.items() if thread not in told]


async def _queue(tx: Queries, link: ThreadLink, texts: Sequence[str]) -> None:
    rows = [
        ThreadPost(link_id=link.id, number=number, workspace_id=link.workspace_id, text=text)
        for number, text in enumerate(texts, link.post_count + 1)
    ]
    link.post_count += len(rows)
    await tx.run(insert(thread_posts).values([row.model_dump() for row in rows]))
    await tx.run(update(thread_links).where(_link.id == link.id).values(post_count=link.post_count))
    await enqueue(tx, [Job(SendPosts(link.id))])
