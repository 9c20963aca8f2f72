"""Threads in other services that are linked to sessions, and what travels between the two."""

from datetime import datetime

from sqlalchemy import Index, Integer, Text, text

from models.base import ID, INSTANT, Row, column, now, table_of

_OF_LINK = {"primary_key": True, "foreign_key": "thread_links.id", "ondelete": "CASCADE"}


class ThreadLink(Row):
    """Made by a trigger for its run, or by a tool for the message that it sent.

    Its lock comes after its session's.
    """

    id: str = column(ID, primary_key=True)
    workspace_id: str = column(ID)
    installation_id: str = column(ID, foreign_key="installations.id", ondelete="CASCADE")
    place: str = column(Text)
    thread: str = column(Text)
    # None until its run starts.
    session_id: str | None = column(ID, None, foreign_key="sessions.id", ondelete="CASCADE")
    acts_for_id: str | None = column(ID, None)  # whose rights replies run under
    trigger_id: str | None = column(ID, None)
    run_id: str | None = column(ID, None)
    version: int | None = None  # of the trigger's definition
    event_key: str | None = column(Text, None)  # of what fired the trigger
    bot_id: str | None = column(Text, None)  # its sender, if that was a bot
    bot_depth: int = 0  # how many answers to that bot led to it
    is_answered: bool = False
    takes_replies: bool = True
    told_seq: int = 0  # the `first_seq` of the last of its turns whose end became posts
    post_count: int = 0
    created_at: datetime = column(INSTANT, now)
    active_at: datetime = column(INSTANT, now)  # when its last turn ended


class ThreadReply(Row):
    """Once the session has it, only its key is kept, by which a repeat is known."""

    link_id: str = column(ID, **_OF_LINK)
    key: str = column(Text, primary_key=True)
    workspace_id: str = column(ID)
    speaker: str | None = column(Text, None)
    text: str | None = column(Text, None)
    created_at: datetime = column(INSTANT, now)


class ThreadPost(Row):
    """A message that has yet to reach its thread. A link's are sent one by one, in order."""

    link_id: str = column(ID, **_OF_LINK)
    number: int = column(Integer, primary_key=True)
    workspace_id: str = column(ID)
    text: str = column(Text)
    attempts: int = 0
    not_before: datetime | None = column(INSTANT, None)  # a pause, or the lease of an attempt
    unsure_since: datetime | None = column(INSTANT, None)  # an attempt from then may have landed
    created_at: datetime = column(INSTANT, now)


thread_links = table_of(
    ThreadLink,
    "thread_links",
    Index("thread_links_by_thread", "installation_id", "place", "thread"),
    Index("thread_links_by_session", "session_id"),
    Index(
        "thread_links_by_bot",
        "installation_id",
        "bot_id",
        "active_at",
        postgresql_where=text("bot_id IS NOT NULL"),
    ),
)
thread_replies = table_of(ThreadReply, "thread_replies")
thread_posts = table_of(ThreadPost, "thread_posts")
