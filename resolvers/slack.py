"""Fields that set up Slack."""

import strawberry
from strawberry.scalars import JSON

from integrations.slack import installing
from schema.context import Info, acting
from schema.fields import Input
from schema.integrations import Installation, InstallationPayload
from schema.slack import CreateSlackManifestInput, InstallSlackInput, SlackManifestPayload


@strawberry.type
class SlackMutations:
    @strawberry.mutation(
        description="Begins setting up Slack. For 30 minutes, or until `installSlack`, Slack's "
        "test of the events address is answered without a known secret. Needs `connectors:manage`."
    )
    async def create_slack_manifest(
        self, info: Info, input: Input[CreateSlackManifestInput]
    ) -> SlackManifestPayload:
        manifest, url = await installing.begin_setup(*acting(info), input.name)
        return SlackManifestPayload(manifest=JSON(manifest), create_url=url)

    @strawberry.mutation(
        description="Adds a Slack app, or gives one that is there new credentials. "
        "Needs `connectors:manage`."
    )
    async def install_slack(
        self, info: Info, input: Input[InstallSlackInput]
    ) -> InstallationPayload:
        row = await installing.install_slack(*acting(info), **vars(input))
        return InstallationPayload(installation=Installation.of(row))
