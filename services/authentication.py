"""Turns a bearer credential into a caller."""

import asyncio
import hashlib
import time
from datetime import UTC, datetime

from sqlalchemy import Text, bindparam, func, select

from infra.database import Record, Statement
from models.base import now
from models.people import Member, MemberStatus, credentials, members
from models.signals import AccessChanged
from services.access import ONE_ID, Caller
from services.context import Context
from services.errors import Code, Refusal
from services.issuers import Issuers
from services.permissions import (
    NEVER_BY_TOKEN,
    WORKSPACE_KEY,
    Permission,
    permissions_of,
    token_reaches,
)

TOKEN_AUDIENCE = "antiphon"
CACHE_SECONDS = 1
_JWT_OPENING = "eyJ"

_LIVE = (
    select(*credentials.c["id", "workspace_id"], func.to_json(members.table_valued()).label("who"))
    .outerjoin_from(credentials, members, members.c.id == credentials.c.member_id)
    .where(
        credentials.c.revoked_at.is_(None),
        members.c.id.is_(None) | (members.c.status == MemberStatus.ACTIVE),
    )
)


def _read(record: Record) -> tuple[Record, Member | None]:
    return record, Member(**record["who"]) if record["who"] else None


_BY_HASH = Statement(_LIVE.where(credentials.c.hash == bindparam("hash", type_=Text)), _read)
_subjects = members.alias()
_subject = select(func.to_json(_subjects.table_valued())).where(
    _subjects.c.id == bindparam("member", type_=Text), _subjects.c.status == MemberStatus.ACTIVE
)
_BY_TOKEN = Statement(
    _LIVE.add_columns(_subject.scalar_subquery().label("subject")).where(
        credentials.c.id == ONE_ID
    ),
    _read,
)


def hash_key(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()


class WrongKey(Refusal):
    """It may have been a guess. A token that is refused never is."""


def unauthenticated(reason: str, kind: type[Refusal] = Refusal) -> Refusal:
    return kind(Code.UNAUTHENTICATED, f"{reason} Send `Authorization: Bearer <key or token>`.")


def bearer_of(authorization: str | None) -> str | None:
    scheme, _, secret = (authorization or "").strip().partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else None


class Authenticator:
    """Remembers callers for a second, or until it hears that access has changed."""

    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._issuers = Issuers(ctx)
        self._lookups: dict[str, asyncio.Task[Caller]] = {}
        self._fresh_until = 0.0
        ctx.bus.on(AccessChanged, lambda _: self._lookups.clear())

    async def authenticate(self, authorization: str | None) -> Caller:
        if (secret := bearer_of(authorization)) is None:
            raise unauthenticated("The request has no credential.")
        if time.monotonic() > self._fresh_until:
            self._lookups.clear()
            self._fresh_until = time.monotonic() + CACHE_SECONDS
        lookup = self._lookups.get(secret)
        if lookup is None:
            lookup = self._lookups[secret] = self._ctx.tasks.start(self._look_up(secret))
        caller = lookup.result() if lookup.done() else await asyncio.shield(lookup)
        if caller.expires_at and caller.expires_at <= now():
            raise unauthenticated("The access token has expired.")
        return caller

    async def _look_up(self, secret: str) -> Caller:
        if "." not in secret:  # no JWT, and a server that sees only keys need not load PyJWT
            return await self._key_holder(secret)
        import jwt

        try:
            claims = jwt.decode(
                secret,
                self._ctx.keyring.access_tokens,
                ["HS256"],
                {"verify_exp": False},  # checked at each use, since the result is cached
                audience=TOKEN_AUDIENCE,
            )
        except jwt.InvalidTokenError:
            return await self._issuers.identify(secret) or await self._key_holder(secret)
        found = await self._ctx.db.first(_BY_TOKEN, wanted=claims["key"], member=claims["sub"])
        if found is None or (member := _still_reached(*found, claims.get("ext"))) is None:
            raise unauthenticated("The access token has been revoked.")
        permissions = permissions_of(member) - NEVER_BY_TOKEN
        expires_at = datetime.fromtimestamp(claims["exp"], UTC)
        return Caller(member.workspace_id, member, permissions, claims["key"], expires_at)

    async def _key_holder(self, key: str) -> Caller:
        found = await self._ctx.db.first(_BY_HASH, hash=hash_key(key))
        if found is None:
            kind = Refusal if key.startswith(_JWT_OPENING) else WrongKey
            raise unauthenticated("The credential is unknown or revoked.", kind)
        record, member = found
        return Caller(record["workspace_id"], member, _rights_of_key(member), record["id"])


def _rights_of_key(holder: Member | None) -> frozenset[Permission]:
    return permissions_of(holder) if holder else WORKSPACE_KEY


def _still_reached(key: Record, minter: Member | None, external_id: str | None) -> Member | None:
    """A token's member, if its key could mint the same token now."""
    if key["subject"] is None:
        return None
    member = Member(**key["subject"])
    same_person = member.external_id is not None and external_id in (None, member.external_id)
    return member if same_person and token_reaches(_rights_of_key(minter), member) else None
