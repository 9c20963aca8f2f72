"""What every kind of connector shares."""

import hashlib

from sqlalchemy import select

from infra.database import Queries
from infra.jobs import Job, enqueue
from models.base import new_id
from models.inbox import NotificationType
from models.jobs import Notify
from models.people import members
from services.access import Caller
from services.permissions import Permission, member_holds

MAX_TOLD = 50
_SEE = (Permission.READ_DEFINITIONS, Permission.ADD_CONNECTORS, Permission.MANAGE_CONNECTORS)


def sees_connectors(caller: Caller) -> bool:
    return any(map(caller.may, _SEE))


def flow_starter(caller: Caller) -> str:
    return caller.member_id or caller.credential_id


def flow_digest(caller: Caller, state: str) -> str:
    """Names an OAuth flow, so that only whoever began it can finish it."""
    return hashlib.sha256(f"{flow_starter(caller)} {state}".encode()).hexdigest()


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
