"""Where authorization servers send a browser back to, and read who their client is."""

from urllib.parse import quote

from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.routing import Route

from services.context import Context
from services.mcp.authorizing import CALLBACK_PATH, CLIENT_DOCUMENT_PATH, client_document

_UNSEEN = {"cache-control": "no-store", "referrer-policy": "no-referrer"}


def routes(ctx: Context) -> list[Route]:
    async def callback(request: Request) -> Response:
        """This request carries no credential, so the console finishes the flow with its own."""
        path = CALLBACK_PATH.format(issuer_hash=quote(request.path_params["issuer_hash"]))
        address = quote(f"{ctx.public_url}{path}?{request.url.query}", safe="")
        # Relative, since the console keeps its credential for the origin that it was opened on.
        return RedirectResponse(f"../../settings/connectors#mcp_callback={address}", 303, _UNSEEN)

    async def document(_: Request) -> Response:
        return JSONResponse(client_document(ctx))

    return [Route(CALLBACK_PATH, callback), Route(CLIENT_DOCUMENT_PATH, document)]
