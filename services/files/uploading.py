"""Takes a file in: bounds it, has it read once, and stores it with what was read."""

import asyncio
import tempfile
import unicodedata
from collections.abc import AsyncIterator
from datetime import timedelta
from pathlib import Path, PurePosixPath
from typing import IO

from sqlalchemy import func, insert, select, update

from infra.disk import lacked_room
from infra.extraction.formats import (
    BY_EXTENSION,
    MAX_RECORDING_BYTES,
    FileKind,
    Reading,
    Unreadable,
)
from infra.file_store import PIECE_BYTES, StoreFailure
from infra.text import storable
from models.base import new_id, now
from models.files import File, FileState, files
from models.people import members
from services.access import Caller
from services.context import Context
from services.errors import Code, Refusal, check_length, disk_full
from services.files.links import IS_HELD, lock_files
from services.files.reading import report
from services.usage.budgets import require_conversations

MAX_UNSENT_FILES = 50
MAX_UNSENT_BYTES = 500 * 2**20
KEEP_UNSENT = timedelta(days=1)
MAX_NAME_CHARACTERS = 255
PREVIEW_CHARACTERS = 4000
SILENCE_SECONDS = 60
UPLOAD_SECONDS = 3600
ABANDONED_AFTER = timedelta(seconds=2 * UPLOAD_SECONDS)
SPOOL_PREFIX = "antiphon-upload-"

# These reorder what follows them, which can disguise a name's extension.
_OVERRIDES = "\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"


async def upload(
    ctx: Context, caller: Caller, name: str, declared: int | None, body: AsyncIterator[bytes]
) -> File:
    """`declared` is the size, if the client has told it."""
    uploader, name = caller.chatting(), checked_name(name)
    require_conversations(ctx)
    most = _limit_by_name(name)
    _check_size(name, declared or 0, most)
    file = File(
        id=new_id("fil"),
        workspace_id=caller.workspace_id,
        uploader_id=uploader.id,
        name=name,
        size=most if declared is None else declared,
        created_at=now(),
        check_at=now() + ABANDONED_AFTER,
    )
    await _reserve(ctx, file)
    try:
        async with asyncio.timeout(UPLOAD_SECONDS):
            await _take(ctx, caller, file, body, most)
    except BaseException as error:
        await _let_go(ctx, file.id)
        if isinstance(error, Unreadable):
            raise _refusal(Code.VALIDATION_FAILED, name, str(error)) from None
        if isinstance(error, TimeoutError):
            raise _refusal(Code.BAD_REQUEST, name, "took too long to arrive") from None
        if lacked_room(error):
            report(file, error)
            raise disk_full(fileName=name) from None
        if isinstance(error, StoreFailure):
            report(file, error)
            cause = "was not kept, since the file store is failing. Try again later"
            raise _refusal(Code.UNAVAILABLE, name, cause) from None
        raise
    return file


async def discard(ctx: Context, caller: Caller, file_id: str) -> None:
    """A send that wins the race keeps the file, and one that loses it finds none."""
    caller.person()
    this = files.c.id == file_id
    async with ctx.db.transaction() as tx:
        mine = select(files.c.id).where(this, files.c.uploader_id == caller.member_id)
        await tx.run(mine.with_for_update())
        await lock_files(tx, caller, [file_id], field="fileId")
        leaving = update(files).where(this, ~IS_HELD).returning(files.c.id)
        if not await tx.run(leaving.values(state=FileState.LEAVING, check_at=now())):
            message = "This file has been sent. It goes with the last session that holds it."
            raise Refusal(Code.INVALID_STATE, message)


def checked_name(given: str) -> str:
    """Without the folders that some clients send, and without what is not to be seen."""
    last = storable(given).replace("\\", "/").rpartition("/")[2]
    shown = [c for c in last if unicodedata.category(c) != "Cc" and c not in _OVERRIDES]
    name = "".join(shown).strip()
    check_length("name", name, MAX_NAME_CHARACTERS)
    return name


def _limit_by_name(name: str) -> int:
    """Until its content says what it is."""
    named = BY_EXTENSION.get(PurePosixPath(name).suffix.lower())
    return named.max_bytes if named else MAX_RECORDING_BYTES


def _check_size(name: str, size: int, most: int) -> None:
    if size > most:
        raise _refusal(Code.LIMIT_EXCEEDED, name, f"is larger than {most // 2**20} MB")


def _refusal(code: Code, name: str, cause: str) -> Refusal:
    return Refusal(code, f"{name} {cause.rstrip('.')}.", fileName=name)


async def _reserve(ctx: Context, file: File) -> None:
    uploader = select(members.c.id).where(members.c.id == file.uploader_id)
    unsent = select(func.count().label("files"), func.sum(files.c.size).label("size")).where(
        files.c.uploader_id == file.uploader_id,
        files.c.check_at.is_not(None),
        files.c.state != FileState.LEAVING,
        ~IS_HELD,
    )
    async with ctx.db.transaction() as tx:
        await tx.run(uploader.with_for_update(key_share=True))
        (held,) = await tx.run(unsent)
        if held["files"] >= MAX_UNSENT_FILES or (held["size"] or 0) + file.size > MAX_UNSENT_BYTES:
            cause = (
                f"is over your limit of {MAX_UNSENT_FILES} unsent files, or "
                f"{MAX_UNSENT_BYTES // 2**20} MB. Send some, or drop them with `deleteFile`"
            )
            raise _refusal(Code.LIMIT_EXCEEDED, file.name, cause)
        await tx.run(insert(files).values(file.model_dump()))


async def _let_go(ctx: Context, file_id: str) -> None:
    leaving = update(files).where(files.c.id == file_id)
    await ctx.db.run(leaving.values(state=FileState.LEAVING, check_at=now()))


async def _take(
    ctx: Context, caller: Caller, file: File, body: AsyncIterator[bytes], most: int
) -> None:
    with tempfile.NamedTemporaryFile(prefix=SPOOL_PREFIX) as spool:
        path = Path(spool.name)
        file.size = await _receive(file.name, body, spool, most)
        if not file.size:
            raise Unreadable("is empty")
        reading = await ctx.extractor.read(path, file.name)
        _check_size(file.name, file.size, reading.format.max_bytes)
        await ctx.files.put(file.id, path)
        if reading.format.kind == FileKind.RECORDING:
            reading = await _transcribed(ctx, caller, path, reading)
        await keep_reading(ctx, file, spool, reading)
    file.state, file.check_at = FileState.READY, now() + KEEP_UNSENT
    await ctx.db.run(update(files).where(files.c.id == file.id).values(file.model_dump()))


async def keep_reading(ctx: Context, file: File, spool: IO[bytes], reading: Reading) -> None:
    """Stores it by way of the spool, and describes it in `file`."""
    if size := await asyncio.to_thread(_replace_with, spool, reading):
        await ctx.files.put(file.reading_key, Path(spool.name))
    file.media_type, file.kind = reading.format.media_type, reading.format.kind
    file.note, file.reading_size = reading.note, size
    if picture := reading.picture:
        file.picture_type, file.picture_pixels = picture.media_type, picture.width * picture.height
    elif reading.text:
        file.text_preview = storable(reading.text[:PREVIEW_CHARACTERS])


async def _receive(name: str, body: AsyncIterator[bytes], spool: IO[bytes], most: int) -> int:
    size = 0
    while True:
        async with asyncio.timeout(SILENCE_SECONDS):
            piece = await anext(body, None)
        if piece is None:
            await asyncio.to_thread(spool.flush)
            return size
        size += len(piece)
        _check_size(name, size, most)
        await asyncio.to_thread(spool.write, piece)


async def _transcribed(ctx: Context, caller: Caller, path: Path, reading: Reading) -> Reading:
    kind = reading.format
    try:
        text = await ctx.transcriber.transcribe(ctx, caller, path, kind.media_type)
    except Unreadable as cause:
        return Reading(kind, note=f"It {str(cause).rstrip('.')}.")
    except Refusal as refusal:
        return Reading(kind, note=f"It was not transcribed: {refusal.message}")
    return Reading(kind, text) if text.strip() else Reading(kind, note="It holds no speech.")


def _replace_with(spool: IO[bytes], reading: Reading) -> int:
    """Text goes in pieces, so that it is never in memory twice. Returns the size."""
    spool.seek(0)
    text = reading.text or ""
    if reading.picture:
        spool.write(reading.picture.data)
    for start in range(0, len(text), PIECE_BYTES):
        spool.write(storable(text[start : start + PIECE_BYTES]).encode())
    spool.flush()
    return spool.truncate()
