"""What a model reads in place of a session's earlier messages."""

from datetime import datetime

from sqlalchemy import Integer, Text

from models.base import ID, INSTANT, Row, column, now, table_of


class Summary(Row):
    """It covers every message before `until_position`, so the newest one is all that is read."""

    session_id: str = column(ID, primary_key=True, foreign_key="sessions.id", ondelete="CASCADE")
    until_position: int = column(Integer, primary_key=True)
    workspace_id: str = column(ID)
    text: str = column(Text)
    model: str = column(Text)
    created_at: datetime = column(INSTANT, now)


summaries = table_of(Summary, "summaries")
