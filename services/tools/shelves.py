"""What a workspace has to grant, gathered from every source of tools and remembered."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from sqlalchemy import select, update

from infra.database import Database, Queries, Statement
from infra.memo import remember
from models.people import workspaces
from services.access import WORKSPACE, Caller
from services.ports import ToolSource
from services.tools.built_in import NOTIFICATIONS, ORCHESTRATION
from services.tools.descriptors import Grantable

MAX_REMEMBERED = 2000

_VERSION = Statement(
    select(workspaces.c.tools_version).where(workspaces.c.id == WORKSPACE),
    lambda record: int(record["tools_version"]),
)


async def tools_version(db: Queries, workspace_id: str) -> int:
    (version,) = await db.all(_VERSION, workspace=workspace_id)
    return version


class Shelves:
    """A shelf is what a workspace shares, or what one member keeps to themselves.

    It is good for as long as the workspace's `tools_version` stays the same.
    """

    def __init__(self) -> None:
        self.sources: list[ToolSource] = []
        self._known: dict[tuple[str, str | None], tuple[int, Sequence[Grantable]]] = {}

    async def shelf(
        self, db: Queries, workspace_id: str, version: int, owner_id: str | None = None
    ) -> Sequence[Grantable]:
        """`version` must have been read first, and committed."""
        key = (workspace_id, owner_id)
        known, shelf = self._known.get(key, (-1, ()))
        if known < version:
            shelf = [
                each
                for source in self.sources
                for each in await source.grantables(db, workspace_id, owner_id)
            ]
            if owner_id is None:
                shelf += [NOTIFICATIONS, ORCHESTRATION]
            remember(self._known, key, (version, shelf), MAX_REMEMBERED)
        return shelf

    async def within_reach(
        self, db: Queries, workspace_id: str, member_id: str | None
    ) -> list[Grantable]:
        """The workspace's shelf and the member's. Not for a transaction that has restocked."""
        version = await tools_version(db, workspace_id)
        shared = await self.shelf(db, workspace_id, version)
        own = await self.shelf(db, workspace_id, version, member_id) if member_id else ()
        return [*shared, *own]

    async def of(self, db: Queries, caller: Caller) -> list[Grantable]:
        return await self.within_reach(db, caller.workspace_id, caller.member_id)


@asynccontextmanager
async def restocking(db: Database, workspace_id: str, planner: str = "") -> AsyncIterator[Queries]:
    """For any change to what a source returns. It locks the workspace's row, which comes first."""
    async with db.transaction(planner) as tx:
        await restock(tx, workspace_id)
        yield tx


async def restock(tx: Queries, workspace_id: str) -> None:
    ours = update(workspaces).where(workspaces.c.id == workspace_id)
    await tx.run(ours.values(tools_version=workspaces.c.tools_version + 1))
