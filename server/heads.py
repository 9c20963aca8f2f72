"""Bounds a request's address and headers, which uvicorn would gather without end."""

import msgspec
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from server.lingering import drop, linger
from services.errors import Code

MAX_HEAD_BYTES = 65_536
_MESSAGE = "A request's address and headers can hold at most 64 KB."
_BODY = msgspec.json.encode(
    {"errors": [{"message": _MESSAGE, "extensions": {"code": Code.LIMIT_EXCEEDED}}]}
)
_REFUSAL = (
    b"HTTP/1.1 431 Request Header Fields Too Large\r\ncontent-type: application/json\r\n"
    b"content-length: %d\r\nconnection: close\r\n\r\n%b" % (len(_BODY), _BODY)
)


class BoundedHeads(HttpToolsProtocol):
    """It counts what the parser takes without giving anything back, which covers trailers too."""

    _held = 0

    def data_received(self, data: bytes) -> None:
        if not (room := MAX_HEAD_BYTES - self._held):
            drop(self.transport, data)  # it has been refused
            return
        self._held += min(len(data), room)
        super().data_received(data[:room])
        if self._held == MAX_HEAD_BYTES:
            self._refuse()
        elif len(data) > room and self in self.connections and not self.transport.is_closing():
            self.data_received(data[room:])

    def _refuse(self) -> None:
        self.transport.write(_REFUSAL)
        if self.cycle and not self.cycle.response_complete:
            self.transport.close()  # which is how a request under way hears of it
        else:
            linger(self.transport)

    def on_headers_complete(self) -> None:
        self._held = 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._held = 0
        super().on_body(body)
