"""A server's address and credentials, which are sealed together."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec
from yarl import URL

from models.mcp import McpCredential, McpServer
from services.context import Context
from services.errors import check_length, invalid, too_large
from services.mcp.catalog import HEADER_NAME
from services.outgoing import checked_url

MAX_HEADERS = 10
MAX_SCOPES = 50
_SHORTEST_SECRET = 8  # a shorter value would be found in ordinary words
_SHORTEST_IN_URL = 16
_NOT_YOURS = re.compile(
    r"(mcp|content|accept|proxy)-.*|accept|host|connection|keep-alive|transfer-encoding|te|trailer"
    r"|upgrade|expect|last-event-id",
    re.IGNORECASE,
)


class OAuthClient(msgspec.Struct, frozen=True):
    issuer: str | None = None
    client_id: str | None = None
    client_secret: str | None = None
    scopes: list[str] | None = None


class Access(msgspec.Struct, frozen=True):
    url: str = ""  # empty for a command
    headers: dict[str, str] = {}
    oauth: OAuthClient | None = None

    @property
    def credential(self) -> McpCredential:
        if self.oauth:
            return McpCredential.OAUTH
        return McpCredential.HEADERS if self.headers else McpCredential.NONE

    def secrets(self) -> set[str]:
        url = URL(self.url)
        in_url = [self.url, *url.parts, *url.query.values()]
        long = [each for each in in_url if len(each) >= _SHORTEST_IN_URL]
        client_secret = self.oauth.client_secret if self.oauth else None
        return secrets_in([*self.headers.values(), *long, client_secret or ""])


def secrets_in(values: Iterable[str]) -> set[str]:
    """Each, and its last word, as the token of `Bearer token`."""
    parts = (part for each in values for part in (each, each.rpartition(" ")[2]))
    return {part for part in parts if len(part) >= _SHORTEST_SECRET}


async def seal(ctx: Context, access: Access) -> bytes:
    return await ctx.vault.seal(msgspec.json.encode(access).decode())


async def access_of(ctx: Context, server: McpServer) -> Access:
    return msgspec.json.decode(await ctx.vault.open(server.access), type=Access)


async def changed_access(ctx: Context, before: Access, fields: Mapping[str, Any]) -> Access:
    """`fields` may have `url`, `headers` as pairs, and `oauth`, which None switches off."""
    url, headers, oauth = before.url, before.headers, before.oauth
    if fields.get("url") is not None:
        url = await checked_url(ctx, fields["url"])
    if fields.get("headers") is not None:
        headers = _checked_headers(fields["headers"])
    elif headers and URL(url).origin() != URL(before.url).origin():
        # Or whoever may edit the server could have them sent to an address of their own.
        raise invalid("headers", "must be sent again when `url` moves to another host")
    if "oauth" in fields:
        oauth = None if fields["oauth"] is None else _checked_client(OAuthClient(**fields["oauth"]))
    if oauth and "authorization" in map(str.lower, headers):
        raise invalid("headers", "cannot have `Authorization` together with `oauth`")
    return Access(url, headers, oauth)


def _checked_headers(pairs: list[tuple[str, str]]) -> dict[str, str]:
    if len(pairs) > MAX_HEADERS:
        raise too_large("headers", f"{MAX_HEADERS} headers")
    if len({name.lower() for name, _ in pairs}) < len(pairs):
        raise invalid("headers", "must not repeat a name")
    for name, value in pairs:
        if not re.fullmatch(HEADER_NAME, name):
            raise invalid("headers", "must have names of 1 to 100 letters, digits, `_` or `-`")
        if _NOT_YOURS.fullmatch(name):
            raise invalid("headers", f"cannot have `{name}`, which the protocol sets")
        if not re.fullmatch("[ -~]{1,4000}", value.strip()):
            raise invalid("headers", f"must give `{name}` one line of 1 to 4,000 ASCII characters")
    return {name: value.strip() for name, value in pairs}


def _checked_client(client: OAuthClient) -> OAuthClient:
    check_length("oauth.clientId", client.client_id, 2000)
    check_length("oauth.clientSecret", client.client_secret, 2000)
    if client.issuer is not None and not re.fullmatch(r"https?://[!-~]{1,2000}", client.issuer):
        raise invalid("oauth.issuer", "must be an http or https address")
    if client.client_id and not client.issuer:
        raise invalid("oauth.issuer", "must name the authorization server that knows `clientId`")
    if client.client_secret and not client.client_id:
        raise invalid("oauth.clientId", "must be given with `clientSecret`")
    scopes = client.scopes or []
    if len(scopes) > MAX_SCOPES or not all(re.fullmatch(r"[!#-\[\]-~]{1,200}", s) for s in scopes):
        raise invalid("oauth.scopes", f"must be up to {MAX_SCOPES} words of ASCII, with no quotes")
    return client
