"""Mints short-lived access tokens for a host's users."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import jwt
import structlog
from sqlalchemy import Text, bindparam, func
from sqlalchemy.dialects.postgresql import insert

from infra.database import Statement, as_row
from models.base import ID, new_id, now
from models.people import Member, MemberStatus, Role, members
from services.access import WORKSPACE, Caller
from services.authentication import TOKEN_AUDIENCE, TOKEN_ROLES
from services.context import Context
from services.errors import Code, Refusal, check_length, invalid
from services.permissions import Permission

log = structlog.get_logger()

MAX_TOKEN_SECONDS = 86_400

_NAME = bindparam("given_name", type_=Text)
_EXTERNAL_ID = bindparam("external", type_=Text)
_ENSURE_GUEST = Statement(
    insert(members)
    .values(
        id=bindparam("new_id", type_=ID),
        workspace_id=WORKSPACE,
        name=func.coalesce(_NAME, _EXTERNAL_ID),
        external_id=_EXTERNAL_ID,
        role=Role.GUEST,
        status=MemberStatus.ACTIVE,
        rights_version=0,
        created_at=func.now(),
    )
    .on_conflict_do_update(
        index_elements=["workspace_id", "external_id"],
        set_={"name": func.coalesce(_NAME, members.c.name)},
        where=members.c.role.in_([bindparam(None, role) for role in TOKEN_ROLES]),
    )
    .returning(members),
    as_row(Member),
)


@dataclass(frozen=True)
class AccessToken:
    token: str
    expires_at: datetime
    member: Member


async def create_access_token(
    ctx: Context, caller: Caller, external_id: str, name: str | None, ttl_seconds: int
) -> AccessToken:
    caller.require(Permission.MINT_TOKENS)
    check_length("externalId", external_id, 256)
    if external_id.isspace():  # most likely a missing id, which would make one member of many
        raise invalid("externalId", "must not be blank")
    name = name and name.strip()
    check_length("name", name, 128)
    if not 1 <= ttl_seconds <= MAX_TOKEN_SECONDS:
        raise invalid("ttlSeconds", f"must be 1 to {MAX_TOKEN_SECONDS:,}")
    member = await ctx.db.first(
        _ENSURE_GUEST, new_id=new_id("mem"), external=external_id, given_name=name, **caller.scope
    )
    if member is None:
        raise Refusal(Code.FORBIDDEN, "No token can be made for an admin or an owner.")
    if caller.member:  # a person can now act as someone else
        log.info("a person minted a token", by_member_id=caller.member.id, for_member_id=member.id)
    expires_at = now() + timedelta(seconds=ttl_seconds)
    claims = {
        "sub": member.id,
        "key": caller.credential_id,
        "aud": TOKEN_AUDIENCE,
        "exp": expires_at.timestamp(),
    }
    return AccessToken(jwt.encode(claims, ctx.keyring.access_tokens), expires_at, member)
