"""`POST /agui`: admits a request, and streams its run as server-sent events."""

from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from dataclasses import replace

from starlette.requests import ClientDisconnect, Request
from starlette.types import Receive, Scope, Send

from server.agui.request import read_run
from server.agui.run import Run
from server.exports import failure_response
from server.gate import Gate
from server.http import json_body
from server.operations import Frame, encode
from server.streams import SSE, stream
from services.context import Context

_FRAMING = replace(SSE, frame=lambda body, _: b"data: %b\n\n" % body, closing=b"")


class AgUiEndpoint:
    def __init__(self, ctx: Context, gate: Gate) -> None:
        self._ctx = ctx
        self._gate = gate

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        try:
            caller = await self._gate.admit(request.headers.get("authorization"))
            run = Run(self._ctx, caller, *read_run(await json_body(request), request.query_params))
            await run.begin()
        except ClientDisconnect:
            return
        except Exception as error:
            with suppress(OSError):
                await failure_response(error)(scope, receive, send)
        else:
            await stream(_FRAMING, _frames(run), receive, send)


async def _frames(run: Run) -> AsyncGenerator[list[Frame], None]:
    async with aclosing(run.events()) as batches:
        async for batch in batches:
            yield [(encode(event), None) for event in batch]
