"""Mints short-lived access tokens for a host's users."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import Text, bindparam, func
from sqlalchemy.dialects.postgresql import insert

from infra.database import Statement, as_row
from models.base import ID, new_id, now
from models.people import Member, MemberStatus, Role, members
from services.access import WORKSPACE, Caller
from services.administering import MAX_TOKEN_SECONDS, MINTED
from services.audit.recording import record
from services.authentication import TOKEN_AUDIENCE
from services.context import Context
from services.errors import Code, Refusal, check_length, invalid
from services.people import check_external_id
from services.permissions import Permission, token_reaches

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
    import jwt

    caller.require(Permission.MINT_TOKENS)
    check_external_id(external_id)
    name = name and name.strip()
    check_length("name", name, 128)
    if not 1 <= ttl_seconds <= MAX_TOKEN_SECONDS:
        raise invalid("ttlSeconds", f"must be 1 to {MAX_TOKEN_SECONDS:,}")
    async with ctx.db.transaction() as tx:
        (member,) = await tx.all(
            _ENSURE_GUEST,
            new_id=new_id("mem"),
            external=external_id,
            given_name=name,
            **caller.scope,
        )
        if member.status != MemberStatus.ACTIVE:
            raise Refusal(Code.FORBIDDEN, "No token can be made for a suspended member.")
        if not token_reaches(caller.permissions, member):
            message = "No token can be made for someone who administers, or holds more than you."
            raise Refusal(Code.FORBIDDEN, message)
        if caller.member:  # a person can now act as someone else
            await record(tx, caller, MINTED, member.id)
    expires_at = now() + timedelta(seconds=ttl_seconds)
    claims = {
        "sub": member.id,
        "ext": external_id,
        "key": caller.credential_id,
        "aud": TOKEN_AUDIENCE,
        "exp": expires_at.timestamp(),
    }
    return AccessToken(jwt.encode(claims, ctx.keyring.access_tokens), expires_at, member)
