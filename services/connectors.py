"""What every kind of connector shares."""

from sqlalchemy import select

from infra.database import Queries
from infra.jobs import Job, enqueue
from models.base import new_id
from models.inbox import NotificationType
from models.jobs import Notify
from models.people import members
from services.permissions import Permission, member_holds

MAX_TOLD = 50


async def notify_broken(
    tx: Queries, workspace_id: str, owner_id: str | None, name: str, problem: str
) -> None:
    """Tells its owner, or for a shared one those who manage connectors.

    Call it in the transaction that marks a working connector as broken, so once for each break.
    """
    managers = select(members.c.id).where(
        members.c.workspace_id == workspace_id, member_holds(Permission.MANAGE_CONNECTORS)
    )
    oldest = managers.order_by(members.c.id).limit(MAX_TOLD)
    people = [owner_id] if owner_id else [row["id"] for row in await tx.run(oldest)]
    kind, key, title = (
        NotificationType.CONNECTION_BROKEN,
        new_id("broken"),
        f"{name} is not working",
    )
    if jobs := [Job(Notify(workspace_id, each, kind, key, title, problem)) for each in people]:
        await enqueue(tx, jobs)
