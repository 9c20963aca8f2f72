"""Ends a connection whose client may still be sending."""

import asyncio

LINGER_SECONDS = 30  # for a slow client to finish sending, since many read only then


def linger(transport: asyncio.Transport) -> asyncio.TimerHandle:
    """Closing with data unread resets the connection, and the client loses our last words.

    So only our side is closed. The caller drops what arrives, until the client or the timer closes.
    """
    if not transport.is_closing():
        transport.resume_reading()
        transport.write_eof()
    return asyncio.get_running_loop().call_later(LINGER_SECONDS, transport.abort)
