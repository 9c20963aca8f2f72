"""Fields that install a GitHub app."""

import strawberry
from strawberry.scalars import JSON

from integrations.github import installing
from schema.context import Info, acting
from schema.fields import Input, given
from schema.github import AddGitHubAppInput, CreateGitHubAppInput, CreateGitHubAppPayload
from schema.integrations import Installation, InstallationPayload


@strawberry.type
class GitHubMutations:
    @strawberry.mutation(
        description="Begins having GitHub create an app from a manifest. Needs `connectors:manage`."
    )
    async def create_git_hub_app(
        self, info: Info, input: Input[CreateGitHubAppInput]
    ) -> CreateGitHubAppPayload:
        ctx, caller = acting(info)
        url = await installing.begin_app(ctx, caller, given(input))
        return CreateGitHubAppPayload(url=url, manifest=JSON(installing.manifest(ctx, input.name)))

    @strawberry.mutation(
        description="Installs an app that exists, or replaces the credentials of one that is "
        "installed. Needs `connectors:manage`."
    )
    async def add_git_hub_app(
        self, info: Info, input: Input[AddGitHubAppInput]
    ) -> InstallationPayload:
        row = await installing.add_app(*acting(info), given(input))
        return InstallationPayload(installation=Installation.of(row))
