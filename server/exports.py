"""Downloads beside the GraphQL endpoint."""

from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from datetime import datetime
from typing import Any

from pydantic.alias_generators import to_snake
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from models.agents import DefinitionKind
from models.runs import RunSource, RunStatus
from schema.scalars import parse_instant
from server.gate import Gate
from server.http import GRAPHQL_JSON, error_response
from services.activity.exporting import runs_as_csv
from services.context import Context
from services.errors import Code, Refusal, invalid

_STATUSES = {
    Code.FORBIDDEN: 403,
    Code.PERSON_REQUIRED: 403,
    Code.NOT_FOUND: 404,
    Code.LIMIT_EXCEEDED: 413,
    Code.VALIDATION_FAILED: 422,
}
_HEADERS = {"content-disposition": 'attachment; filename="runs.csv"', "cache-control": "no-store"}


def failure_response(error: Exception) -> Response:
    """For a route that is not GraphQL: the usual body, with a status that fits its code."""
    response = error_response(error, GRAPHQL_JSON)
    if isinstance(error, Refusal):
        response.status_code = _STATUSES.get(error.code, response.status_code)
    return response


def _id(text: str) -> str:
    if not (text.isascii() and text.isidentifier()):
        raise ValueError(text)
    return text


def _instant(text: str) -> datetime:
    return parse_instant(text.replace(" ", "+"))  # an offset's `+` that was not escaped


_TIME = "an ISO 8601 time with its offset, like 2027-01-31T09:30:00Z"
_FILTERS: dict[str, tuple[Callable[[str], object], str]] = {
    "definitionId": (_id, "the id of a routine or an agent"),
    "definitionKind": (DefinitionKind, f"one of {', '.join(DefinitionKind)}"),
    "status": (RunStatus, f"one of {', '.join(RunStatus)}"),
    "source": (RunSource, f"one of {', '.join(RunSource)}"),
    "since": (_instant, _TIME),
    "until": (_instant, _TIME),
}


def routes(ctx: Context, gate: Gate) -> list[Route]:
    async def export_runs(request: Request) -> Response:
        authorization = request.headers.get("authorization")
        try:
            pages = runs_as_csv(ctx, await gate.admit(authorization), _filters(request))
            first = await anext(pages)  # while a refusal can still have a status
        except Exception as error:
            return error_response(error, GRAPHQL_JSON)

        async def body() -> AsyncGenerator[bytes, None]:
            """An error breaks the response off, so that a part is never taken for the whole."""
            async with aclosing(pages):
                yield first
                async for page in pages:
                    await gate.identify(authorization)  # it may have been revoked
                    yield page

        return StreamingResponse(body(), headers=_HEADERS, media_type="text/csv")

    return [Route("/exports/runs.csv", export_runs)]


def _filters(request: Request) -> dict[str, Any]:
    filters = {}
    for name, text in request.query_params.multi_items():
        if name not in _FILTERS:
            raise invalid(name[:64], f"is not a filter; use {', '.join(_FILTERS)}")
        if to_snake(name) in filters:
            raise invalid(name, "can be given only once")
        parse, expected = _FILTERS[name]
        try:
            filters[to_snake(name)] = parse(text)
        except (ValueError, Refusal):
            raise invalid(name, f"must be {expected}") from None
    if not filters.keys() & {"definition_id", "definition_kind"}:
        raise invalid(
            "definitionId", "or `definitionKind` is needed, as in ?definitionKind=ROUTINE"
        )
    return filters
