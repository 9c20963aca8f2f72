"""GraphQL over HTTP."""

from collections.abc import AsyncGenerator
from contextlib import suppress
from typing import Any

from graphql import OperationType
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from schema.context import RequestContext
from server.assets import graphiql_page
from server.errors import format_errors
from server.gate import Gate
from server.operations import Frame, Operation, Operations, encode
from server.requests import MAX_BODY_BYTES, GraphQLRequest, decode, read_request
from server.streams import MULTIPART, SSE, stream
from services.context import Context
from services.errors import Code, Refusal

JSON = "application/json"
GRAPHQL_JSON = "application/graphql-response+json"
_READING = ("GET", "HEAD")
_STATUSES = {
    Code.BAD_REQUEST: 400,
    Code.UNAUTHENTICATED: 401,
    Code.RATE_LIMITED: 429,
    Code.INTERNAL: 500,
    Code.UNAVAILABLE: 503,
}


class _HttpRefusal(Refusal):
    def __init__(self, status: int, code: Code, message: str, **headers: str) -> None:
        super().__init__(code, message)
        self.headers = headers
        self.status = status


class HttpEndpoint:
    def __init__(self, ctx: Context, gate: Gate, operations: Operations) -> None:
        self._ctx = ctx
        self._gate = gate
        self._operations = operations

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = {name: value.decode("latin-1") for name, value in scope["headers"]}
        accept = headers.get(b"accept", "").lower()
        media_type = GRAPHQL_JSON if GRAPHQL_JSON in accept else JSON
        only_sse = "text/event-stream" in accept and "json" not in accept
        if scope["method"] in _READING and "text/html" in accept and not scope["query_string"]:
            await graphiql_page()(scope, receive, send)
            return
        try:
            operation = await self._prepare(Request(scope, receive), headers)
            if only_sse or operation.type == OperationType.SUBSCRIPTION:
                framing = SSE if "text/event-stream" in accept else MULTIPART
                if framing is MULTIPART and "multipart/mixed" not in accept:
                    message = "A subscription needs `Accept: text/event-stream`, or a WebSocket."
                    raise _HttpRefusal(406, Code.BAD_REQUEST, message)
            else:
                framing, response = None, _response(await operation.result(), 200, media_type)
        except ClientDisconnect:
            return
        except Exception as error:
            framing, response = None, error_response(error, media_type)
            if only_sse and response.status_code == 200:  # graphql-sse wants these on the stream
                await stream(SSE, _only(bytes(response.body)), receive, send)
                return
        if framing:
            await stream(framing, operation.frames(framing.writer(scope)), receive, send)
        else:
            with suppress(OSError):
                await response(scope, receive, send)

    async def _prepare(self, http: Request, headers: dict[bytes, str]) -> Operation:
        posted = http.method == "POST"
        if not posted and http.method not in _READING:
            raise _HttpRefusal(405, Code.BAD_REQUEST, "Use GET or POST.", allow="GET, POST")
        caller = await self._gate.admit(headers.get(b"authorization"))
        request = _from_body(await json_body(http)) if posted else _from_address(http)
        context = RequestContext(
            self._ctx, caller, only_reads=not posted, last_event_id=headers.get(b"last-event-id")
        )
        operation = await self._operations.prepare(request, context)
        if operation.type == OperationType.MUTATION and not posted:
            raise _HttpRefusal(405, Code.BAD_REQUEST, "Send a mutation with POST.", allow="POST")
        return operation


async def json_body(http: Request) -> bytes:
    if http.headers.get("content-type", "").partition(";")[0].strip().lower() != JSON:
        raise _HttpRefusal(415, Code.BAD_REQUEST, f"Send `Content-Type: {JSON}`.")
    chunks, size = [], 0
    declared = int(http.headers.get("content-length", 0))
    async for chunk in http.stream():
        chunks.append(chunk)
        size += len(chunk)
        if max(size, declared) > MAX_BODY_BYTES:
            raise _HttpRefusal(413, Code.LIMIT_EXCEEDED, "A request can hold at most 32 MB.")
    return b"".join(chunks)


def _from_body(body: bytes) -> GraphQLRequest:
    return read_request(decode(body), len(body))


def _from_address(http: Request) -> GraphQLRequest:
    payload: dict[str, Any] = dict(http.query_params)
    for name in ("variables", "extensions"):
        payload[name] = decode(payload[name]) if payload.get(name) else None
    return read_request(payload, len(http.scope["query_string"]))


def error_response(error: Exception, media_type: str) -> Response:
    """Older clients read errors only from a 200, so under plain JSON a request error gets that."""
    errors = format_errors(error)
    details = errors[0]["extensions"]
    status = _STATUSES.get(details["code"], 200 if media_type == JSON else 400)
    response = _response(encode({"errors": errors}), status, media_type)
    if isinstance(error, _HttpRefusal):
        response.status_code = error.status
        response.headers.update(error.headers)
    elif status == 401:
        response.headers["www-authenticate"] = "Bearer"
    elif status == 429:
        response.headers["retry-after"] = str(details["retryAfterSeconds"])
    return response


def _response(body: bytes, status: int, media_type: str) -> Response:
    return Response(body, status, {"cache-control": "no-store"}, f"{media_type}; charset=utf-8")


async def _only(body: bytes) -> AsyncGenerator[list[Frame], None]:
    yield [(body, None)]
