"""Variables, logins, and the consents that let personal ones reach a definition."""

from datetime import datetime
from enum import StrEnum

from sqlalchemy import ARRAY, Index, Text

from models.base import ID, INSTANT, SEALED, Row, column, now, table_of


class SecretScope(StrEnum):
    WORKSPACE = "WORKSPACE"
    PERSONAL = "PERSONAL"
    DEFINITION = "DEFINITION"


class Secret(Row):
    id: str = column(ID, primary_key=True)
    workspace_id: str = column(ID, foreign_key="workspaces.id", ondelete="CASCADE")
    member_id: str | None = column(ID, None, foreign_key="members.id", ondelete="CASCADE")
    holder_id: str = column(ID)  # the definition, the member, or else the workspace
    name: str = column(Text)
    created_at: datetime = column(INSTANT, now)
    updated_at: datetime = column(INSTANT, now)

    @property
    def scope(self) -> SecretScope:
        if self.holder_id == self.workspace_id:
            return SecretScope.WORKSPACE
        return SecretScope.PERSONAL if self.member_id else SecretScope.DEFINITION


class Variable(Secret):
    definition_id: str | None = column(ID, None, foreign_key="definitions.id", ondelete="CASCADE")
    value: bytes = column(SEALED)


class Login(Secret):
    origins: list[str] = column(ARRAY(Text))
    username: str = column(Text)
    password: bytes = column(SEALED)
    totp: bytes | None = column(SEALED, None)
    expose_to_sandbox: bool = False


class Consent(Row):
    """It lasts until someone else changes what steers the definition."""

    definition_id: str = column(
        ID, primary_key=True, foreign_key="definitions.id", ondelete="CASCADE"
    )
    member_id: str = column(ID, primary_key=True, foreign_key="members.id", ondelete="CASCADE")
    workspace_id: str = column(ID)
    from_version: int  # a session may keep an earlier one, which the member has not agreed to


_NAME = ("workspace_id", "holder_id", "name")
variables = table_of(Variable, "variables", Index("variables_by_name", *_NAME, unique=True))
logins = table_of(Login, "logins", Index("logins_by_name", *_NAME, unique=True))
consents = table_of(Consent, "secret_consents")
