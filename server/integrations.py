"""Where other services send their events, and send a browser back to."""

from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from infra.bodies import read_body
from integrations.common.base import Integration, integrations_of
from integrations.common.intake import Intake
from server.callbacks import to_console
from server.errors import format_error
from services.context import Context
from services.errors import Code, Refusal

_STATUSES = {
    Code.BAD_REQUEST: 400,
    Code.UNAUTHENTICATED: 401,
    Code.LIMIT_EXCEEDED: 413,
    Code.UNAVAILABLE: 503,
}


def routes(ctx: Context) -> list[Route]:
    return [route for each in integrations_of(ctx) for route in _routes_of(each)]


def _routes_of(integration: Integration) -> list[Route]:
    intake = Intake(integration)

    async def events(request: Request) -> Response:
        try:
            most = integration.max_body_bytes
            if (body := await read_body(request.stream(), most)) is None:
                raise Refusal(Code.LIMIT_EXCEEDED, f"An event can hold at most {most // 2**20} MB.")
            return JSONResponse(await intake.receive(request.headers, body))
        except ClientDisconnect:
            return Response(status_code=400)
        except Exception as error:
            problem = format_error(error)
            status = _STATUSES.get(problem["extensions"]["code"], 500)
            return JSONResponse({"errors": [problem]}, status)

    async def callback(request: Request) -> Response:
        return to_console(request, integration.callback_url, "integrations", "integration_callback")

    return [
        Route(integration.path, events, methods=["POST"]),
        Route(f"{integration.path}/callback", callback),
        *integration.routes(),
    ]
