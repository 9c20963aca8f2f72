"""Calls a host tool: a signed POST that says for whom it acts."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta

import aiohttp
import msgspec
from yarl import URL

from engine.tools.base import Invocation, NoAnswer, Outcome, Toolkit
from infra.database import Queries
from infra.tags import trace_headers
from infra.text import decoded, parse_storable_json
from models.base import now
from models.tools import HostTool, ToolCallState
from services.outgoing import signed_headers, why_unreachable
from services.tools.descriptors import Grantable, Group, host_descriptor
from services.tools.host import signing_secret, workspace_host_tools
from services.waits import MAX_RESULT_BYTES

TOKEN_LIFETIME = timedelta(minutes=5)
MAX_ERROR_CHARACTERS = 4000
TOO_LARGE = "The call was made, but its result was too large to keep. Ask for less."


class HostTools(Toolkit):
    name = Group.HOST

    async def grantables(
        self, db: Queries, workspace_id: str, owner_id: str | None
    ) -> Sequence[Grantable]:
        if owner_id:
            return ()
        tools = [*map(host_descriptor, await workspace_host_tools(db, workspace_id))]
        description = "Reads and changes data in the host application, with its own tools."
        return [Grantable(Group.HOST, description, tools, powerful=True, by_default=True)]

    async def run(self, invocation: Invocation) -> Outcome:
        tool, call, instant = invocation.tool.host, invocation.call, now()
        assert tool is not None
        body = msgspec.json.encode(
            {"callId": call.id, "tool": tool.name, "arguments": call.arguments}
        )
        headers = signed_headers([signing_secret(self.ctx.keyring, tool)], call.id, instant, body)
        headers["Authorization"] = f"Bearer {self._token(invocation, tool, instant)}"
        headers.update(trace_headers())
        try:
            async with self.ctx.outbound.post(URL(tool.url), body, headers) as response:
                return await _outcome(response)
        except (aiohttp.ClientConnectorError, aiohttp.InvalidURL) as error:
            reason = (
                f"The tool could not be reached ({why_unreachable(error)}), so nothing was done."
            )
            return Outcome(reason, ToolCallState.FAILED)
        except (aiohttp.ClientError, aiohttp.http.HttpProcessingError):
            raise NoAnswer("The connection to the tool broke.") from None

    def _token(self, invocation: Invocation, tool: HostTool, instant: datetime) -> str:
        """Signed with another key and algorithm than access tokens, so our own API refuses it."""
        import jwt

        member, keyring = invocation.member, self.ctx.keyring
        claims = {
            "iss": self.ctx.settings.public_url or "antiphon",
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


async def _outcome(response: aiohttp.ClientResponse) -> Outcome:
    body = bytearray()
    async for chunk in response.content.iter_chunked(2**16):
        body += chunk
        if len(body) > MAX_RESULT_BYTES:
            break
    text = decoded(bytes(body), response.charset)
    if not 200 <= response.status < 300:
        heading = f"The tool answered HTTP {response.status}. "
        most = len(heading) + MAX_ERROR_CHARACTERS
        return Outcome(heading + text, ToolCallState.FAILED, shorten=lambda t: t[:most].rstrip())
    if len(body) > MAX_RESULT_BYTES:
        return Outcome(TOO_LARGE)
    if response.content_type.endswith("json"):
        with suppress(ValueError):
            return Outcome(parse_storable_json(text))
    return Outcome(text)
