"""Every path that the server answers."""

from graphql import GraphQLSchema
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from server import assets, exports, files, integrations, monitoring, oauth, transcripts
from server.agui.endpoint import AgUiEndpoint
from server.gate import Gate
from server.http import HttpEndpoint
from server.operations import Operations
from server.origins import Origins
from server.tagging import tagged
from server.webhooks import WebhookEndpoint
from server.websocket import SocketEndpoint
from services.authentication import Authenticator
from services.context import Context
from services.lease import Lease
from services.monitoring.scraping import Scraper


def build_routes(
    ctx: Context, schema: GraphQLSchema, lease: Lease, scraper: Scraper, origins: Origins
) -> ASGIApp:
    gate = Gate(Authenticator(ctx), ctx.settings.rate_limit)
    operations = Operations(schema, ctx.monitor)
    http = HttpEndpoint(ctx, gate, operations)

    async def public_keys(_: Request) -> Response:
        return JSONResponse(ctx.keyring.public_keys())

    routes = [
        Route("/graphql", http),  # for the redirect from `/graphql/`
        Route("/agui", AgUiEndpoint(ctx, gate), methods=["POST"]),
        Route("/hooks/{trigger}/{token}", WebhookEndpoint(ctx).post, methods=["POST"]),
        *exports.routes(ctx, gate),
        *files.routes(ctx, gate),
        *transcripts.routes(ctx, gate),
        *oauth.routes(ctx),
        *integrations.routes(ctx),
        *monitoring.routes(ctx, gate, lease, scraper),
        Route("/.well-known/jwks.json", public_keys),
        *assets.routes(ctx.settings.web_dir),
    ]
    routed, direct = origins.around(Starlette(routes=routes)), origins.around(http)
    sockets = SocketEndpoint(ctx, gate, operations, origins)

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        """Each of Starlette's layers would handle every event, and hold memory for every stream."""
        send = tagged(ctx.monitor, scope, send)
        if scope["path"] != "/graphql":
            await routed(scope, receive, send)
        else:
            await (direct if scope["type"] == "http" else sockets)(scope, receive, send)

    return app
