"""A workspace's OIDC issuer."""

from datetime import datetime

import strawberry

from models.issuers import Issuer
from schema.common import Node
from schema.fields import described, optional


@strawberry.type(description="Signs the JWTs that a workspace accepts. Needs `workspace:manage`.")
class OidcIssuer(Node):
    issuer: str = described("What a JWT's `iss` must be.")
    audience: str = described("What a JWT's `aud` must be, or hold.")
    jwks_url: str | None = described("Where its keys are. Null if they are found by discovery.")
    admits_unknown: bool = described("Whether an unknown `sub` becomes a GUEST.")
    created_at: datetime = described("When it was set.")

    @staticmethod
    def of(row: Issuer) -> "OidcIssuer":
        return OidcIssuer(
            id=strawberry.ID(row.id),
            issuer=row.issuer,
            audience=row.audience,
            jwks_url=row.jwks_url,
            admits_unknown=row.admits_unknown,
            created_at=row.created_at,
        )


@strawberry.input(description="An issuer. No two workspaces have the same issuer and audience.")
class SetOidcIssuerInput:
    issuer: str = described("Exactly the `iss` of its JWTs, in 1 to 400 characters.")
    audience: str = described("The `aud` of JWTs meant for this workspace, 1 to 256 characters.")
    jwks_url: str | None = optional(
        "The https address of its keys, in up to 1,000 characters. Without one, they are found "
        "through `<issuer>/.well-known/openid-configuration`."
    )
    admits_unknown: bool | None = described(
        "False refuses a `sub` that is no member's external id, in place of adding a GUEST.",
        default=True,
    )


@strawberry.type(description="An issuer after a change.")
class OidcIssuerPayload:
    oidc_issuer: OidcIssuer = described("The issuer as it is now, with a new id.")
