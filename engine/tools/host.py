"""Calls a host tool: a signed POST that says for whom it acts."""

from contextlib import suppress
from datetime import datetime, timedelta

import aiohttp
import jwt
import msgspec
from standardwebhooks import Webhook
from yarl import URL

from engine.tools.base import Invocation, NoAnswer, Outcome
from infra.outbound import AddressRefused
from infra.text import parse_storable_json, storable
from models.base import now
from models.tools import HostTool, ToolCallState
from services.context import Context
from services.tools.host import signing_secret
from services.waits import MAX_RESULT_BYTES

TOKEN_LIFETIME = timedelta(minutes=5)
MAX_ERROR_CHARACTERS = 4000
TOO_LARGE = "The call was made, but its result was too large to keep. Ask for less."


class HostTools:
    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx

    async def __call__(self, invocation: Invocation) -> Outcome:
        tool, call, instant = invocation.tool.host, invocation.call, now()
        assert tool is not None
        body = msgspec.json.encode(
            {"callId": call.id, "tool": tool.name, "arguments": call.arguments}
        )
        signer = Webhook(signing_secret(self._ctx.keyring, tool))
        headers = {
            "Content-Type": "application/json",
            "Authorization": f"Bearer {self._token(invocation, tool, instant)}",
            "webhook-id": call.id,
            "webhook-timestamp": str(int(instant.timestamp())),
            "webhook-signature": signer.sign(call.id, instant, body.decode()),
        }
        try:
            async with self._ctx.outbound.post(URL(tool.url), body, headers) as response:
                return await _outcome(response)
        except (aiohttp.ClientConnectorError, aiohttp.InvalidURL) as error:
            return Outcome(_unreachable(error), ToolCallState.FAILED)
        except (aiohttp.ClientError, aiohttp.http.HttpProcessingError):
            raise NoAnswer("The connection to the tool broke.") from None

    def _token(self, invocation: Invocation, tool: HostTool, instant: datetime) -> str:
        """Signed with another key and algorithm than access tokens, so our own API refuses it."""
        member, keyring = invocation.member, self._ctx.keyring
        claims = {
            "iss": self._ctx.settings.public_url or "antiphon",
            "aud": tool.id,
            "sub": member.id if member else invocation.session.workspace_id,
            "jti": invocation.call.id,
            "iat": instant,
            "exp": instant + TOKEN_LIFETIME,
            "name": member and member.name,
            "externalId": member and member.external_id,
            "workspaceId": invocation.session.workspace_id,
            "sessionId": invocation.session.id,
        }
        return jwt.encode(claims, keyring.signing, "ES256", {"kid": keyring.installation_id})


def _unreachable(error: aiohttp.ClientError) -> str:
    """Without the address, which guests and models must not learn."""
    cause = getattr(error, "os_error", None)
    reason = cause if isinstance(cause, AddressRefused) else type(cause or error).__name__
    return f"The tool could not be reached ({reason}), so nothing was done."


async def _outcome(response: aiohttp.ClientResponse) -> Outcome:
    body = bytearray()
    async for chunk in response.content.iter_chunked(2**16):
        body += chunk
        if len(body) > MAX_RESULT_BYTES:
            break
    try:
        text = storable(body.decode(response.charset or "utf-8", errors="replace"))
    except (LookupError, ValueError):  # unknown, or a codec that is no charset
        text = storable(body.decode(errors="replace"))
    if not 200 <= response.status < 300:
        result = f"The tool answered HTTP {response.status}. {text[:MAX_ERROR_CHARACTERS]}"
        return Outcome(result.rstrip(), ToolCallState.FAILED)
    if len(body) > MAX_RESULT_BYTES:
        return Outcome(TOO_LARGE)
    if response.content_type.endswith("json"):
        with suppress(ValueError):
            return Outcome(parse_storable_json(text.removeprefix("\ufeff")))
    return Outcome(text)
