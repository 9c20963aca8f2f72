"""What searches read: the words of messages, those still to be read, and sessions' titles."""

from datetime import datetime

from sqlalchemy import BigInteger, Index, Text, text

from models.base import ID, INSTANT, Row, column, table_of
from models.sessions import sessions

ANY_WORD = "_any"
"""The only term of a message with more words than a tsvector holds."""


class Words(Row):
    message_id: str = column(ID, primary_key=True)
    workspace_id: str = column(ID)
    session_id: str = column(ID, foreign_key="sessions.id", ondelete="CASCADE")
    created_at: datetime = column(INSTANT)
    words: str = column(Text)  # as `infra.words.words_of` gives them


class Unindexed(Row):
    """Written by triggers on `messages`. A row soon goes, whether or not its message is left."""

    number: int = column(BigInteger, primary_key=True)
    workspace_id: str = column(ID)
    message_id: str = column(ID)


class Title(Row):
    """Written by a trigger on `sessions`, whose own rows change too often for such an index."""

    session_id: str = column(ID, primary_key=True, foreign_key="sessions.id", ondelete="CASCADE")
    audience: str = column(ID)  # its owner, or its workspace once it is shared
    title: str = column(Text)
    is_indexed: bool


message_words = table_of(
    Words,
    "message_words",
    Index("words_by_session", "session_id", "created_at", "message_id"),
    Index("words_by_time", "workspace_id", "created_at", "message_id"),
    Index("words_by_term", text("search_terms(workspace_id, words)"), postgresql_using="gin"),
)
unindexed = table_of(Unindexed, "unindexed_messages")
session_titles = table_of(
    Title,
    "session_titles",
    Index("titles_to_index", "audience", postgresql_where=text("NOT is_indexed")),
    Index(
        "titles_by_part",
        text("name_parts(audience, lower(title))"),
        postgresql_using="gin",
        postgresql_with={"fastupdate": "off"},
        postgresql_where=text("is_indexed"),
    ),
)
Index("sessions_without_owner", sessions.c.workspace_id, postgresql_where=text("owner_id IS NULL"))
