"""Turns a JWT from a workspace's OIDC issuer into a caller."""

import time
from datetime import UTC, datetime
from typing import Annotated, Any

import msgspec
from sqlalchemy import ARRAY, Select, Text, any_, bindparam, func, select, update
from sqlalchemy.dialects.postgresql import insert

from infra.database import Record, Statement, as_row
from infra.text import storable
from models.base import new_id
from models.issuers import Issuer, issuers
from models.people import Member, MemberStatus, Role, members, workspaces
from services.access import Caller
from services.context import Context
from services.errors import Code, Refusal
from services.issuer_keys import ALGORITHMS, IssuerKeys
from services.permissions import NEVER_BY_TOKEN, WORKSPACE_KEY, permissions_of, token_reaches

MAX_JWT_CHARACTERS = 16_384
MAX_STREAM_SECONDS = 86_400
CLOCK_SKEW_SECONDS = 30


class _Claims(msgspec.Struct):
    iss: str
    aud: str | list[str]
    sub: Any = None
    exp: Any = None
    name: Any = None


class _Required(msgspec.Struct):
    sub: Annotated[str, msgspec.Meta(max_length=256, pattern=r"\S")]
    exp: float


def live_issuers() -> Select[Any]:
    return select(issuers).where(
        workspaces.c.id == issuers.c.workspace_id, workspaces.c.deleted_at.is_(None)
    )


def _read(record: Record) -> tuple[Issuer, Member | None]:
    return as_row(Issuer)(record), Member(**record["who"]) if record["who"] else None


_SUBJECT = select(func.to_json(members.table_valued())).where(
    members.c.workspace_id == issuers.c.workspace_id,
    members.c.external_id == bindparam("subject", type_=Text),
)
_ADDRESSED = Statement(
    live_issuers()
    .add_columns(_SUBJECT.scalar_subquery().label("who"))
    .where(
        issuers.c.issuer == bindparam("iss", type_=Text),
        issuers.c.audience == any_(bindparam("audiences", type_=ARRAY(Text))),
    ),
    _read,
)


class Issuers:
    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._keys: dict[str, IssuerKeys] = {}  # by workspace

    async def identify(self, secret: str) -> Caller | None:
        """None if it is no JWT of a known issuer. Raises UNAUTHENTICATED for a bad one."""
        import jwt

        if secret.count(".") != 2 or len(secret) > MAX_JWT_CHARACTERS:
            return None
        try:
            unverified = jwt.decode_complete(secret, options={"verify_signature": False})
            claims = msgspec.convert(unverified["payload"], _Claims)
        except (jwt.InvalidTokenError, msgspec.ValidationError, ValueError):
            return None
        audiences = [claims.aud] if isinstance(claims.aud, str) else claims.aud
        found = await self._ctx.db.all(
            _ADDRESSED,
            iss=storable(claims.iss),
            audiences=[storable(each) for each in audiences],
            subject=storable(str(claims.sub)),
        )
        if not found:
            return None
        if len(found) > 1:
            raise _refused("is addressed to more than one workspace")
        ((issuer, member),) = found
        required = _required(claims)
        await self._verify(issuer, secret, unverified["header"])
        name = storable(claims.name).strip()[:128] if isinstance(claims.name, str) else ""
        member = await self._admit(issuer, member, required.sub, name)
        ends = datetime.fromtimestamp(min(required.exp, time.time() + MAX_STREAM_SECONDS), UTC)
        permissions = permissions_of(member) - NEVER_BY_TOKEN
        return Caller(member.workspace_id, member, permissions, issuer.id, ends)

    async def _verify(self, issuer: Issuer, secret: str, header: dict[str, Any]) -> None:
        import jwt

        if header.get("alg") not in ALGORITHMS:
            raise _refused(f"must be signed with one of {', '.join(ALGORITHMS)}")
        keys = self._keys.get(issuer.workspace_id)
        if keys is None or keys.issuer.id != issuer.id:
            keys = self._keys[issuer.workspace_id] = IssuerKeys(self._ctx, issuer)
        reason = "is not signed by a key of its issuer"
        for key in await keys.named(header.get("kid")):
            try:
                jwt.decode(
                    secret,
                    key,
                    ALGORITHMS,
                    # `_required` has checked `exp`, which gets no leeway since streams end at it.
                    {"verify_exp": False, "verify_iat": False, "enforce_minimum_key_length": True},
                    audience=issuer.audience,
                    issuer=issuer.issuer,
                    leeway=CLOCK_SKEW_SECONDS,
                )
            except jwt.PyJWTError as error:
                reasons: dict[type[Exception], str] = {
                    jwt.ImmatureSignatureError: "is not valid yet",
                    jwt.DecodeError: "is malformed",
                }
                reason = reasons.get(type(error), reason)
            else:
                return
        raise _refused(reason)

    async def _admit(self, issuer: Issuer, member: Member | None, sub: str, name: str) -> Member:
        db = self._ctx.db
        if member is None:
            if not issuer.admits_unknown:
                raise _refused("names nobody in the workspace, which admits only its members")
            guest = Member(
                id=new_id("mem"),
                workspace_id=issuer.workspace_id,
                name=name or sub[:128],
                external_id=sub,
                role=Role.GUEST,
            )
            adding = insert(members).values(guest.model_dump())
            either = adding.on_conflict_do_update(  # returns the row of one who came first
                index_elements=["workspace_id", "external_id"], set_={"name": members.c.name}
            )
            member = Member(**(await db.run(either.returning(members)))[0])
        if member.status != MemberStatus.ACTIVE:
            raise _refused("names a member who is suspended")
        # Those who administer use keys, so that an issuer in the wrong hands can be removed.
        if not token_reaches(WORKSPACE_KEY, member):
            raise _refused("names someone who holds more than a MEMBER does, and so needs a key")
        if name and name != member.name:
            await db.run(update(members).where(members.c.id == member.id).values(name=name))
            member.name = name
        return member


def _required(claims: _Claims) -> _Required:
    try:
        required = msgspec.convert(claims, _Required, from_attributes=True)
    except (msgspec.ValidationError, ValueError):
        required = None
    if required is None or storable(required.sub) != required.sub:
        raise _refused("needs a numeric `exp`, and a `sub` of 1 to 256 characters")
    if not required.exp > time.time():  # so written, it refuses NaN too
        raise _refused("has expired")
    return required


def _refused(reason: str) -> Refusal:
    return Refusal(Code.UNAUTHENTICATED, f"The JWT {reason}.")
