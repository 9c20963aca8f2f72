"""slack_sdk's client, sent through the address guard. Importing it is slow: see `client.py`."""

import asyncio
from typing import Any
from urllib.parse import urlencode

import aiohttp
import msgspec
from slack_sdk.web.async_client import AsyncWebClient
from yarl import URL

from infra.outbound import AddressRefused, Outbound
from integrations.common.bodies import parsed_answer, read_answer
from integrations.common.troubles import Broken, Outage
from integrations.slack.client import CALL_SECONDS, RateLimited, SlackError, Unsure
from integrations.slack.shapes import is_proper

_REVOKED = {"account_inactive", "invalid_auth", "not_authed", "token_expired", "token_revoked"}
# Slack says of these that a part of the call may have succeeded.
_THEIR_FAULT = {"fatal_error", "internal_error", "request_timeout", "service_unavailable"}


class WebClient(AsyncWebClient):
    """Raises SlackError, Broken or an Outage. It never retries: a write is not safe to repeat."""

    def __init__(self, outbound: Outbound, api_url: str, token: str | None) -> None:
        super().__init__(token, api_url, retry_handlers=[])
        self._outbound = outbound

    async def _request(self, *, http_verb: str, api_url: str, req_args: Any) -> dict[str, Any]:
        """The SDK's own would follow redirects and proxies, and read an answer of any size."""
        url, form, body = URL(api_url), urlencode(req_args["params"] or {}), None
        if req_args["json"] is not None:
            body = msgspec.json.encode(req_args["json"])
        elif http_verb == "GET":
            url = url.with_query(req_args["params"])
        else:
            body = form.encode()
        try:
            async with asyncio.timeout(CALL_SECONDS):
                answer = await self._outbound.request(http_verb, url, body, req_args["headers"])
                async with answer:
                    content = await read_answer(answer.content.iter_any())
        except (aiohttp.ClientConnectorError, AddressRefused):
            raise Outage("Slack could not be reached.") from None
        except (aiohttp.ClientError, OSError):
            raise Unsure("Slack did not answer.") from None
        data = _data(answer, await parsed_answer(content or b""))
        if not is_proper(url.name, data):
            raise Unsure(f"Slack's answer to `{url.name}` is not as it documents.")
        return {"data": data, "headers": answer.headers, "status_code": 200}


def _data(answer: aiohttp.ClientResponse, data: Any) -> dict[str, Any]:
    if answer.status == 429:
        seconds = answer.headers.get("Retry-After", "")
        raise RateLimited(int(seconds) if seconds.isdecimal() and len(seconds) < 9 else None)
    if answer.status >= 500 or not isinstance(data, dict) or "ok" not in data:
        raise Unsure(f"Slack gave no proper answer (HTTP {answer.status}).")
    if data["ok"]:
        return data
    code = str(data.get("error"))[:100]
    if code in ("ratelimited", "rate_limited"):
        raise RateLimited(None)
    if code in _THEIR_FAULT:
        raise Unsure(f"Slack answered `{code}`.")
    if code in _REVOKED:
        raise Broken(f"Slack refuses the token (`{code}`). Install the app again.")
    raise SlackError(code)
