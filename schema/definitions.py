"""What agents and routines share."""

from datetime import datetime
from typing import Any

import strawberry

from models import agents as rows
from models import triggers as trigger_rows
from schema.common import Connection, Node
from schema.content import SHOWN_GROUPS, DefinitionVersion, shown_groups
from schema.context import Info, acting
from schema.fields import (
    DEFAULT_PAGE_SIZE,
    After,
    First,
    described,
    or_none,
    page_size,
)
from schema.members import Member
from schema.shares import Share
from schema.triggers import Schedule, Trigger
from services.paging import Page
from services.permissions import Permission
from services.rights import Rights, rights_by_id
from services.shares import own_shares, share_pages
from services.triggers import triggers_of
from services.versions import version_pages

strawberry.enum(rows.DefinitionKind, description="People chat with an AGENT. A ROUTINE only runs.")


@strawberry.interface(description="Instructions and grants that a model runs under.")
class Definition(Node):
    row: strawberry.Private[rows.Definition]
    config: strawberry.Private[rows.Config]
    name: str = described("The name to show.")
    visibility: rows.Visibility = described("Who sees it.")
    version: int = described("The number of its newest version.")
    created_at: datetime = described("When it was made.")
    updated_at: datetime = described("When it was last saved.")

    @strawberry.field(description=SHOWN_GROUPS)
    async def tool_groups(self, info: Info) -> list[str]:
        return await shown_groups(info, self.config)

    @strawberry.field(description="Null if a workspace key made it, and without `members:read`.")
    async def owner(self, info: Info) -> Member | None:
        allowed = info.context.caller.may(Permission.READ_MEMBERS)
        return await Member.load(info, self.row.owner_id) if allowed else None

    @strawberry.field(
        description="Whom it is shared with, in the order that they joined the workspace. Those "
        "who cannot edit it see only their own share."
    )
    async def shares(
        self, info: Info, first: First = DEFAULT_PAGE_SIZE, after: After = strawberry.UNSET
    ) -> Connection[Share]:
        async def fetch(ids: list[str]) -> dict[str, Page[rows.Share]]:
            return await share_pages(*acting(info), ids, page_size(first), or_none(after))

        page = await info.context.load(("shares", first, or_none(after)), fetch, self.id)
        assert page is not None
        return Connection(page=page, present=Share.of)

    @strawberry.field(
        description="Whether the caller's access and role let them chat with this agent while it "
        "is active, or run this routine by hand."
    )
    async def can_use(self, info: Info) -> bool:
        is_agent = self.row.kind == rows.DefinitionKind.AGENT
        needed = Permission.CHAT if is_agent else Permission.MANAGE_AGENTS
        return info.context.caller.may(needed) and (await self.rights(info)).uses

    @strawberry.field(description="Whether the caller may change or delete it.")
    async def can_edit(self, info: Info) -> bool:
        return not self.row.system_key and (await self.rights(info)).edits

    @strawberry.field(description="Whether the operator's file declares it. Then it is IMMUTABLE.")
    def is_system(self) -> bool:
        return self.row.system_key is not None

    @strawberry.field(
        description="Whether the caller may change its visibility and shares: its owner may. If it "
        "has none, or they have been removed, any person who can edit it may, and so "
        "becomes its owner."
    )
    async def can_share(self, info: Info) -> bool:
        return (await self.rights(info)).shares

    @strawberry.field(description="Whether the caller has a share, which `leaveDefinition` drops.")
    async def can_leave(self, info: Info) -> bool:
        return bool(await info.context.many(own_shares, "definition_id", self.id))

    async def rights(self, info: Info) -> Rights:
        found = await info.context.one(rights_by_id, None if self.row.deleted_at else self.id)
        return found or Rights(self.id, uses=False, edits=False, shares=False)

    @strawberry.field(description="The system prompt. Empty for guests, who may not read it.")
    def instructions(self, info: Info) -> str:
        allowed = info.context.caller.may(Permission.READ_DEFINITIONS)
        return self.config.instructions if allowed else ""

    @strawberry.field(description="Its versions, newest first. Not for guests.")
    async def versions(
        self, info: Info, first: First = DEFAULT_PAGE_SIZE, after: After = strawberry.UNSET
    ) -> Connection[DefinitionVersion]:
        async def fetch(ids: list[str]) -> dict[str, Page[rows.Version]]:
            return await version_pages(*acting(info), ids, page_size(first), or_none(after))

        page = await info.context.load(("versions", first, or_none(after)), fetch, self.id)
        assert page is not None
        return Connection(page=page, present=DefinitionVersion.of)

    @strawberry.field(description="When it runs by itself, if ever. Null for guests.")
    async def schedule(self, info: Info) -> Schedule | None:
        found = (row for row in await self.all_triggers(info) if row.schedule)
        return next((Schedule.of(row, self.row.run_for) for row in found), None)

    @strawberry.field(description="What else starts its runs, oldest first. Empty for guests.")
    async def triggers(self, info: Info) -> list[Trigger]:
        return [Trigger.of(row) for row in await self.all_triggers(info) if row.type]

    async def all_triggers(self, info: Info) -> list[trigger_rows.Trigger]:
        return await info.context.many(triggers_of, "definition_id", self.id)


def definition_fields(row: rows.Definition) -> dict[str, Any]:
    return {
        "row": row,
        "config": row.config,
        "id": row.id,
        "name": row.name,
        "visibility": row.visibility,
        "version": row.version,
        "created_at": row.created_at,
        "updated_at": row.updated_at,
    }
