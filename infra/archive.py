"""A backup's file: a zip of each table's rows, the store's objects and a manifest."""

import os
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import IO, Annotated

import msgspec

from infra.errors import StartupError
from infra.file_store import PIECE_BYTES
from infra.progress import progress

FORMAT = 1
NEWER = "was made by a newer Antiphon. Upgrade Antiphon, then restore it."
_MANIFEST = "manifest.json"
_SECRET_KEY = "secret.key"


class Table(msgspec.Struct):
    name: str
    columns: list[str]
    rows: int


class _Versioned(msgspec.Struct):
    format: int


class Manifest(_Versioned):
    revision: str
    taken_at: datetime
    tables: list[Table]
    sequences: dict[str, int]
    objects: dict[Annotated[str, msgspec.Meta(pattern=r"^\w[\w.]*\Z")], int]  # with their sizes
    wrapped_keys: list[bytes]  # so that a wrong secret key is known before anything is loaded
    has_secret_key: bool


@dataclass(frozen=True)
class Writer:
    _zip: zipfile.ZipFile

    def table(self, name: str) -> IO[bytes]:
        return self._zip.open(f"tables/{name}", "w", force_zip64=True)

    def object(self, key: str) -> IO[bytes]:
        return self._zip.open(zipfile.ZipInfo(f"files/{key}"), "w")  # most are compressed already

    def finish(self, manifest: Manifest, secret_key: str | None) -> None:
        self._zip.writestr(_MANIFEST, msgspec.json.encode(manifest))
        if secret_key:
            self._zip.writestr(_SECRET_KEY, secret_key)


@dataclass(frozen=True)
class Archive:
    _zip: zipfile.ZipFile
    manifest: Manifest
    secret_key: str | None

    def table(self, name: str) -> IO[bytes]:
        return self._zip.open(f"tables/{name}")

    def object(self, key: str) -> IO[bytes]:
        return self._zip.open(f"files/{key}")


@contextmanager
def writing(path: Path) -> Iterator[Writer]:
    """The file is its owner's alone, and gets its name only once it is whole and on the disk."""
    handle, draft = tempfile.mkstemp(".partial", f"{path.name}.", path.parent)
    try:
        with os.fdopen(handle, "wb") as file:
            with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as zipped:
                yield Writer(zipped)
            file.flush()
            os.fsync(file)
        Path(draft).rename(path)
    finally:
        Path(draft).unlink(missing_ok=True)
    folder = os.open(path.parent, os.O_RDONLY)
    with suppress(OSError):  # some network file systems cannot do it for a folder
        os.fsync(folder)
    os.close(folder)


@contextmanager
def reading(path: Path) -> Iterator[Archive]:
    """Checks every byte first."""
    with ExitStack() as stack:
        try:
            file = stack.enter_context(path.open("rb"))
        except OSError as error:
            raise StartupError(f"Cannot read {path} ({error.strerror}).") from None
        try:
            archive = _checked(path, stack.enter_context(zipfile.ZipFile(file)))
        except StartupError:
            raise
        except Exception:  # zipfile has a different error for each field that can be wrong
            raise StartupError(
                f"{path} is damaged or cut short, or is not a backup of Antiphon's. Use another."
            ) from None
        yield archive


def _checked(path: Path, zipped: zipfile.ZipFile) -> Archive:
    text = zipped.read(_MANIFEST)
    if msgspec.json.decode(text, type=_Versioned).format > FORMAT:
        raise StartupError(f"{path} {NEWER}")
    manifest = msgspec.json.decode(text, type=Manifest)
    secret_key = zipped.read(_SECRET_KEY).decode() if manifest.has_secret_key else None
    archive = Archive(zipped, manifest, secret_key)
    with progress("Checking the backup", sum(each.file_size for each in zipped.filelist)) as count:

        def read_through(member: IO[bytes]) -> None:
            with member:  # zipfile compares the checksum at the end
                while piece := member.read(PIECE_BYTES):
                    count(len(piece))

        for table in manifest.tables:
            read_through(archive.table(table.name))
        for key in manifest.objects:
            read_through(archive.object(key))
    return archive
