"""The names that clients give their own conversations."""

from sqlalchemy import Text

from models.base import ID, Row, column, table_of


class Thread(Row):
    """It outlasts its session, so that a client's next request cannot bring a deleted one back."""

    member_id: str = column(ID, primary_key=True)
    digest: str = column(Text, primary_key=True)  # of the name, which can be of any length
    workspace_id: str = column(ID)
    session_id: str = column(ID)


threads = table_of(Thread, "threads")
