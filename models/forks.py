"""The idempotency keys of forks."""

from sqlalchemy import Index, Text

from models.base import ID, Row, column, table_of


class ForkKey(Row):
    """It lasts as long as the fork that it made."""

    member_id: str = column(ID, primary_key=True)
    key: str = column(Text, primary_key=True)
    workspace_id: str = column(ID)
    session_id: str = column(ID, foreign_key="sessions.id", ondelete="CASCADE")
    digest: str = column(Text)  # of the request, which tells a retry from a key used twice


fork_keys = table_of(ForkKey, "fork_keys", Index("fork_keys_by_session", "session_id"))
