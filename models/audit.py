"""The log of who used a sensitive right."""

from datetime import datetime

from sqlalchemy import Index, Text

from models.base import DOCUMENT, ID, INSTANT, Row, column, now, table_of
from models.sessions import sessions


class AuditEntry(Row):
    """It has no foreign keys, because it outlives what it is about."""

    id: str = column(ID, primary_key=True)
    workspace_id: str = column(ID)
    actor_id: str | None = column(ID, None)  # None for a workspace key
    credential_id: str | None = column(ID, None)
    action: str = column(Text)
    target_id: str = column(ID)
    detail: dict[str, str] = column(DOCUMENT, dict)
    created_at: datetime = column(INSTANT, now)


audit_log = table_of(
    AuditEntry,
    "audit_log",
    Index("audit_log_by_workspace", "workspace_id", "id"),
    Index("audit_log_by_action", "workspace_id", "action", "id"),
    Index("audit_log_by_actor", "workspace_id", "actor_id", "id"),
    Index("audit_log_by_target", "workspace_id", "target_id", "id"),
)
# No turn changes these columns, so a turn's updates need not touch the index.
Index("sessions_by_workspace", sessions.c.workspace_id, sessions.c.id, sessions.c.definition_id)
