"""Health and metrics, which a worker serves too."""

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from server.exports import failure_response
from server.gate import Gate
from server.tagging import tagged
from services.authentication import Authenticator
from services.context import Context
from services.lease import Lease
from services.monitoring.scraping import Scraper, is_metrics_key, require_operator

_PROMETHEUS_TEXT = "text/plain; version=0.0.4"
_FRESH = {"cache-control": "no-store"}


def routes(ctx: Context, gate: Gate, lease: Lease, scraper: Scraper) -> list[Route]:
    async def live(_: Request) -> Response:
        return JSONResponse({"status": "ok"}, headers=_FRESH)

    async def health(request: Request) -> Response:
        """A lease that is being renewed shows that Postgres answers."""
        return await live(request) if lease.is_held() else _unwell("database unavailable")

    async def ready(request: Request) -> Response:
        """Redis has no say: without it all servers still work, and all would be unready at once."""
        return _unwell("stopping") if ctx.slots.closed else await health(request)

    async def metrics(request: Request) -> Response:
        authorization = request.headers.get("authorization")
        try:
            if not is_metrics_key(ctx, authorization):
                await require_operator(ctx, await gate.admit(authorization))
            return Response(await scraper.everything(), 200, _FRESH, _PROMETHEUS_TEXT)
        except Exception as error:
            return failure_response(error)

    return [
        Route("/health", health),
        Route("/health/live", live),
        Route("/health/ready", ready),
        Route("/metrics", metrics),
    ]


def for_worker(ctx: Context, lease: Lease, scraper: Scraper) -> ASGIApp:
    gate = Gate(Authenticator(ctx), ctx.settings.rate_limit)
    routed = Starlette(routes=routes(ctx, gate, lease, scraper))

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        await routed(scope, receive, tagged(ctx.monitor, scope, send))

    return app


def _unwell(status: str) -> Response:
    return JSONResponse({"status": status}, 503, _FRESH)
