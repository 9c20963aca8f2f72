"""OAuth for one server, by the SDK, with our store and our guarded client."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import httpx2
from mcp.client.oauth import (
    OAuthApp,
    OAuthError,
    PreRegistrationRequiredError,
    RegisteredClient,
    ServerSettings,
    UserAuth,
)

from engine.tools.mcp.transport import Guarded
from models.mcp import McpServer
from services.context import Context
from services.mcp.authorizing import CALLBACK_PATH, CLIENT_DOCUMENT_PATH, CLIENT_NAME
from services.mcp.credentials import Access
from services.mcp.port import Trouble
from services.mcp.token_store import TokenStore

STEP_SECONDS = 30
REVOKE_SECONDS = 5
_NEEDS_A_CLIENT = (
    "Its authorization server registers no clients by itself. Register one there, and give it as "
    "`oauth.clientId`, with `oauth.issuer`."
)


class OAuth:
    def __init__(self, ctx: Context, server: McpServer, access: Access) -> None:
        given, base, client = access.oauth, ctx.public_url, None
        assert given is not None
        if given.issuer and given.client_id:
            client = RegisteredClient(
                issuer=given.issuer, client_id=given.client_id, client_secret=given.client_secret
            )
        settings = ServerSettings(client=client, issuer=given.issuer, scopes=given.scopes)
        self._server_id, self._url = server.id, access.url
        self._app = OAuthApp(
            CLIENT_NAME,
            store=TokenStore(ctx, server),
            redirect_uri=base + CALLBACK_PATH if base else None,  # a worker may have no address
            client_metadata_url=base + CLIENT_DOCUMENT_PATH if base.startswith("https:") else None,
            server_settings={access.url: settings},
            http_client_factory=lambda: httpx2.AsyncClient(
                transport=Guarded(ctx.outbound), trust_env=False
            ),
        )

    def auth(self) -> UserAuth:
        return self._app.auth(self._url, user_id=self._server_id)

    async def start(self, who: str) -> tuple[str, str]:
        async with _step():
            request = await self.auth().start_authorization(session_id=who)
        return request.url, request.state

    async def finish(self, who: str, callback: str) -> None:
        async with _step():
            await self._app.finish_authorization(callback, user_id=self._server_id, session_id=who)

    async def revoke(self) -> None:
        with suppress(OAuthError, TimeoutError):
            async with asyncio.timeout(REVOKE_SECONDS):
                await self.auth().delete_tokens()


@asynccontextmanager
async def _step() -> AsyncIterator[None]:
    """Only those who manage the server read these errors, so they may name its hosts."""
    try:
        async with asyncio.timeout(STEP_SECONDS):
            yield
    except TimeoutError:
        raise Trouble("The authorization server did not answer in time.") from None
    except PreRegistrationRequiredError:
        raise Trouble(_NEEDS_A_CLIENT) from None
    except OAuthError as error:
        what = str(error)[:300].partition(". ")[0]  # the rest is advice on using the SDK
        cause = error.__cause__
        while isinstance(cause, OAuthError):
            cause = cause.__cause__
        why = f" ({cause})" if isinstance(cause, httpx2.ConnectError) else ""
        raise Trouble(f"The authorization failed. {what}{why}.") from None
