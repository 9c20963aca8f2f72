"""Gives each request an id, for its response and for the lines that it logs."""

import re
from collections.abc import Awaitable
from random import getrandbits
from time import monotonic

import structlog
from starlette.types import Message, Scope, Send

from infra.tags import tag, tags
from services.monitoring.monitor import Monitor

log = structlog.get_logger()

HEADER = b"x-request-id"
_SANE_ID = re.compile(rb"[\w.:=+/-]{1,128}")
_TRACE_HEADERS = {
    b"traceparent": re.compile(rb"[0-9a-f]{2}-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}"),
    b"tracestate": re.compile(rb"[ -~]{1,512}"),
}


def tagged(monitor: Monitor, scope: Scope, send: Send) -> Send:
    """Tags this task, and returns the `send` to answer with."""
    given, its = b"", {}
    for name, value in scope["headers"]:
        if name == HEADER and _SANE_ID.fullmatch(value):
            given = value
        elif monitor.tracer and name in _TRACE_HEADERS and _TRACE_HEADERS[name].fullmatch(value):
            its[name.decode()] = value.decode()
    request_id = given or b"req_%024x" % getrandbits(96)
    its["request_id"] = request_id.decode()
    tags.set(its)
    if scope["type"] != "http":
        return send  # a socket adds the header as it accepts, so that its frames pay nothing
    began = monitor.verbose and monotonic()

    def sending(message: Message) -> Awaitable[None]:
        if "status" in message:
            message["headers"] = [*message.get("headers", ()), (HEADER, request_id)]
            monitor.counts.responses.of[(message["status"],)] += 1
            if began:
                _log_response(scope, message["status"], monotonic() - began)
        return send(message)

    return sending


def id_header() -> list[tuple[bytes, bytes]]:
    return [(HEADER, tags.get()["request_id"].encode())]


def tag_operation(number: int) -> None:
    """For the task of one of a socket's operations."""
    tag(request_id=f"{tags.get()['request_id']}.{number}")


def _log_response(scope: Scope, status: int, seconds: float) -> None:
    """The route's pattern, since a path or a query can hold a token."""
    route = "/graphql" if scope["path"] == "/graphql" else getattr(scope.get("route"), "path", None)
    milliseconds = round(seconds * 1000, 1)
    log.debug("a response", method=scope["method"], route=route, status=status, ms=milliseconds)
