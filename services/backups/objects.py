"""Carries the file store's objects into a backup, and out of one."""

import asyncio
import shutil
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from sqlalchemy import select

from infra.archive import Archive, Writer
from infra.copying import Connection
from infra.database import Queries
from infra.file_store import PIECE_BYTES, FileStore, MissingObject, StoreFailure
from infra.progress import progress
from models.files import File, FileState, files
from services.files.uploading import SPOOL_PREFIX

AT_ONCE = 8


async def objects_in_use(connection: Connection) -> dict[str, int]:
    """With their sizes. A file that is arriving or leaving needs none, and the sweep ends it."""
    if not await connection.fetchval("SELECT to_regclass($1)", files.name):  # an early revision
        return {}
    ready = select(*files.c["id", "size", "reading_size"]).where(files.c.state == FileState.READY)
    sizes = {}
    for row in await Queries(connection).run(ready):
        sizes[row["id"]] = row["size"]
        if row["reading_size"]:
            sizes[File.model_construct(id=row["id"]).reading_key] = row["reading_size"]
    return sizes


class Collector:
    """An object never changes, so a copy that was made before a snapshot is as good as any."""

    def __init__(self, store: FileStore, writer: Writer) -> None:
        self._store = store
        self._writer = writer
        self.copied: set[str] = set()
        self.missing: set[str] = set()

    async def collect(self, sizes: dict[str, int]) -> None:
        """Tries those that it has not tried before."""
        if not (new := sizes.keys() - self.copied - self.missing):
            return
        with progress(f"Copying {len(new):,} objects", sum(sizes[key] for key in new)) as count:

            async def copy(key: str) -> None:
                try:
                    await self._copy(key, sizes[key])
                except MissingObject:
                    self.missing.add(key)
                count(sizes[key])

            await _each(sorted(new), copy)

    async def _copy(self, key: str, size: int) -> None:
        with tempfile.SpooledTemporaryFile(4 * PIECE_BYTES) as spool:
            async for piece in self._store.stream(key, 0, size):
                spool.write(piece)
            if spool.tell() != size:
                raise MissingObject(key)
            spool.seek(0)
            with self._writer.object(key) as member:
                shutil.copyfileobj(spool, member)
        self.copied.add(key)


@asynccontextmanager
async def put_back(archive: Archive, store: FileStore) -> AsyncIterator[None]:
    """The store may have outlived its database. A failure takes back only what was not there."""
    sizes, added = archive.manifest.objects, []
    try:
        with progress(f"Restoring {len(sizes):,} objects", sum(sizes.values())) as count:

            async def put(key: str) -> None:
                try:
                    is_whole = bool(await store.read(key, sizes[key] - 1, sizes[key]))
                except StoreFailure as failure:
                    is_whole = False
                    if isinstance(failure, MissingObject):
                        added.append(key)
                if not is_whole:
                    with tempfile.NamedTemporaryFile(prefix=SPOOL_PREFIX) as spool:
                        with archive.object(key) as member:
                            shutil.copyfileobj(member, spool)
                        spool.flush()
                        await store.put(key, Path(spool.name))
                count(sizes[key])

            await _each(sizes, put)
        yield
    except BaseException:
        with suppress(StoreFailure):
            await _each(added, store.delete)
        raise


async def _each(keys: Iterable[str], work: Callable[[str], Awaitable[None]]) -> None:
    """Several at once, for a bucket's sake. Work that has begun is finished, whatever happens."""
    waiting = list(keys)[::-1]

    async def take_turns() -> None:
        try:
            while waiting:
                await work(waiting.pop())
        finally:
            waiting.clear()

    workers = [asyncio.create_task(take_turns()) for _ in range(AT_ONCE)]
    try:
        await asyncio.shield(asyncio.gather(*workers))
    finally:
        waiting.clear()
        await asyncio.wait(workers)
