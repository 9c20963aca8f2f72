"""Fields about installations and linked accounts, whichever the service."""

from collections.abc import Callable
from typing import Annotated, Any

import strawberry

from integrations.common import access, accounts, installations
from schema.common import DeletePayload, Node
from schema.context import Fetch, Info, acting
from schema.fields import Input, about
from schema.integrations import (
    FinishIntegrationFlowInput,
    Installation,
    InstallationIdInput,
    InstallationPayload,
    InstallationPlace,
    LinkAccountPayload,
    LinkedAccount,
    UnlinkAccountInput,
)

NODES: dict[str, tuple[Fetch[Any], Callable[[Any], Node]]] = {
    "ins": (access.installations_by_id, Installation.of),
    "lnk": (access.accounts_by_id, LinkedAccount.of),
}


@strawberry.type
class IntegrationQueries:
    @strawberry.field(description="The workspace's, up to 10 for each service. Not for guests.")
    async def installations(self, info: Info) -> list[Installation]:
        return [Installation.of(row) for row in await access.list_installations(*acting(info))]

    @strawberry.field(
        description="Asks the service for up to 1,000 channels or repositories. "
        "Needs `agents:manage` or `connectors:manage`."
    )
    async def installation_places(
        self, info: Info, installation_id: Annotated[strawberry.ID, about("Whose they are.")]
    ) -> list[InstallationPlace]:
        return [
            InstallationPlace(id=each.id, name=each.name or each.id, private=bool(each.private))
            for each in await installations.list_places(*acting(info), installation_id)
        ]


@strawberry.type
class IntegrationMutations:
    @strawberry.mutation(
        description="Leaves its triggers and grants in place, but idle. Needs `connectors:manage`."
    )
    async def disconnect_installation(
        self, info: Info, input: Input[InstallationIdInput]
    ) -> InstallationPayload:
        row = await installations.disconnect(*acting(info), input.installation_id)
        return InstallationPayload(installation=Installation.of(row))

    @strawberry.mutation(
        description="Connects it again, if its credentials work. Needs `connectors:manage`."
    )
    async def reconnect_installation(
        self, info: Info, input: Input[InstallationIdInput]
    ) -> InstallationPayload:
        row = await installations.reconnect(*acting(info), input.installation_id)
        return InstallationPayload(installation=Installation.of(row))

    @strawberry.mutation(
        description="Deletes it, with its triggers, grants and linked accounts. "
        "Needs `connectors:manage`."
    )
    async def delete_installation(
        self, info: Info, input: Input[InstallationIdInput]
    ) -> DeletePayload:
        await installations.delete_installation(*acting(info), input.installation_id)
        return DeletePayload(deleted_id=input.installation_id)

    @strawberry.mutation(description="Begins linking your own account. Needs `connectors:add`.")
    async def link_account(
        self, info: Info, input: Input[InstallationIdInput]
    ) -> LinkAccountPayload:
        url = await accounts.begin_linking(*acting(info), input.installation_id)
        return LinkAccountPayload(authorization_url=url)

    @strawberry.mutation(
        description="Ends linking an account or creating an app: once, and for whoever began it."
    )
    async def finish_integration_flow(
        self, info: Info, input: Input[FinishIntegrationFlowInput]
    ) -> InstallationPayload:
        row = await accounts.finish_flow(*acting(info), input.callback)
        return InstallationPayload(installation=Installation.of(row))

    @strawberry.mutation(description="Forgets one of your own accounts, and its tokens.")
    async def unlink_account(self, info: Info, input: Input[UnlinkAccountInput]) -> DeletePayload:
        await accounts.unlink(*acting(info), input.account_id)
        return DeletePayload(deleted_id=input.account_id)
