"""Writes the audit log."""

from sqlalchemy import insert

from infra.database import Queries
from models.audit import AuditEntry, audit_log
from models.base import new_id
from services.access import Caller


async def record(db: Queries, caller: Caller, action: str, target_id: str, **detail: str) -> None:
    """Call it in the change's own transaction. `action` reads like `member.suspended`."""
    entry = AuditEntry(
        id=new_id("aud"),
        workspace_id=caller.workspace_id,
        actor_id=caller.member_id,
        credential_id=caller.credential_id or None,
        action=action,
        target_id=target_id,
        detail=detail,
    )
    await db.run(insert(audit_log).values(entry.model_dump()))
