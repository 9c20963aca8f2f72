"""Changes to records that a trigger has yet to look at."""

from typing import Any

from sqlalchemy import BigInteger, Sequence
from sqlmodel import SQLModel

from models.base import DOCUMENT, ID, Row, column, table_of
from models.runs import Cause


class PendingChange(Row):
    """A job that is enqueued with it removes it, even if its trigger has gone.

    With a foreign key instead, a write of records would wait for whoever edits the trigger.
    """

    trigger_id: str = column(ID, primary_key=True)
    number: int = column(BigInteger, 0, primary_key=True)  # jobs run in any order, so this keeps it
    workspace_id: str = column(ID)
    change_id: str = column(ID)
    cause: Cause | None = column(DOCUMENT, None)
    input: Any = column(DOCUMENT)


PENDING_NUMBERS = Sequence("pending_change_numbers", metadata=SQLModel.metadata)

pending_changes = table_of(PendingChange, "pending_changes")
