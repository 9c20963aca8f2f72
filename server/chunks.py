"""Lets a streamed response be written with no task to wake."""

import asyncio
from functools import partial

from uvicorn.protocols.http.flow_control import FlowControl

from server.heads import BoundedHeads


class ChunkWriting(BoundedHeads):
    """Adds `write_now` to ASGI, for a response that has begun and has no stated length."""

    def on_headers_complete(self) -> None:
        has_body = self.parser.get_method() != b"HEAD"
        write = partial(_write_chunk, self.transport, self.flow, has_body)
        self.scope["extensions"] = {"write_now": {"chunk": write}}
        super().on_headers_complete()

    def handle_websocket_upgrade(self) -> None:
        """A response under way would go on writing, with nothing to hold it back."""
        if self.cycle and not self.cycle.response_complete:
            self.transport.close()
        else:
            super().handle_websocket_upgrade()


def _write_chunk(
    transport: asyncio.Transport, flow: FlowControl, has_body: bool, body: bytes
) -> bool:
    if not has_body or flow.write_paused or transport.is_closing():
        return False
    transport.write(b"%x\r\n%b\r\n" % (len(body), body))
    return True
