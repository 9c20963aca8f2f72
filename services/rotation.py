"""Replaces the vault's key while servers run. The columns come from the metadata."""

import asyncio
import importlib
import pkgutil
from typing import Any

import asyncpg
from cryptography.exceptions import InvalidTag
from cryptography.fernet import MultiFernet
from sqlalchemy import Column, LargeBinary, delete, func, insert, select, text, tuple_, update

import models
from infra.database import Database, Queries
from infra.errors import StartupError
from models.base import SEALED
from models.people import keyring
from services.vault import (
    FRESH_SECONDS,
    GENERATION_BYTES,
    Vault,
    mark_of,
    new_key,
    purpose_of,
    wrapped_generations,
)

ROWS_AT_ONCE = 200
GRACE_SECONDS = FRESH_SECONDS + 4  # for servers to learn of the key, and store what they had sealed
ROTATION_LOCK = 0x616E7469_00000025
_BRIEFLY = "SET LOCAL lock_timeout = '2s'"  # requests queue behind a table's lock that is awaited


def sealed_columns() -> list[Column[Any]]:
    for module in pkgutil.iter_modules(models.__path__):
        importlib.import_module(f"models.{module.name}")
    tables = keyring.metadata.sorted_tables
    return [each for table in tables for each in table.c if each.type is SEALED]


async def rotate(db: Database, wrapper: MultiFernet) -> int:
    """Returns how many values it encrypted again. Earlier keys go last, so it can stop anywhere."""
    connection = await db.connect()
    try:
        if not await connection.fetchval("SELECT pg_try_advisory_lock($1)", ROTATION_LOCK):
            raise StartupError("Another rotation is under way. Let it finish.")
        return await _rotate(db, wrapper)
    except (asyncpg.LockNotAvailableError, asyncpg.DeadlockDetectedError):
        raise StartupError(
            "A table is in use by something long, such as a backup. Nothing is lost: run it again."
        ) from None
    finally:
        await connection.close()


async def _rotate(db: Database, wrapper: MultiFernet) -> int:
    if not (earlier := await wrapped_generations(db)):
        raise StartupError("There is no data key yet. A server makes one when it starts.")
    vault = Vault(db, wrapper, earlier)  # which refuses a wrong secret key, before any change
    generation = max(earlier) + 1
    await db.run(
        insert(keyring).values(purpose=purpose_of(generation), wrapped_key=new_key(wrapper))
    )
    await asyncio.sleep(GRACE_SECONDS)
    count = 0
    for column in sealed_columns():
        count += await _reseal(db, vault, column, generation)
        count += await _close_to_earlier_keys(db, vault, column, generation)
    for each in earlier:
        await db.run(delete(keyring).where(keyring.c.purpose == purpose_of(each)))
    return count


async def _reseal(db: Queries, vault: Vault, column: Column[Any], generation: int) -> int:
    table, count = column.table, 0
    key = list(table.primary_key)
    its_mark = func.substr(column, 1, GENERATION_BYTES, type_=LargeBinary)
    stale = select(*key, column).where(its_mark < mark_of(generation))
    batch = first = stale.order_by(*key).limit(ROWS_AT_ONCE)
    while rows := await db.run(batch):
        for row in rows:
            place, before = tuple(row[part.name] for part in key), row[column.name]
            try:
                after = await vault.seal(await vault.open(before))
            except (InvalidTag, KeyError, ValueError):
                raise StartupError(
                    f"`{column}` of the row {', '.join(map(str, place))} is damaged, so the "
                    "earlier key is kept. Replace or delete that value, then run this again."
                ) from None
            unchanged = update(table).where(tuple_(*key) == place, column == before)
            count += len(await db.run(unchanged.values({column: after}).returning(*key)))
        batch = first.where(tuple_(*key) > place)
    return count


async def _close_to_earlier_keys(
    db: Database, vault: Vault, column: Column[Any], generation: int
) -> int:
    """However long a server has stalled, its write now fails, and is never stored unreadable."""
    table, rule = f'"{column.table.name}"', f'"{column.name}_is_readable"'
    mark = f"decode('{mark_of(generation).hex()}', 'hex')"
    check = f'CHECK (substr("{column.name}", 1, {GENERATION_BYTES}) >= {mark})'
    async with db.transaction(_BRIEFLY) as tx:
        await tx.run(text(f"ALTER TABLE {table} DROP CONSTRAINT IF EXISTS {rule}"))  # which locks
        stragglers = await _reseal(tx, vault, column, generation)
        await tx.run(text(f"ALTER TABLE {table} ADD CONSTRAINT {rule} {check}"))
    return stragglers
