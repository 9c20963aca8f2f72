"""Where the bytes of files are kept: a folder, or an S3 bucket."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, cast

import aiohttp
from yarl import URL

from infra.data_folder import make_data_folder
from infra.disk import NO_ROOM, DiskFull
from infra.settings import Settings

if TYPE_CHECKING:
    from obstore.store import LocalStore, S3Store

PIECE_BYTES = 256 * 1024


class StoreFailure(Exception):
    """Its message is for the operator: it can name the bucket or the folder."""


class MissingObject(StoreFailure):
    pass


class StoreFull(StoreFailure, DiskFull):
    pass


class FileStore:
    def __init__(self, settings: Settings, data_dir: Path) -> None:
        self.place = settings.file_store or str(data_dir / "files")
        self.folder = None if self.place.startswith("s3://") else Path(self.place).absolute()
        self._store: LocalStore | S3Store | None = None

    async def put(self, key: str, path: Path) -> None:
        """Streamed. The object appears whole or not at all."""
        async with self._opened() as store:
            if self.folder:
                await store.put_async(key, path, chunk_size=PIECE_BYTES, max_concurrency=1)
            else:
                await _put_in_one_request(cast("S3Store", store), key, path)

    async def read(self, key: str, start: int, end: int) -> bytes:
        async with self._opened() as store:
            return bytes(await store.get_range_async(key, start=start, end=end))

    async def stream(self, key: str, start: int, end: int) -> AsyncIterator[bytes]:
        """A request for each piece, so that a slow reader holds nothing open at the store."""
        piece = PIECE_BYTES if self.folder else 8 * PIECE_BYTES
        for offset in range(start, end, piece):
            yield await self.read(key, offset, min(offset + piece, end))

    async def delete(self, key: str) -> None:
        with suppress(MissingObject):
            async with self._opened() as store:
                if self.folder:  # what a crash leaves of a `put`, which obstore cannot name
                    await asyncio.to_thread((self.folder / f"{key}#1").unlink, missing_ok=True)
                await store.delete_async(key)

    @asynccontextmanager
    async def _opened(self) -> AsyncIterator["LocalStore | S3Store"]:
        try:
            self._store = self._store or await asyncio.to_thread(self._open)
            yield self._store
        except Exception as error:  # obstore's own errors share no base with those of files
            reason = str(error).partition("\n")[0]
            if any(os.strerror(number) in reason for number in NO_ROOM):  # it gives no errno
                raise StoreFull(reason) from None
            kind = MissingObject if isinstance(error, FileNotFoundError) else StoreFailure
            raise kind(reason) from None

    def _open(self) -> "LocalStore | S3Store":
        from obstore.store import LocalStore, S3Store

        if self.folder is None:
            patience = timedelta(seconds=10)
            return S3Store.from_url(
                self.place, retry_config={"max_retries": 3, "retry_timeout": patience}
            )
        make_data_folder(self.folder.parent)
        self.folder.mkdir(mode=0o700, exist_ok=True)
        return LocalStore(self.folder)


async def _put_in_one_request(store: "S3Store", key: str, path: Path) -> None:
    """obstore's own upload holds 5 MB parts in memory, and a crash leaves them in the bucket."""
    from obstore import sign_async

    url = URL(await sign_async(store, "PUT", key, timedelta(minutes=5)), encoded=True)
    try:
        with await asyncio.to_thread(path.open, "rb") as content:
            async with (
                aiohttp.ClientSession(trust_env=True) as http,
                http.put(url, data=content, allow_redirects=False) as response,
            ):
                if response.status != 200:
                    raise StoreFailure(f"The bucket answered an upload with {response.status}")
    except aiohttp.ClientError as error:  # its text can quote the signed address
        raise StoreFailure(f"The bucket is out of reach ({type(error).__name__})") from None
