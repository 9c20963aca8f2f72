"""The OIDC issuer whose JWTs a workspace accepts."""

from datetime import datetime

from sqlalchemy import Index, Text

from models.base import ID, INSTANT, Row, column, now, table_of


class Issuer(Row):
    """A change replaces the row, so its id stands for one set of rules, as a key's id does."""

    id: str = column(ID, primary_key=True)
    workspace_id: str = column(ID, unique=True, foreign_key="workspaces.id")
    issuer: str = column(Text)
    audience: str = column(Text)
    jwks_url: str | None = column(Text, None)  # None is discovery
    admits_unknown: bool = True
    created_at: datetime = column(INSTANT, now)


issuers = table_of(Issuer, "issuers", Index("issuers_addressed", "issuer", "audience", unique=True))
