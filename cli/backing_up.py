"""`antiphon backup`, `restore` and `move-database`."""

import asyncio
import os
import sys
import tempfile
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TypeVar

import asyncpg
from sqlalchemy.exc import DBAPIError

from cli.signals import STOP_SIGNALS, on_stop
from cli.stores import moved_marker, on_database, with_database
from infra.archive import NEWER, Manifest, reading
from infra.copying import Connection
from infra.database import Database, Queries, open_database
from infra.embedded_postgres import has_database
from infra.encryption import store_secret
from infra.errors import StartupError, reason_of
from infra.file_store import FileStore, StoreFailure
from infra.settings import Settings, load
from models.base import now
from models.migrations import revisions
from services.backups.keys import key_to_include, key_to_install
from services.backups.objects import put_back
from services.backups.restoring import load as load_archive
from services.backups.restoring import require_empty
from services.backups.rewinding import Rewound, rewind
from services.backups.saving import save, save_rows
from services.lease import keep_servers_out

T = TypeVar("T")
Work = Callable[[Database], Awaitable[T]]


def back_up(place: Path, data_dir: Path, *, with_key: bool | None, allow_missing: bool) -> None:
    settings = load(Settings)
    with _failing_in_one_line("The backup"):
        path = place / f"antiphon-{now():%Y%m%dT%H%M%SZ}.zip" if place.is_dir() else place
        if os.path.lexists(path):
            raise StartupError(f"{path} exists, and is left as it is. Name a new file or a folder.")
        if not path.parent.is_dir():
            raise StartupError(f"There is no folder {path.parent}. Make it, or name another.")

        store = FileStore(settings, data_dir)
        choose_key = partial(key_to_include, settings, data_dir, with_key)
        work = partial(
            save, store=store, path=path, choose_key=choose_key, allow_missing=allow_missing
        )
        saved = with_database(data_dir, _stoppable(work), as_it_is=True)
    _say(f"Saved {_contents(saved.manifest)}, in {path.stat().st_size / 2**20:,.1f} MB.")
    if saved.missing:
        _say(f"The store has lost {len(saved.missing):,} objects, such as {saved.missing[0]}.")
    if saved.manifest.has_secret_key:
        _say("It holds the secret key, so whoever reads it can read every stored secret.")
    elif saved.manifest.wrapped_keys:
        _say("It does not hold the secret key, and cannot be restored without it.")
    print(path)


def restore(path: Path, data_dir: Path, *, only_check: bool, resume: bool) -> None:
    settings = load(Settings)
    with _failing_in_one_line("The restore"), reading(path) as archive:
        manifest = archive.manifest
        if manifest.revision not in revisions():
            raise StartupError(f"{path} {NEWER}")
        key = key_to_install(settings, data_dir, archive)
        if only_check:
            print(f"It can be restored, and holds {_contents(manifest)}.")
            return

        async def finish(connection: Connection) -> Rewound | None:
            rewound = None if resume else await rewind(Queries(connection), manifest.taken_at)
            async with put_back(archive, FileStore(settings, data_dir)):
                if key:
                    store_secret(data_dir, key)
            return rewound

        work = _stoppable(lambda db: load_archive(db, archive, finish))
        rewound = on_database(settings, data_dir, work)
    print(f"Restored {_contents(manifest)}.")
    if rewound:
        print(
            f"So that nothing is done twice, {rewound.sessions:,} busy sessions are stopped, "
            f"{rewound.runs:,} queued runs are cancelled, {rewound.events:,} unhandled events "
            f"are dropped, and {rewound.schedules:,} overdue schedules wait for "
            "their next time.\nWhatever was revoked or deleted since the backup is back."
        )


def move(data_dir: Path) -> None:
    settings = load(Settings)
    if (target := settings.database_url) is None:
        raise StartupError("Set ANTIPHON_DATABASE_URL to the new, empty database.")
    if not has_database(data_dir):
        raise StartupError(f"There is no database in {data_dir.absolute()}. Give its --data-dir.")
    settings.database_url = None

    async def nothing(_: Connection) -> None:
        pass

    async def work(embedded: Database) -> None:
        async with open_database(target.get_secret_value(), pool_size=2) as db:
            async with db.transaction() as tx:
                await require_empty(tx.runner)
            guard = await embedded.connect()
            try:
                await guard.execute("BEGIN")
                if not await keep_servers_out(Queries(guard)):
                    raise StartupError("Stop the server first, or what it writes would be lost.")
                with tempfile.TemporaryDirectory(prefix="moving-", dir=data_dir) as folder:
                    await save_rows(embedded, path := Path(folder) / "rows.zip")
                    with reading(path) as archive:
                        await load_archive(db, archive, nothing)
                moved_marker(data_dir).touch()
            finally:
                guard.terminate()

    with _failing_in_one_line("The move"):
        with_database(data_dir, _stoppable(work), as_it_is=True, settings=settings)
    print(
        "Moved the database. Start the server with this ANTIPHON_DATABASE_URL and the same data "
        f"folder. The old copy stays in {data_dir / 'postgres'} until you delete it."
    )


def _contents(manifest: Manifest) -> str:
    rows = {table.name: table.rows for table in manifest.tables}
    counted = ", ".join(
        f"{rows.get(name, 0):,} {name}" for name in ("sessions", "messages", "runs")
    )
    return f"{counted} and {rows.get('files', 0):,} files as of {manifest.taken_at:%F %T} UTC"


def _say(line: str) -> None:
    print(line, file=sys.stderr)


def _stoppable(work: Work[T]) -> Work[T]:
    """A signal cancels it, so that it takes back what it has begun."""

    async def run(db: Database) -> T:
        task = asyncio.ensure_future(work(db))
        for number in STOP_SIGNALS:
            asyncio.get_running_loop().add_signal_handler(number, task.cancel)
        return await task

    return run


@contextmanager
def _failing_in_one_line(what: str) -> Iterator[None]:
    stopped = f"{what} was stopped. Run it again from the start."
    on_stop(lambda: sys.exit(f"antiphon: {stopped}"))
    try:
        yield
    except asyncio.CancelledError:
        raise StartupError(stopped) from None
    except (
        OSError,
        StoreFailure,
        DBAPIError,
        asyncpg.PostgresError,
        asyncpg.InterfaceError,
    ) as error:
        reason = reason_of(error)
        raise StartupError(f"{what} failed ({reason}). Put that right, and run it again.") from None
