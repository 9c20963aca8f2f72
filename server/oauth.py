"""Where authorization servers send a browser back to, and read who their client is."""

from urllib.parse import quote

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from server.callbacks import to_console
from services.context import Context
from services.mcp.authorizing import CALLBACK_PATH, CLIENT_DOCUMENT_PATH, client_document


def routes(ctx: Context) -> list[Route]:
    async def callback(request: Request) -> Response:
        path = CALLBACK_PATH.format(issuer_hash=quote(request.path_params["issuer_hash"]))
        return to_console(request, ctx.public_url + path, "connectors", "mcp_callback")

    async def document(_: Request) -> Response:
        return JSONResponse(client_document(ctx))

    return [Route(CALLBACK_PATH, callback), Route(CLIENT_DOCUMENT_PATH, document)]
