"""The recaps that people have asked for: the latest of each scope, for each reader."""

from datetime import datetime
from enum import StrEnum

from sqlalchemy import ForeignKeyConstraint, Index, Text

from models.base import ID, INSTANT, Row, column, table_of
from models.records import record_comments
from models.sessions import participants


class RecapScope(StrEnum):
    SINCE_READ = "SINCE_READ"
    EVERYTHING = "EVERYTHING"


class Recap(Row):
    id: str = column(ID, primary_key=True)
    session_id: str = column(ID)
    member_id: str = column(ID)
    scope: RecapScope = column(Text)
    text: str = column(Text)
    model: str = column(Text)
    digest: str = column(Text)  # of what the model read, which tells whether anything has happened
    first_position: int
    last_position: int
    left_out: int
    shortened: int
    created_at: datetime = column(INSTANT)
    comment_id: str | None = column(ID, None)  # its copy on the session's subject


READER = ("session_id", "member_id")
recaps = table_of(
    Recap,
    "recaps",
    Index("recaps_latest", *READER, "scope", unique=True),
    Index("recaps_by_comment", "comment_id"),
)
recaps.append_constraint(
    ForeignKeyConstraint(["comment_id"], [record_comments.c.id], ondelete="SET NULL")
)
recaps.append_constraint(
    ForeignKeyConstraint(READER, list(participants.c[READER]), ondelete="CASCADE")
)
