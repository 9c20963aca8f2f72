"""Installations in other services, and members' accounts there."""

from datetime import datetime

import strawberry
from strawberry.scalars import JSON

from integrations.common.access import accounts_in
from integrations.common.base import integration_of
from models import integrations as rows
from models.triggers import TriggerType
from schema import triggers as _triggers  # noqa: F401 (it describes TriggerType)
from schema.common import Node
from schema.context import Info
from schema.fields import described

strawberry.enum(
    rows.InstallationStatus,
    description="A BROKEN installation's credentials were refused. A DISCONNECTED one ignores its "
    "events. Only a CONNECTED one's grants give anything.",
)


@strawberry.type(description="A member's own account in another service. Only they see it.")
class LinkedAccount(Node):
    installation_id: strawberry.ID = described("The installation that it was proven through.")
    external_id: str = described("The service's id for it.")
    name: str = described("Its name there, when it was linked.")
    problem: str | None = described("Why it must be linked again, if it must.")
    created_at: datetime = described("When it was linked.")

    @staticmethod
    def of(row: rows.LinkedAccount) -> "LinkedAccount":
        return LinkedAccount(
            id=strawberry.ID(row.id),
            installation_id=strawberry.ID(row.installation_id),
            external_id=row.external_id,
            name=row.name,
            problem=row.problem,
            created_at=row.created_at,
        )


@strawberry.type(description="The workspace's app in another service.")
class Installation(Node):
    service: TriggerType = described("The service, which is also the type of its triggers.")
    name: str = described("What the service calls it.")
    web_url: str = described("The service's address for browsers.")
    api_url: str = described("The address of the service's API.")
    config: JSON = described("What the service says of the app. It holds no secret.")
    status: rows.InstallationStatus = described("Whether it works.")
    problem: str | None = described("What is wrong, unless it is CONNECTED.")
    last_event_at: datetime | None = described("When an event of a known kind last came.")
    created_at: datetime = described("When it was added.")

    @strawberry.field(description="Where the service must send its events.")
    def events_url(self, info: Info) -> str:
        return integration_of(info.context.services, self.service).events_url

    @strawberry.field(description="What `toolGroups` can list for an agent to act through it.")
    def grants(self, info: Info) -> list[str]:
        return [*integration_of(info.context.services, self.service).grants_of(self.id)]

    @strawberry.field(description="The caller's own account, if they have linked one.")
    async def my_account(self, info: Info) -> LinkedAccount | None:
        found = await info.context.many(accounts_in, "installation_id", self.id)
        return LinkedAccount.of(found[0]) if found else None

    @staticmethod
    def of(row: rows.Installation) -> "Installation":
        return Installation(
            id=strawberry.ID(row.id),
            service=row.service,
            name=row.name,
            web_url=row.web_url,
            api_url=row.api_url,
            config=JSON(row.config),
            status=row.status,
            problem=row.problem,
            last_event_at=row.last_event_at,
            created_at=row.created_at,
        )


@strawberry.type(description="A channel or a repository that a trigger can watch.")
class InstallationPlace:
    id: str = described("The service's id for it, as a trigger's `places` takes it.")
    name: str = described("Its name.")
    private: bool = described("Whether it is private.")


@strawberry.type(description="An installation after a change.")
class InstallationPayload:
    installation: Installation = described("The installation as it is now.")


@strawberry.input(description="Names an installation.")
class InstallationIdInput:
    installation_id: strawberry.ID = described("The installation to act on.")


@strawberry.type(description="The start of linking an account.")
class LinkAccountPayload:
    authorization_url: str = described("Open it in a browser, within 30 minutes.")


@strawberry.input(description="The end of a browser's trip to a service.")
class FinishIntegrationFlowInput:
    callback: str = described(
        "The whole address that the service sent the browser back to. At most 16,000 characters."
    )


@strawberry.input(description="Names a linked account.")
class UnlinkAccountInput:
    account_id: strawberry.ID = described("One of the caller's own.")
