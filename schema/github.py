"""The two ways to install a GitHub app."""

import strawberry
from strawberry.scalars import JSON

from schema.fields import described, optional


@strawberry.input
class GitHubAddresses:
    web_url: str | None = optional(
        "A GitHub Enterprise address, in place of https://github.com. "
        "A private one needs ANTIPHON_OUTBOUND_ALLOW."
    )
    api_url: str | None = optional("Its API, if that is not where `webUrl` implies.")


@strawberry.input(description="A GitHub app that is yet to be created.")
class CreateGitHubAppInput(GitHubAddresses):
    name: str = described("1 to 34 characters, which no other app on that GitHub has.")
    organization: str | None = optional("The login of its owner. Omitted, it is your own account.")


@strawberry.type(description="The start of creating a GitHub app.")
class CreateGitHubAppPayload:
    url: str = described("Open it in a browser. `finishIntegrationFlow` ends it, in 30 minutes.")
    manifest: JSON = described("What GitHub will be asked for.")


@strawberry.input(description="A GitHub app that exists. Its secrets are never returned.")
class AddGitHubAppInput(GitHubAddresses):
    app_id: str = described("The number on its settings page.")
    private_key: str = described("The text of its .pem file, up to 10,000 characters.")
    webhook_secret: str = described("What signs its deliveries, up to 500 characters.")
    client_id: str = described("For linking accounts, up to 200 characters.")
    client_secret: str = described("For linking accounts, up to 500 characters.")
