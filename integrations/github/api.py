"""Calls GitHub: as the app, as one of its installations there, or with a member's token."""

import asyncio
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import aiohttp
import msgspec
from yarl import URL

from integrations.common.access import opened
from integrations.common.bodies import parsed_answer, read_answer
from integrations.common.troubles import Broken, Outage
from integrations.github.reading import shaped_at, text_at
from integrations.github.shapes import NUMBER, TOKEN
from models.integrations import Installation
from services.context import Context
from services.outgoing import why_unreachable

CALL_SECONDS = 10
PAGE_SIZE = 100
_SPARE_SECONDS = 300  # of a token's life
_APP, _APP_SECONDS = "app", 540
_HEADERS = {"accept": "application/vnd.github+json", "content-type": "application/json"}
_LAST_PAGE = re.compile(r'[?&]page=(\d{1,9})[^>]*>; rel="last"')

_Key = tuple[str, int, str]  # an installation, its revision, and an account or _APP


@dataclass(frozen=True, slots=True, repr=False)
class Answer:
    status: int
    json: Any = None
    last_page: int | None = None  # None on the last page itself
    location: str = ""


def bearer(token: str) -> dict[str, str]:
    return {"authorization": f"Bearer {token}"}


async def call(
    ctx: Context, method: str, url: str, headers: Mapping[str, str], json: Any = None
) -> Answer:
    """Raises Outage for all that is worth trying again."""
    body = None if json is None else msgspec.json.encode(json)
    try:
        async with (
            asyncio.timeout(CALL_SECONDS),
            await ctx.outbound.request(method, URL(url), body, {**_HEADERS, **headers}) as response,
        ):
            if (data := await read_answer(response.content.iter_any())) is None:
                raise Outage("GitHub's answer is too large.")
    except (aiohttp.ClientError, OSError) as error:
        raise Outage(f"GitHub cannot be reached: {why_unreachable(error)}.") from None
    status, parsed = response.status, await parsed_answer(data)
    if status >= 500:
        raise Outage(f"GitHub answered with status {status}.")
    if status == 429 or (status == 403 and _is_limited(response.headers, parsed)):
        raise Outage("GitHub's rate limit has been reached.", _wait(response.headers))
    last = _LAST_PAGE.search(response.headers.get("link", ""))
    location = response.headers.get("location", "")
    return Answer(status, parsed, int(last[1]) if last else None, location)


def _is_limited(headers: Mapping[str, str], parsed: Any) -> bool:
    spent = "retry-after" in headers or headers.get("x-ratelimit-remaining") == "0"
    return spent or "rate limit" in text_at(parsed, "message")


def _wait(headers: Mapping[str, str]) -> float:
    with suppress(KeyError, ValueError, OverflowError):
        if "retry-after" in headers:
            return max(0.1, int(headers["retry-after"]))
        if headers["x-ratelimit-remaining"] == "0":
            return max(1, int(headers["x-ratelimit-reset"]) - time.time())
    return 60


async def app_token(app_id: str, private_key: str) -> str:
    """Dated back for clocks that differ. Loading the key is slow, hence the thread."""
    import jwt

    seconds = int(time.time())
    claims = {"iss": app_id, "iat": seconds - 60, "exp": seconds + _APP_SECONDS}
    return await asyncio.to_thread(jwt.encode, claims, private_key, "RS256")


class Api:
    """It remembers its tokens. An `account` is GitHub's id for an installation there."""

    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._tokens: dict[_Key, tuple[str, float]] = {}

    async def as_app(self, installation: Installation, method: str, path: str) -> Answer:
        key = installation.id, installation.revision, _APP
        if not (token := self._remembered(key)):
            pem = (await opened(self._ctx, installation.credentials))["private_key"]
            until = time.time() + _APP_SECONDS
            self._remember(key, token := await app_token(installation.route, pem), until)
        answer = await call(self._ctx, method, installation.api_url + path, bearer(token))
        if answer.status == 401:
            raise Broken("GitHub refuses the app's private key. Enter its credentials again.")
        return answer

    async def get(self, installation: Installation, account: str, path: str) -> Answer:
        """404 too if the app has been removed from the account, or suspended there."""
        key, url = (installation.id, installation.revision, account), installation.api_url + path
        for _ in range(3):
            if not (token := await self._token(installation, key)):
                return Answer(404)
            answer = await call(self._ctx, "GET", url, bearer(token))
            if answer.status == 401:
                self._tokens.pop(key, None)
            elif answer.location.startswith(f"{installation.api_url}/"):  # it has been renamed
                url = answer.location
            else:
                return answer
        raise Outage("GitHub refuses the tokens that it has just issued.")

    async def _token(self, installation: Installation, key: _Key) -> str | None:
        if not NUMBER.fullmatch(key[2]):
            return None
        if token := self._remembered(key):
            return token
        path = f"/app/installations/{key[2]}/access_tokens"
        answer = await self.as_app(installation, "POST", path)
        if token := shaped_at(answer.json, "token", TOKEN):
            with suppress(ValueError):  # then it serves for this call alone
                until = datetime.fromisoformat(text_at(answer.json, "expires_at")).timestamp()
                self._remember(key, token, until)
        return token

    def _remembered(self, key: _Key) -> str | None:
        token, until = self._tokens.get(key, (None, 0))
        return token if time.time() < until else None

    def _remember(self, key: _Key, token: str, until: float) -> None:
        self._tokens = {k: v for k, v in self._tokens.items() if v[1] > time.time()}
        self._tokens[key] = token, until - _SPARE_SECONDS
