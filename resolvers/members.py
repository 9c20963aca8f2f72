"""Fields that manage members, roles and the workspace."""

from typing import Annotated, Any

import strawberry

from models.people import MemberStatus
from schema.common import Connection, DeletePayload
from schema.context import Info, acting
from schema.fields import DEFAULT_PAGE_SIZE, After, First, Input, about, given, or_none, page_size
from schema.members import (
    AddMemberInput,
    AddMemberPayload,
    Member,
    MemberFilter,
    MemberIdInput,
    MemberPayload,
    UpdateMemberInput,
)
from schema.people import DeleteWorkspaceInput, UpdateWorkspaceInput, Workspace, WorkspacePayload
from schema.roles import (
    BuiltInRole,
    CreateCustomRoleInput,
    CustomRole,
    CustomRoleIdInput,
    CustomRolePayload,
    PermissionInfo,
    RoleTable,
    UpdateCustomRoleInput,
)
from services import member_lists, members, people, roles, workspaces
from services.permissions import MEANINGS, ROLES, Permission

NODES: dict[str, Any] = {"rol": (roles.custom_roles_by_id, CustomRole.of)}


async def _set_status(info: Info, input: MemberIdInput, status: MemberStatus) -> MemberPayload:
    row = await members.set_status(*acting(info), input.member_id, status)
    return MemberPayload(member=Member.of(row))


@strawberry.type
class MemberQueries:
    @strawberry.field(description="The workspace's members, by name. Needs `members:read`.")
    async def members(
        self,
        info: Info,
        filter: Annotated[MemberFilter | None, about("Which members.")] = strawberry.UNSET,
        first: First = DEFAULT_PAGE_SIZE,
        after: After = strawberry.UNSET,
    ) -> Connection[Member]:
        page = await member_lists.list_members(
            *acting(info), given(filter) if filter else {}, page_size(first), or_none(after)
        )
        return Connection(page=page, present=Member.of)

    @strawberry.field(description="Every role. Needs `members:read` or `roles:manage`.")
    async def roles(self, info: Info) -> RoleTable:
        ctx, caller = acting(info)
        return RoleTable(
            custom=[CustomRole.of(row) for row in await roles.custom_roles_of(ctx.db, caller)],
            built_in=[BuiltInRole(role=k, permissions=sorted(held)) for k, held in ROLES.items()],
            permissions=[PermissionInfo(name=p, description=MEANINGS[p]) for p in Permission],
        )


@strawberry.type
class MemberMutations:
    @strawberry.mutation(
        description="Adds a member. Needs `members:manage`, and all that their role allows."
    )
    async def add_member(self, info: Info, input: Input[AddMemberInput]) -> AddMemberPayload:
        row, secret = await members.add_member(*acting(info), given(input), bool(input.with_key))
        return AddMemberPayload(member=Member.of(row), secret=secret)

    @strawberry.mutation(
        description="Changes a member. Needs `members:manage`, and all that their old and new "
        "roles allow. A new role ends their open subscriptions."
    )
    async def update_member(self, info: Info, input: Input[UpdateMemberInput]) -> MemberPayload:
        row = await members.update_member(*acting(info), input.member_id, given(input))
        return MemberPayload(member=Member.of(row))

    @strawberry.mutation(
        description="Shuts a member out until they are reinstated. Needs `members:manage`."
    )
    async def suspend_member(self, info: Info, input: Input[MemberIdInput]) -> MemberPayload:
        return await _set_status(info, input, MemberStatus.SUSPENDED)

    @strawberry.mutation(
        description="Lets a suspended member, and their keys, back in. Needs `members:manage`."
    )
    async def reinstate_member(self, info: Info, input: Input[MemberIdInput]) -> MemberPayload:
        return await _set_status(info, input, MemberStatus.ACTIVE)

    @strawberry.mutation(
        description="Removes a member for good: revokes their keys, frees their external id and "
        "clears their email address. Their messages stay. Needs `members:manage`."
    )
    async def remove_member(self, info: Info, input: Input[MemberIdInput]) -> MemberPayload:
        return await _set_status(info, input, MemberStatus.REMOVED)

    @strawberry.mutation(description="Defines a role, one of up to 100. Needs `roles:manage`.")
    async def create_custom_role(
        self, info: Info, input: Input[CreateCustomRoleInput]
    ) -> CustomRolePayload:
        row = await roles.create_role(*acting(info), input.name, input.permissions)
        return CustomRolePayload(custom_role=CustomRole.of(row))

    @strawberry.mutation(description="Changes a custom role. Needs `roles:manage`.")
    async def update_custom_role(
        self, info: Info, input: Input[UpdateCustomRoleInput]
    ) -> CustomRolePayload:
        row = await roles.update_role(
            *acting(info), input.custom_role_id, or_none(input.name), or_none(input.permissions)
        )
        return CustomRolePayload(custom_role=CustomRole.of(row))

    @strawberry.mutation(description="Deletes a role that no member has. Needs `roles:manage`.")
    async def delete_custom_role(
        self, info: Info, input: Input[CustomRoleIdInput]
    ) -> DeletePayload:
        await roles.delete_role(*acting(info), input.custom_role_id)
        return DeletePayload(deleted_id=input.custom_role_id)

    @strawberry.mutation(description="Renames the workspace. Needs `workspace:manage`.")
    async def update_workspace(
        self, info: Info, input: Input[UpdateWorkspaceInput]
    ) -> WorkspacePayload:
        await workspaces.rename_workspace(*acting(info), input.name)
        return WorkspacePayload(workspace=Workspace.of(await people.workspace_of(*acting(info))))

    @strawberry.mutation(
        description="Ends all access to the workspace, and then erases everything in it. "
        "This cannot be undone. Needs `workspace:manage`."
    )
    async def delete_workspace(
        self, info: Info, input: Input[DeleteWorkspaceInput]
    ) -> DeletePayload:
        await workspaces.delete_workspace(*acting(info), input.confirm_name)
        return DeletePayload(deleted_id=strawberry.ID(info.context.caller.workspace_id))
