"""Setting up Slack."""

import strawberry
from strawberry.scalars import JSON

from schema.fields import described


@strawberry.input(description="The Slack app to be made.")
class CreateSlackManifestInput:
    name: str = described("Its name, and its bot's: 1 to 35 characters.", default="Antiphon")


@strawberry.type(description="What a Slack app is made from.")
class SlackManifestPayload:
    manifest: JSON = described("The app's manifest, with this server's addresses.")
    create_url: str = described("Open it in a browser to have Slack make the app.")


@strawberry.input(description="What Slack shows of an app. Each has at most 500 characters.")
class InstallSlackInput:
    bot_token: str = described(
        "The Bot User OAuth Token, which begins with `xoxb-`. At most 500 characters."
    )
    signing_secret: str = described("The Signing Secret. At most 500 characters.")
    client_id: str | None = described(
        "The Client ID. Without it, members cannot link their accounts.", default=None
    )
    client_secret: str | None = described(
        "The Client Secret, with `clientId`. At most 500 characters.", default=None
    )
    web_url: str | None = described(
        "Slack's address, if not https://slack.com. Its API is under `/api`.", default=None
    )
