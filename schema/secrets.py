"""Variables, logins and consents. No field gives a value back."""

from datetime import datetime

import strawberry

from models import secrets
from models.secrets import SecretScope
from schema.common import Node
from schema.fields import described, optional
from services.secrets.layers import variable_names
from services.secrets.reach import login_grant

strawberry.enum(
    SecretScope,
    description="Whose a secret is; a later scope's variable wins. Changing the WORKSPACE's needs "
    "`secrets:write`. PERSONAL ones are the caller's, and need `secrets:personal`. A DEFINITION, "
    "which is an agent or a routine, has only variables, for its editors to change.",
)

_NAME = "1 to 100 characters. No other login or variable of its scope has it."
_ORIGINS = "1 to 20 https origins, like `https://example.com`."
_USERNAME = "1 to 500 characters."
_PASSWORD = "1 to 1,000 characters."
_TOTP = (
    "A base32 key, or an `otpauth://totp/` address with SHA1, SHA256 or SHA512 and 6 or 8 digits. "
    "Up to 2,000 characters."
)
_EXPOSED = "Whether the sandbox's commands get it as variables."


@strawberry.type(description="A secret for the sandbox's commands. Its value cannot be read back.")
class Variable(Node):
    key: str = described("Its name in a command's environment.")
    scope: SecretScope = described("Whose it is.")
    definition_id: strawberry.ID | None = described("Its agent or routine, in that scope.")
    updated_at: datetime = described("When its value was last set.")

    @staticmethod
    def of(row: secrets.Variable) -> "Variable":
        return Variable(
            id=strawberry.ID(row.id),
            key=row.name,
            scope=row.scope,
            definition_id=strawberry.ID(row.definition_id) if row.definition_id else None,
            updated_at=row.updated_at,
        )


@strawberry.type(description="An account on a site. Its password and TOTP key cannot be read back.")
class Login(Node):
    name: str = described("What people and the model call it.")
    scope: SecretScope = described("WORKSPACE or PERSONAL.")
    origins: list[str] = described("The sites that it is for. The model is told them.")
    username: str = described("The account's name. The model is not told it.")
    has_totp: bool = described("Whether it has a key for one-time codes.")
    expose_to_sandbox: bool = described(_EXPOSED)
    variable_names: list[str] = described("The variables that it becomes, if it is exposed.")
    grant: str | None = described("What `toolGroups` must list. Null for a personal one.")
    created_at: datetime = described("When it was made. Of two that clash, the newer wins.")
    updated_at: datetime = described("When it was last changed.")

    @staticmethod
    def of(row: secrets.Login) -> "Login":
        return Login(
            id=strawberry.ID(row.id),
            name=row.name,
            scope=row.scope,
            origins=row.origins,
            username=row.username,
            has_totp=row.totp is not None,
            expose_to_sandbox=row.expose_to_sandbox,
            variable_names=list(variable_names(row.name)[: 3 if row.totp else 2]),
            grant=None if row.member_id else login_grant(row.id),
            created_at=row.created_at,
            updated_at=row.updated_at,
        )


@strawberry.type(description="Whether the caller's personal secrets reach an agent or a routine.")
class SecretConsent:
    definition_id: strawberry.ID = described("The agent or routine.")
    given: bool = described("True for its maker. Another person's edit to what steers it ends it.")
    from_version: int | None = described("Sessions that keep an earlier version are not covered.")

    @staticmethod
    def of(definition_id: strawberry.ID, since: int | None) -> "SecretConsent":
        given = since is not None
        return SecretConsent(definition_id=definition_id, given=given, from_version=since)


@strawberry.input(description="A variable. A scope holds 100, of 128 KiB in all.")
class SetVariableInput:
    scope: SecretScope = described("Whose it is.")
    definition_id: strawberry.ID | None = optional("The agent or routine, for DEFINITION.")
    key: str = described("UPPER_SNAKE_CASE, up to 100 characters. Not one like `PATH` or `LD_*`.")
    value: str = described("1 to 16,384 bytes. One of fewer than 4 characters is not redacted.")


@strawberry.input(description="Names a variable.")
class VariableIdInput:
    variable_id: strawberry.ID = described("The variable.")


@strawberry.input(description="A new login. A scope holds 50.")
class CreateLoginInput:
    scope: SecretScope = described("WORKSPACE or PERSONAL.")
    name: str = described(_NAME)
    origins: list[str] = described(_ORIGINS)
    username: str = described(_USERNAME)
    password: str = described(_PASSWORD)
    totp: str | None = optional(_TOTP)
    expose_to_sandbox: bool | None = described(_EXPOSED, default=False)


@strawberry.input(description="Changes to a login. What is not sent is kept.")
class UpdateLoginInput:
    login_id: strawberry.ID = described("The login.")
    name: str | None = optional(_NAME)
    origins: list[str] | None = optional(_ORIGINS)
    username: str | None = optional(_USERNAME)
    password: str | None = optional(_PASSWORD)
    totp: str | None = optional(f"{_TOTP} Null removes it.")
    expose_to_sandbox: bool | None = optional(_EXPOSED)


@strawberry.input(description="Names a login.")
class LoginIdInput:
    login_id: strawberry.ID = described("The login.")


@strawberry.input(description="The caller's decision about one agent or routine.")
class SetSecretConsentInput:
    definition_id: strawberry.ID = described("The agent or routine.")
    given: bool = described("False withdraws it.")
    expected_version: int | None = optional("The version that was read. A newer one is CONFLICT.")


@strawberry.type(description="A variable after a change.")
class VariablePayload:
    variable: Variable = described("The variable as it is now.")


@strawberry.type(description="A login after a change.")
class LoginPayload:
    login: Login = described("The login as it is now.")


@strawberry.type(description="A consent after a change.")
class SecretConsentPayload:
    consent: SecretConsent = described("The consent as it is now.")
