"""Fields about the caller, keys and tokens."""

from typing import Annotated

import strawberry

from schema.context import Info, acting
from schema.fields import Input, about, or_none
from schema.members import Member
from schema.people import (
    ApiKey,
    ApiKeyIdInput,
    ApiKeyPayload,
    CreateAccessTokenInput,
    CreateAccessTokenPayload,
    CreateApiKeyInput,
    CreateApiKeyPayload,
    SetDefaultAgentInput,
    SetDefaultChatModelInput,
    Viewer,
    ViewerPayload,
    Workspace,
    WorkspacePayload,
)
from services import agents, keys, people, tokens


@strawberry.type
class PeopleQueries:
    @strawberry.field(description="Who the credential acts for.")
    def viewer(self) -> Viewer:
        return Viewer()

    @strawberry.field(
        description="The caller's live keys and, for admins, the workspace's: up to 100 of each."
    )
    async def api_keys(
        self,
        info: Info,
        member_id: Annotated[
            strawberry.ID | None,
            about("Lists this member's instead. Another's are hidden without `members:manage`."),
        ] = strawberry.UNSET,
    ) -> list[ApiKey]:
        return [ApiKey.of(row) for row in await keys.live_keys(*acting(info), or_none(member_id))]


@strawberry.type
class PeopleMutations:
    @strawberry.mutation(
        description="Mints a token for one of the host's users. Needs `tokens:mint`."
    )
    async def create_access_token(
        self, info: Info, input: Input[CreateAccessTokenInput]
    ) -> CreateAccessTokenPayload:
        ttl_seconds = 3600 if input.ttl_seconds is None else input.ttl_seconds
        made = await tokens.create_access_token(
            *acting(info), input.external_id, or_none(input.name), ttl_seconds
        )
        return CreateAccessTokenPayload(
            token=made.token, expires_at=made.expires_at, member=Member.of(made.member)
        )

    @strawberry.mutation(description="Makes a personal key or, for admins, a workspace key.")
    async def create_api_key(
        self, info: Info, input: Input[CreateApiKeyInput]
    ) -> CreateApiKeyPayload:
        key, secret = await keys.create_key(*acting(info), input.name, bool(input.for_workspace))
        return CreateApiKeyPayload(api_key=ApiKey.of(key), secret=secret)

    @strawberry.mutation(description="Ends a key, its tokens, and their open subscriptions.")
    async def revoke_api_key(self, info: Info, input: Input[ApiKeyIdInput]) -> ApiKeyPayload:
        key = await keys.revoke_key(*acting(info), input.api_key_id)
        return ApiKeyPayload(api_key=ApiKey.of(key))

    @strawberry.mutation(description="Chooses the model of the caller's general chats.")
    async def set_default_chat_model(
        self, info: Info, input: Input[SetDefaultChatModelInput]
    ) -> ViewerPayload:
        await people.set_chat_model(*acting(info), or_none(input.model))
        return ViewerPayload(viewer=Viewer())

    @strawberry.mutation(description="Names the agent that pickers offer first. For admins.")
    async def set_default_agent(
        self, info: Info, input: Input[SetDefaultAgentInput]
    ) -> WorkspacePayload:
        await agents.set_default_agent(*acting(info), or_none(input.agent_id))
        return WorkspacePayload(workspace=Workspace.of(await people.workspace_of(*acting(info))))
