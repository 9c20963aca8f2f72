"""The caller, workspaces, keys and tokens."""

from datetime import datetime

import strawberry

from models import people as rows
from models.agents import AgentStatus
from schema.agents import Agent
from schema.common import Node
from schema.context import Info, acting
from schema.fields import described, optional
from schema.inbox import Inbox, NotificationSettings
from schema.members import Member
from services import agents, people
from services.inbox.reading import inbox_of


@strawberry.type(description="Holds members, agents and sessions. Nothing crosses workspaces.")
class Workspace(Node):
    name: str = described("The name to show.")
    default_agent_id: strawberry.Private[str | None]

    @strawberry.field(description="The agent that pickers offer first, if it is active.")
    async def default_agent(self, info: Info) -> Agent | None:
        row = await info.context.one(agents.agents_by_id, self.default_agent_id)
        return Agent.of(row) if row and row.status == AgentStatus.ACTIVE else None

    @staticmethod
    def of(row: rows.Workspace) -> "Workspace":
        return Workspace(
            id=strawberry.ID(row.id), name=row.name, default_agent_id=row.default_agent_id
        )


@strawberry.type(description="The caller.")
class Viewer:
    @strawberry.field(description="Null for a workspace key, which acts for no person.")
    async def member(self, info: Info) -> Member | None:
        return await Member.load(info, info.context.caller.member_id)

    @strawberry.field(description="What awaits the caller. A workspace key has none.")
    async def inbox(self, info: Info) -> Inbox:
        return Inbox.of(await inbox_of(*acting(info)))

    @strawberry.field(description="How the caller gets notifications. A workspace key has none.")
    async def notification_settings(self, info: Info) -> NotificationSettings:
        return await NotificationSettings.load(info)

    @strawberry.field(description="The workspace of the credential.")
    async def workspace(self, info: Info) -> Workspace:
        return Workspace.of(await people.workspace_of(*acting(info)))

    @strawberry.field(description="What the credential may do, such as `chat` or `tokens:mint`.")
    def permissions(self, info: Info) -> list[str]:
        return sorted(info.context.caller.permissions)

    @strawberry.field(description="The model of the caller's general chats. Null is Auto.")
    async def default_chat_model(self, info: Info) -> str | None:
        row = await info.context.one(people.members_by_id, info.context.caller.member_id)
        chosen = row.chat_model if row else None
        return chosen and info.context.services.catalog.current(chosen)


@strawberry.type(description="An API key. The server keeps only its hash.")
class ApiKey(Node):
    name: str = described("What the key is for.")
    hint: str = described("Its last four characters. Empty for ANTIPHON_BOOTSTRAP_KEY.")
    for_workspace: bool = described("Whether it acts for the workspace and not for a person.")
    created_at: datetime = described("When it was made.")
    revoked_at: datetime | None = described("When it stopped working.")
    member_id: strawberry.Private[str | None]

    @strawberry.field(description="The person it acts for. Null for a workspace key.")
    async def member(self, info: Info) -> Member | None:
        return await Member.load(info, self.member_id)

    @staticmethod
    def of(row: rows.Credential) -> "ApiKey":
        return ApiKey(
            id=strawberry.ID(row.id),
            name=row.name,
            hint=row.hint,
            for_workspace=row.member_id is None,
            created_at=row.created_at,
            revoked_at=row.revoked_at,
            member_id=row.member_id,
        )


@strawberry.input(description="A new key.")
class CreateApiKeyInput:
    name: str = described("What it is for, in 1 to 128 characters.")
    for_workspace: bool | None = described(
        "True makes a key for a backend, which acts for no person and mints tokens.", default=False
    )


@strawberry.type(description="A new key, with its secret.")
class CreateApiKeyPayload:
    api_key: ApiKey = described("The key's record.")
    secret: str = described("The bearer credential. It is never shown again.")


@strawberry.input(description="Names a key.")
class ApiKeyIdInput:
    api_key_id: strawberry.ID = described(
        "The caller's own or, for admins, any of the workspace's."
    )


@strawberry.type(description="A key after a change.")
class ApiKeyPayload:
    api_key: ApiKey = described("The key as it is now.")


@strawberry.input(description="Names one of the host's users, who becomes a GUEST on first use.")
class CreateAccessTokenInput:
    external_id: str = described("The user's id in the host application, 1 to 256 characters.")
    name: str | None = optional("Sets the member's name, 1 to 128 characters.")
    ttl_seconds: int | None = described("How long the token lasts, 1 to 86,400.", default=3600)


@strawberry.type(description="A short-lived credential for a browser.")
class CreateAccessTokenPayload:
    token: str = described("The bearer credential. Revoking the key that minted it ends it too.")
    expires_at: datetime = described("When it stops working.")
    member: Member = described("The person it acts for.")


@strawberry.input(description="The caller's choice of model for general chats.")
class SetDefaultChatModelInput:
    model: str | None = optional("A name from `models`. Null or omitted is Auto.")


@strawberry.type(description="The caller after a change.")
class ViewerPayload:
    viewer: Viewer = described("The caller as they are now.")


@strawberry.input(description="The workspace's choice of agent.")
class SetDefaultAgentInput:
    agent_id: strawberry.ID | None = optional("An active agent. Null or omitted names none.")


@strawberry.input(description="Changes to the caller's workspace.")
class UpdateWorkspaceInput:
    name: str = described("1 to 128 characters.")


@strawberry.input(description="Confirms the deletion of the caller's workspace.")
class DeleteWorkspaceInput:
    confirm_name: str = described("The workspace's name, exactly.")


@strawberry.type(description="A workspace after a change.")
class WorkspacePayload:
    workspace: Workspace = described("The workspace as it is now.")
