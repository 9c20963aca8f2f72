"""Writes a backup: one moment of the database, and every object that its rows then needed."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from infra.archive import FORMAT, Manifest, Writer, writing
from infra.copying import Connection, copy_out, sequences_of, snapshot
from infra.database import Database, Queries
from infra.errors import StartupError
from infra.file_store import FileStore
from services.backups.objects import Collector, objects_in_use
from services.keyring import wrapped_keys

KeyChoice = Callable[[list[bytes]], str | None]  # the secret key to include, given those it wraps


@dataclass(frozen=True)
class Saved:
    manifest: Manifest
    missing: list[str]  # objects that the store has lost


async def save(
    db: Database, store: FileStore, path: Path, *, choose_key: KeyChoice, allow_missing: bool
) -> Saved:
    """It asks nothing of the servers, so they may be of an earlier release.

    Objects are copied before the snapshot, and then the few that have come since. One that is
    gone by then may have been deleted after the snapshot began, which a new snapshot shows.
    """
    connection = await db.connect()
    try:
        choose_key(await wrapped_keys(db))  # which may refuse, and had better do so at once
        with writing(path) as writer:
            objects = Collector(store, writer)
            await objects.collect(await objects_in_use(connection))
            while True:
                async with snapshot(connection):
                    needed = await objects_in_use(connection)
                    lost = sorted(needed.keys() & objects.missing)
                    if lost and not allow_missing:
                        raise StartupError(_advice(lost, store))
                    await objects.collect(needed)
                    held = {key: needed[key] for key in needed.keys() & objects.copied}
                    if len(held) + len(lost) == len(needed):
                        return Saved(await _write(connection, writer, held, choose_key), lost)
    finally:
        connection.terminate()


async def save_rows(db: Database, path: Path) -> None:
    connection = await db.connect()
    try:
        with writing(path) as writer:
            async with snapshot(connection):
                await _write(connection, writer, {}, lambda _: None)
    finally:
        connection.terminate()


async def _write(
    connection: Connection, writer: Writer, objects: dict[str, int], choose_key: KeyChoice
) -> Manifest:
    wrapped = await wrapped_keys(Queries(connection))
    secret_key = choose_key(wrapped)
    manifest = Manifest(
        format=FORMAT,
        revision=await connection.fetchval("SELECT version_num FROM alembic_version"),
        taken_at=await connection.fetchval("SELECT now()"),
        tables=await copy_out(connection, writer.table),
        sequences=await sequences_of(connection),
        objects=objects,
        wrapped_keys=wrapped,
        has_secret_key=secret_key is not None,
    )
    writer.finish(manifest, secret_key)
    return manifest


def _advice(lost: list[str], store: FileStore) -> str:
    return (
        f"{store.place} lacks {len(lost):,} of the objects that the database names, such as "
        f"{lost[0]}. Give the server's --data-dir and ANTIPHON_FILE_STORE. If they are lost for "
        "good, add --allow-missing-files."
    )
