"""GraphQL over a WebSocket, by the graphql-transport-ws protocol."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import aclosing, suppress
from functools import partial
from typing import Any

from starlette.datastructures import Headers
from starlette.types import Receive, Scope, Send
from starlette.websockets import WebSocket, WebSocketDisconnect, WebSocketState

from infra.database import DatabaseUnavailable
from infra.tasks import Tasks
from infra.text import storable
from models.base import now
from schema.context import RequestContext
from server.errors import format_errors
from server.gate import Gate
from server.operations import Frame, Operations, encode
from server.origins import Origins
from server.requests import decode, read_request
from server.tagging import id_header, tag_operation
from services.context import Context
from services.errors import Code, Refusal

PROTOCOL = "graphql-transport-ws"
INIT_SECONDS = 10
MAX_INIT_CHARACTERS = 65_536
MAX_OPERATIONS = 200
MAX_ID_CHARACTERS = 1000  # it is sent back with every event
# Clients reconnect by themselves after these closes, and send their operations again.
_CLOSES = {Code.UNAUTHENTICATED: 4403, Code.TOKEN_EXPIRED: 4403, Code.SHUTTING_DOWN: 1012}
_NEXT = b'{"id":%b,"type":"next","payload":%b}'
_ERROR = b'{"id":%b,"type":"error","payload":%b}'
_COMPLETE = b'{"id":%b,"type":"complete"}'


class _Close(Exception):
    def __init__(self, code: int, reason: str) -> None:
        self.code = code
        self.reason = reason


class SocketEndpoint:
    def __init__(self, ctx: Context, gate: Gate, operations: Operations, origins: Origins) -> None:
        self.ctx = ctx
        self.gate = gate
        self.operations = operations
        self._origins = origins

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        socket = WebSocket(scope, receive, send)
        if not self._origins.allow_socket(Headers(scope=scope)):
            await socket.close()
        elif PROTOCOL not in scope["subprotocols"]:
            await socket.accept(headers=id_header())
            await socket.close(4406, f"Use the {PROTOCOL} subprotocol")
        else:
            await socket.accept(PROTOCOL, id_header())
            await _Connection(self, socket, send).serve()


class _Connection:
    def __init__(self, endpoint: SocketEndpoint, socket: WebSocket, send: Send) -> None:
        self._endpoint = endpoint
        self._socket = socket
        self._send_message = send
        self._write_texts: Callable[[list[bytes]], bool]
        self._write_texts = socket.scope["extensions"]["write_now"]["texts"]
        self._authorization: str | None = None  # set once acknowledged
        self._tasks = Tasks()
        self._begun = 0  # operations
        self._operations: dict[str, asyncio.Task[object]] = {}

    async def serve(self) -> None:
        with suppress(WebSocketDisconnect):
            try:
                async with self._tasks, asyncio.timeout(INIT_SECONDS) as self._deadline:
                    while self._is_open():
                        await self._handle(await self._receive())
            except _Close as close:
                await self._close(close.code, close.reason)
            except TimeoutError:
                if self._authorization is None:
                    await self._close(4408, "Connection initialisation timeout")
                else:
                    await self._close(4403, Code.TOKEN_EXPIRED)

    async def _receive(self) -> str:
        received = await self._socket.receive()
        if received["type"] == "websocket.disconnect":
            raise WebSocketDisconnect
        text: str | None = received.get("text")
        if text is None or (self._authorization is None and len(text) > MAX_INIT_CHARACTERS):
            raise _Close(4400, "Send JSON as text, starting with connection_init")
        return text

    async def _handle(self, text: str) -> None:
        try:
            message = decode(text)
        except Refusal as refusal:
            raise _Close(4400, refusal.message) from None
        match message:
            case {"type": "subscribe", "id": str(operation_id), "payload": dict(payload)}:
                await self._subscribe(storable(operation_id), payload, len(text))
            case {"type": "complete", "id": str(operation_id)}:
                if task := self._operations.pop(storable(operation_id), None):
                    task.cancel()
            case {"type": "connection_init"}:
                await self._initialise(message.get("payload"))
            case {"type": "ping"}:
                await self._send([b'{"type":"pong"}'])
            case {"type": "pong"}:
                pass
            case _:
                raise _Close(4400, "Not a message of this protocol")

    async def _initialise(self, payload: object) -> None:
        if self._authorization is not None:
            raise _Close(4429, "Too many initialisation requests")
        fields = payload if isinstance(payload, dict) else {}
        authorization = storable(str(fields.get("authorization") or fields.get("Authorization")))
        try:
            caller = await self._endpoint.gate.identify(authorization)
        except Refusal as refusal:
            raise _Close(1013 if refusal.code == Code.UNAVAILABLE else 4403, refusal.code) from None
        except DatabaseUnavailable:
            raise _Close(1013, Code.UNAVAILABLE) from None
        self._authorization, deadline = authorization, None
        if caller.expires_at:
            lasts = (caller.expires_at - now()).total_seconds()
            deadline = asyncio.get_running_loop().time() + lasts
        self._deadline.reschedule(deadline)
        await self._send([b'{"type":"connection_ack"}'])

    async def _subscribe(self, operation_id: str, payload: dict[str, Any], size: int) -> None:
        if self._authorization is None:
            raise _Close(4401, "Unauthorized")
        if len(operation_id) > MAX_ID_CHARACTERS:
            raise _Close(4400, f"An id can hold {MAX_ID_CHARACTERS:,} characters")
        if operation_id in self._operations:
            raise _Close(4409, "A subscriber with this id already exists")
        if len(self._operations) >= MAX_OPERATIONS:
            message = f"A socket can run {MAX_OPERATIONS} operations at once. End one first."
            await self._fail(operation_id, Refusal(Code.LIMIT_EXCEEDED, message))
        else:
            self._operations[operation_id] = self._tasks.spawn(
                self._run(operation_id, payload, size)
            )

    async def _run(self, operation_id: str, payload: dict[str, Any], size: int) -> None:
        endpoint, name = self._endpoint, encode(operation_id)
        self._begun += 1
        tag_operation(self._begun)
        try:
            caller = await endpoint.gate.admit(self._authorization)
            context = RequestContext(endpoint.ctx, caller, on_socket=True)
            operation = await endpoint.operations.prepare(read_request(payload, size), context)
            del payload  # a subscription may last for days, and its text is cached already
            async with aclosing(operation.frames(partial(self._write_now, name))) as batches:
                async for batch in batches:
                    await self._send(_results(name, batch))
        except Exception as error:
            await self._fail(operation_id, error)
        else:
            await self._send([_COMPLETE % name])
        self._operations.pop(operation_id, None)  # only now, since a slow client holds up the above

    async def _fail(self, operation_id: str, error: Exception) -> None:
        if isinstance(error, Refusal) and error.code in _CLOSES:
            await self._close(_CLOSES[error.code], error.code)
        else:
            await self._send([_ERROR % (encode(operation_id), encode(format_errors(error)))])

    def _is_open(self) -> bool:
        return self._socket.application_state is WebSocketState.CONNECTED

    def _send(self, texts: list[bytes]) -> Awaitable[None]:
        """To a client that has left, nothing: `serve` hears of that, and ends its operations."""
        return self._send_message({"type": "websocket.send", "texts": texts})

    def _write_now(self, name: bytes, frames: list[Frame]) -> bool:
        return self._write_texts(_results(name, frames))

    async def _close(self, code: int, reason: str) -> None:
        if self._is_open():
            with suppress(WebSocketDisconnect):
                await self._socket.close(code, reason)


def _results(name: bytes, frames: list[Frame]) -> list[bytes]:
    return [_NEXT % (name, body) for body, _ in frames]
