"""Encrypts what is kept in `SEALED` columns, with AES-GCM.

A sealed value is its key's generation, a nonce and the ciphertext. `services/rotation.py` adds a
generation, and drops the earlier ones.
"""

import asyncio
import math
import secrets
import time

from cryptography.fernet import MultiFernet
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from sqlalchemy import exists, literal, select, update
from sqlalchemy.dialects.postgresql import insert

from infra.database import Database, Queries
from models.people import keyring
from services.keyring import unwrap

FRESH_SECONDS = 1.0  # for how long a process may go on sealing with a key that has a successor
GENERATION_BYTES = 4
_NONCE_BYTES = 12
SEAL_BYTES = GENERATION_BYTES + _NONCE_BYTES + 16  # what sealing adds, with its tag
_PURPOSE = "vault:"
_OURS = keyring.c.purpose.startswith(_PURPOSE)


def purpose_of(generation: int) -> str:
    return f"{_PURPOSE}{generation}"


def mark_of(generation: int) -> bytes:
    """What its values begin with. Marks sort as their generations do."""
    return generation.to_bytes(GENERATION_BYTES)


async def wrapped_generations(db: Queries) -> dict[int, bytes]:
    rows = await db.run(select(keyring).where(_OURS))
    return {int(row["purpose"].removeprefix(_PURPOSE)): row["wrapped_key"] for row in rows}


class Vault:
    def __init__(self, db: Database, wrapper: MultiFernet, wrapped: dict[int, bytes]) -> None:
        self._db = db
        self._wrapper = wrapper
        self._ciphers: dict[int, AESGCM] = {}
        self._read_at = -math.inf
        self._reading = asyncio.Lock()
        self._learn(wrapped)

    async def seal(self, text: str) -> bytes:
        """Store it at once: after a rotation, Postgres refuses what an earlier key has sealed."""
        await self._read_keys(unless_since=time.monotonic() - FRESH_SECONDS)
        generation = max(self._ciphers)
        mark, nonce = mark_of(generation), secrets.token_bytes(_NONCE_BYTES)
        return mark + nonce + self._ciphers[generation].encrypt(nonce, text.encode(), mark)

    async def open(self, sealed: bytes) -> str:
        mark, rest = sealed[:GENERATION_BYTES], sealed[GENERATION_BYTES:]
        if (generation := int.from_bytes(mark)) not in self._ciphers:
            await self._read_keys(unless_since=time.monotonic())
        nonce, ciphertext = rest[:_NONCE_BYTES], rest[_NONCE_BYTES:]
        return self._ciphers[generation].decrypt(nonce, ciphertext, mark).decode()

    async def _read_keys(self, unless_since: float) -> None:
        """Outside the pool, since the caller may hold its last connection."""
        async with self._reading:
            if self._read_at > unless_since:
                return
            started, connection = time.monotonic(), await self._db.connect()
            try:
                self._learn(await wrapped_generations(Queries(connection)))
            finally:
                await connection.close()
            self._read_at = started

    def _learn(self, wrapped: dict[int, bytes]) -> None:
        """A dropped key is not forgotten, since a value may have been read just before."""
        for generation in wrapped.keys() - self._ciphers.keys():
            self._ciphers[generation] = AESGCM(unwrap(self._wrapper, wrapped[generation]))


def new_key(wrapper: MultiFernet) -> bytes:
    return wrapper.encrypt(secrets.token_bytes(32))


async def open_vault(db: Database, wrapper: MultiFernet) -> Vault:
    """Make the first key if there is none, and wrap each again with the current secret."""
    first = select(literal(purpose_of(1)), literal(new_key(wrapper))).where(~exists().where(_OURS))
    await db.run(insert(keyring).from_select(keyring.c.keys(), first).on_conflict_do_nothing())
    wrapped = await wrapped_generations(db)
    for generation, key in wrapped.items():
        this = update(keyring).where(keyring.c.purpose == purpose_of(generation))
        await db.run(this.values(wrapped_key=wrapper.encrypt(unwrap(wrapper, key))))
    return Vault(db, wrapper, wrapped)
