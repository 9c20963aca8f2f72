"""Fetches an OIDC issuer's public keys, and keeps them fresh."""

import asyncio
import math
import time
from typing import TYPE_CHECKING, Any, TypeVar

import aiohttp
import msgspec
import structlog
from yarl import URL

from infra.bodies import read_body
from models.issuers import Issuer
from services.context import Context
from services.errors import Code, Refusal, check_length, invalid
from services.outgoing import checked_url, why_unreachable

if TYPE_CHECKING:
    from jwt import PyJWK

T = TypeVar("T")
log = structlog.get_logger()

ALGORITHMS = [
    *(f"{family}{bits}" for family in ("RS", "PS", "ES") for bits in (256, 384, 512)),
    "EdDSA",
]
FETCH_SECONDS = 5
RETRY_SECONDS = 10  # the least time between two fetches
FRESH_SECONDS = 300
KEPT_SECONDS = 86_400  # while the issuer is down
MAX_DOCUMENT_BYTES = 256_000
MAX_KEYS = 100


class NoKeys(Exception):
    """Its text says why, and quotes nothing that the issuer sent."""


class _Discovery(msgspec.Struct):
    issuer: str
    jwks_uri: str


class _KeySet(msgspec.Struct):
    keys: list[dict[str, Any]]


class IssuerKeys:
    """One issuer's keys, in one process. Requests that need a fetch share it."""

    def __init__(self, ctx: Context, issuer: Issuer) -> None:
        self._ctx = ctx
        self.issuer = issuer
        self._keys: list[PyJWK] = []
        self._fetched_at = self._tried_at = -math.inf
        self._fetching: asyncio.Task[object] | None = None

    async def named(self, key_id: str | None) -> list["PyJWK"]:
        """Without an id, the issuer's only key."""
        instant = time.monotonic()
        known = bool(self._matching(key_id))
        if not known or instant - self._fetched_at >= FRESH_SECONDS:
            is_down = self._tried_at > max(self._fetched_at, instant - FRESH_SECONDS)
            if self._fetching is None and instant - self._tried_at >= RETRY_SECONDS:
                self._fetching = self._ctx.tasks.spawn(self._refresh())
            if self._fetching and not (known and is_down):
                await asyncio.shield(self._fetching)
        if time.monotonic() - self._fetched_at >= KEPT_SECONDS:
            raise Refusal(Code.UNAVAILABLE, "The issuer's keys cannot be fetched. Try again later.")
        return self._matching(key_id)

    def _matching(self, key_id: str | None) -> list["PyJWK"]:
        if key_id is None:
            return self._keys if len(self._keys) == 1 else []
        return [key for key in self._keys if key.key_id == key_id]

    async def _refresh(self) -> None:
        fetched = False
        try:
            self._keys = await fetch_keys(self._ctx, self.issuer)
            fetched = True
        except NoKeys as error:
            log.warning("cannot fetch an issuer's keys", issuer_id=self.issuer.id, why=str(error))
        finally:
            self._fetching, self._tried_at = None, time.monotonic()
            if fetched:
                self._fetched_at = self._tried_at


async def checked_address(ctx: Context, field: str, text: str) -> URL:
    """Whoever can alter keys on their way can sign in as anyone, so http needs the operator."""
    check_length(field, text, 1000)
    try:
        url = URL(await checked_url(ctx, text))
    except Refusal as refusal:
        raise invalid(field, refusal.message.removeprefix("`url` ").removesuffix(".")) from None
    if url.scheme != "https" and url.host not in ctx.settings.outbound_allow:
        raise invalid(field, "must be https, unless ANTIPHON_OUTBOUND_ALLOW names its host")
    return url


async def fetch_keys(ctx: Context, issuer: Issuer) -> list["PyJWK"]:
    """Empty if the issuer has withdrawn them all. Raises NoKeys."""
    try:
        async with asyncio.timeout(FETCH_SECONDS):
            url = URL(issuer.jwks_url) if issuer.jwks_url else await _discover(ctx, issuer.issuer)
            published = (await _read(ctx, url, _KeySet, "the key set")).keys
    except (aiohttp.ClientError, OSError) as error:
        raise NoKeys(f"the request failed ({why_unreachable(error)})") from None
    if len(published) > MAX_KEYS:
        raise NoKeys(f"the key set has more than {MAX_KEYS} keys")
    return [key for each in published if (key := _verifying_key(each))]


def _verifying_key(published: dict[str, Any]) -> "PyJWK | None":
    """One whose private part `d` is published proves nothing."""
    import jwt

    if published.get("use", "sig") != "sig" or "d" in published:
        return None
    if published.get("kty") == "oct" or published.get("alg") not in (None, *ALGORITHMS):
        return None
    try:
        return jwt.PyJWK(published)
    except jwt.PyJWTError:
        return None


async def _discover(ctx: Context, issuer: str) -> URL:
    url = URL(f"{issuer.removesuffix('/')}/.well-known/openid-configuration")
    found = await _read(ctx, url, _Discovery, "the discovery document")
    if found.issuer != issuer:
        raise NoKeys("the discovery document names another issuer; check for a final slash")
    try:
        return await checked_address(ctx, "jwks_uri", found.jwks_uri)
    except Refusal as refusal:
        raise NoKeys(refusal.message.removesuffix(".")) from None


async def _read(ctx: Context, url: URL, kind: type[T], what: str) -> T:
    async with ctx.outbound.get(url) as response:
        if response.status != 200:
            raise NoKeys(f"the request for {what} got status {response.status}")
        if (body := await read_body(response.content.iter_any(), MAX_DOCUMENT_BYTES)) is None:
            raise NoKeys(f"{what} is over {MAX_DOCUMENT_BYTES:,} bytes")
    try:
        return msgspec.json.decode(body, type=kind)
    except (msgspec.DecodeError, ValueError, RecursionError):
        raise NoKeys(f"{what} is not JSON of the expected form") from None
