"""Makes connections to Postgres, and sets them up as our statements expect."""

import asyncio
import socket
import sys
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

import asyncpg
import msgspec

Checks = list[Callable[[Any], Awaitable[None]]]  # which each new connection must pass

CONNECT_TIMEOUT_SECONDS = 10
VANISHED_SECONDS = 15  # without a packet from the other machine, whose kernel answers in a stall
_KEEPALIVES = (
    "SET tcp_keepalives_idle = 5; SET tcp_keepalives_interval = 2; SET tcp_keepalives_count = 5"
)
# Our statements follow indexes to a few rows. Planning each anew costs more than running it, and
# until a young table has statistics, the planner would rather sort it all than walk an index.
_PLANNER = "SET plan_cache_mode = force_generic_plan; SET enable_bitmapscan = off; SET jit = off"


async def open_connection(url: str, checks: Checks) -> "asyncpg.Connection[asyncpg.Record]":
    connection = await asyncpg.connect(url, timeout=CONNECT_TIMEOUT_SECONDS)
    try:
        await _admit(checks, connection)
    except BaseException:
        connection.terminate()
        raise
    return connection


async def open_pool(
    url: str, least: int, most: int, process_id: str, checks: Checks, settings: str = ""
) -> "asyncpg.Pool[asyncpg.Record]":
    """Postgres knows its connections by `process_id`, so that others can end them."""
    name = process_id and f"SET application_name = '{process_id}'"
    settings = "; ".join(filter(None, [_PLANNER, name, settings]))
    return await asyncpg.create_pool(
        url,
        min_size=least,
        max_size=most,
        init=partial(_set_up, settings, checks),
        reset=_keep_session_state,
        timeout=CONNECT_TIMEOUT_SECONDS,
        statement_cache_size=500,
        max_cached_statement_lifetime=0,
    )


async def _admit(checks: Checks, connection: Any) -> None:
    """A pooler that has no backend to spare accepts a connection, and then keeps it waiting."""
    async with asyncio.timeout(CONNECT_TIMEOUT_SECONDS):
        for check in checks:
            await check(connection)
        await _keep_alive(connection)


async def _keep_alive(connection: Any) -> None:
    """Queries have no time limit, so each end has to notice when the other's machine is gone."""
    its = connection._transport.get_extra_info("socket")  # asyncpg has no setting for this
    if sys.platform == "linux" and its and its.family != socket.AF_UNIX:
        its.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        its.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, 5)
        its.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPINTVL, 2)
        its.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, int(VANISHED_SECONDS * 1000))
    await connection.execute(_KEEPALIVES)


async def _set_up(
    settings: str, checks: Checks, connection: "asyncpg.Connection[asyncpg.Record]"
) -> None:
    await _admit(checks, connection)
    await connection.execute(settings)
    await use_our_json(connection)


async def use_our_json(connection: "asyncpg.Connection[asyncpg.Record]") -> None:
    """The codecs that our statements expect."""
    encode, decode = msgspec.json.encode, msgspec.json.decode
    await connection.set_type_codec(
        "json", schema="pg_catalog", format="binary", encoder=encode, decoder=decode
    )
    await connection.set_type_codec(  # binary jsonb starts with a version byte
        "jsonb",
        schema="pg_catalog",
        format="binary",
        encoder=lambda text: b"\x01" + text.encode(),  # as asyncpg takes it, and PGQueuer gives it
        decoder=lambda data: decode(data[1:]),
    )


async def _keep_session_state(connection: "asyncpg.Connection[asyncpg.Record]") -> None:
    """asyncpg's own reset would undo `_set_up`, and cost a round trip."""
