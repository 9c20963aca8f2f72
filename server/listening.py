"""Binds the port, and runs uvicorn on it."""

import asyncio
import errno
import ipaddress
import resource
import select
import socket
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol
from websockets.frames import CloseCode, Frame
from websockets.http11 import Request
from websockets.protocol import Protocol, State

from infra.errors import StartupError
from server.chunks import ChunkWriting
from server.lingering import LINGER_SECONDS, drop, linger
from server.requests import MAX_BODY_BYTES

# uvloop accepts one connection for each listening socket in each pass of the loop, so without
# copies a burst of clients queues behind the streams that are already running. Each copy costs
# every new connection 3 µs.
SOCKET_COPIES = 8
BACKLOG = 4096
SHUTDOWN_SECONDS = 5
ARRIVAL_SECONDS = 0.5  # at a stop, for the requests of those who have just connected
MAX_FRAGMENTS = 32_768  # of a socket's message: enough for the largest, in pieces of 1 KB


def bind(host: str, port: int) -> socket.socket:
    """Done before anything else, so that a busy port costs no key that is shown only once."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=BACKLOG)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            message = (
                f"Port {port} is in use. Stop what is using it, or choose another with --port."
            )
        else:
            message = f"Cannot listen on {host}:{port} ({error.strerror}). Check --host and --port."
        raise StartupError(message) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # connections inherit it
    allow_many_connections()
    return listener


def allow_many_connections() -> None:
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    with suppress(ValueError):  # macOS reports no limit, and refuses that as a setting
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))


def is_loopback(listener: socket.socket) -> bool:
    return ipaddress.ip_address(listener.getsockname()[0]).is_loopback


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    if ipaddress.ip_address(host).is_unspecified:
        host = "localhost"
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _write(conn: Protocol, transport: asyncio.Transport, texts: list[bytes]) -> bool:
    if conn.state is not State.OPEN or transport.is_closing():
        return False
    for text in texts:
        conn.send_text(text)
    transport.write(b"".join(conn.data_to_send()))
    return True


class _LeanSocket(WebSocketsSansIOProtocol):
    def handle_connect(self, event: Request) -> None:
        """Adds `write_now` to ASGI. It does not refer to `self`, which would make a cycle."""
        super().handle_connect(event)
        conn, transport, writable = self.conn, self.transport, self.writable
        if not self.close_sent:
            self.scope["extensions"]["write_now"] = {
                "texts": lambda texts: writable.is_set() and _write(conn, transport, texts)
            }

    def start_keepalive(self) -> None:
        """The handshake is over, and its headers would be a sixth of an idle socket's memory."""
        self.request.headers.clear()
        self.response.headers.clear()
        self.scope["headers"] = []
        super().start_keepalive()

    def send_keepalive_ping(self) -> None:
        """A closing socket gets no ping, and so would have no deadline for what it has to send."""
        super().send_keepalive_ping()
        if self.close_sent or self.transport.is_closing():
            self.pong_timer = self.loop.call_later(LINGER_SECONDS, self.transport.abort)

    def keepalive_timeout(self) -> None:
        """Closing waits until all is sent, which is for ever if the client has stopped reading."""
        super().keepalive_timeout()
        self.disconnected = True  # or a send in the meantime is taken for a fault of ours
        self.transport.abort()

    def data_received(self, data: bytes) -> None:
        if self.disconnected:
            drop(self.transport, data)
        else:
            super().data_received(data)

    async def send(self, message: Any) -> None:
        """Adds `texts` to ASGI: encoded messages, in one write. A closing socket drops them."""
        if (texts := message.get("texts")) is None:
            await super().send(message)
        else:
            await self.writable.wait()
            _write(self.conn, self.transport, texts)

    def handle_parser_exception(self) -> None:
        """As uvicorn's, which closes at once."""
        close = self.conn.close_sent
        assert close is not None
        self.queue.put_nowait({"type": "websocket.disconnect", "code": close.code})
        self.transport.write(b"".join(self.conn.data_to_send()))
        self.close_sent = self.disconnected = True
        self.frames = []
        if self.close_timer:
            self.close_timer.cancel()
        self.close_timer = linger(self.transport)

    def handle_close(self, event: Frame) -> None:
        super().handle_close(event)
        self.close_sent = self.disconnected = True  # or a stop would try to close it again

    def handle_ping(self) -> None:
        if not self.disconnected:  # it came in the same read as what ended the connection
            super().handle_ping()

    def handle_cont(self, event: Frame) -> None:
        """Each fragment is kept until the last, and empty ones count nothing towards the size."""
        if len(self.frames) < MAX_FRAGMENTS:
            super().handle_cont(event)
        elif not self.close_sent:
            self.conn.fail(CloseCode.MESSAGE_TOO_BIG, "Too many fragments")
            self.handle_parser_exception()


class WebServer(uvicorn.Server):
    """Serves until `stop`. Signals are left to the process's owner."""

    def __init__(
        self, app: ASGIApp, before_closing: Callable[[], None], proxies: Sequence[str] = ()
    ) -> None:
        config = uvicorn.Config(
            app,
            http=ChunkWriting,
            ws=_LeanSocket,
            ws_max_size=MAX_BODY_BYTES,
            ws_per_message_deflate=False,  # it costs more than it saves on frames this small
            lifespan="off",
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=bool(proxies),
            forwarded_allow_ips=list(proxies),
            backlog=BACKLOG,
            timeout_keep_alive=75,  # longer than proxies keep an idle connection
        )
        super().__init__(config)
        self._before_closing = before_closing

    async def listen(self, listener: socket.socket) -> None:
        await self.serve([listener, *(listener.dup() for _ in range(SOCKET_COPIES - 1))])

    def stop(self) -> None:
        self.should_exit = True

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._before_closing()
        # uvicorn's own deadline would cancel the requests, and log a traceback for each.
        deadline = asyncio.get_running_loop().call_later(SHUTDOWN_SECONDS, self._drop_clients)
        await self._close_port(sockets or [])
        await super().shutdown(sockets)
        deadline.cancel()

    async def _close_port(self, sockets: list[socket.socket]) -> None:
        """A proxy tries another server if it is refused, but cannot repeat a POST that is dropped.

        The kernel would drop what is in the backlog, and uvicorn what it has yet to read.
        """
        backlog, connections = select.poll(), self.server_state.connections
        backlog.register(sockets[0], select.POLLIN)
        with suppress(TimeoutError):
            async with asyncio.timeout(ARRIVAL_SECONDS):
                while backlog.poll(0):  # noqa: ASYNC110
                    await asyncio.sleep(0)
                for server in self.servers:
                    server.close()
                await asyncio.sleep(0)  # in which the last that were accepted join `connections`
                while any(getattr(each, "cycle", each) is None for each in connections):  # noqa: ASYNC110
                    await asyncio.sleep(0.01)

    def _drop_clients(self) -> None:
        for connection in list(self.server_state.connections):
            connection.transport.abort()

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield
