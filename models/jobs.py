"""Work that any process may take from the queue. Each job may run more than once."""

import msgspec


class RunTurn(msgspec.Struct, frozen=True):
    session_id: str
    turn_id: str


class ExpireWaits(msgspec.Struct, frozen=True):
    session_id: str
