"""Fields about the workspace's OIDC issuer."""

from collections.abc import Callable
from typing import Any

import strawberry

from schema.common import DeletePayload, Node
from schema.context import Fetch, Info, acting
from schema.fields import Input, or_none
from schema.issuers import OidcIssuer, OidcIssuerPayload, SetOidcIssuerInput
from services import issuer_settings

NODES: dict[str, tuple[Fetch[Any], Callable[[Any], Node]]] = {
    "iss": (issuer_settings.issuers_by_id, OidcIssuer.of)
}


@strawberry.type
class IssuerQueries:
    @strawberry.field(description="The workspace's OIDC issuer, if any. Needs `workspace:manage`.")
    async def oidc_issuer(self, info: Info) -> OidcIssuer | None:
        row = await issuer_settings.issuer_of(*acting(info))
        return OidcIssuer.of(row) if row else None


@strawberry.type
class IssuerMutations:
    @strawberry.mutation(
        description="Accepts an issuer's JWTs, once its keys have been fetched. It replaces any "
        "issuer before, and ends the streams opened through that. Needs `workspace:manage`, and "
        "the rights to mint a token for a MEMBER."
    )
    async def set_oidc_issuer(
        self, info: Info, input: Input[SetOidcIssuerInput]
    ) -> OidcIssuerPayload:
        row = await issuer_settings.set_issuer(
            *acting(info),
            input.issuer,
            input.audience,
            or_none(input.jwks_url),
            input.admits_unknown is not False,
        )
        return OidcIssuerPayload(oidc_issuer=OidcIssuer.of(row))

    @strawberry.mutation(
        description="Stops accepting JWTs, and ends their streams. Members stay. "
        "Needs `workspace:manage`."
    )
    async def remove_oidc_issuer(self, info: Info) -> DeletePayload:
        row = await issuer_settings.remove_issuer(*acting(info))
        return DeletePayload(deleted_id=strawberry.ID(row.id))
