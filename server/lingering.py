"""Ends a connection whose client may still be sending."""

import asyncio

LINGER_SECONDS = 30  # for a slow client to finish sending, since many read only then
_TRICKLE_BYTES = 16_384
_GATHER_SECONDS = 0.005


def linger(transport: asyncio.Transport) -> asyncio.TimerHandle:
    """Closing with data unread resets the connection, and the client loses our last words.

    So only our side is closed. What arrives goes to `drop`, until the client or the timer closes.
    """
    if not transport.is_closing():
        transport.resume_reading()
        transport.write_eof()
    return asyncio.get_running_loop().call_later(LINGER_SECONDS, transport.abort)


def drop(transport: asyncio.Transport, data: bytes) -> None:
    """A trickle is left to gather in the kernel, or each of its packets would wake the process."""
    if len(data) < _TRICKLE_BYTES:
        transport.pause_reading()
        asyncio.get_running_loop().call_later(_GATHER_SECONDS, transport.resume_reading)
