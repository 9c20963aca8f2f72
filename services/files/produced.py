"""Files that a tool makes, kept as its session's."""

import asyncio
import tempfile
from pathlib import Path

from sqlalchemy import func, insert, select, update

from infra.extraction.formats import MAX_FILE_BYTES, FileKind, Format, Reading, Unreadable
from infra.file_store import StoreFailure
from models.base import new_id, now
from models.files import File, FileState, file_links, files
from models.sessions import Session
from services.context import Context
from services.errors import Code, Refusal
from services.files.links import link_files
from services.files.reading import report
from services.files.uploading import ABANDONED_AFTER, SPOOL_PREFIX, checked_name, keep_reading

MAX_PRODUCED_FILES = 100
MAX_PRODUCED_BYTES = 500 * 2**20

_ANY_OTHER = Format("application/octet-stream", (), FileKind.DOCUMENT)


async def store_produced(ctx: Context, session: Session, name: str, content: bytes) -> File:
    """Whoever sees the session, or a sub-agent's parent, can download it. It may be of any kind.

    The conversation stands as its uploader, so no member keeps it after losing that.
    """
    name, conversation_id = checked_name(name), session.parent_id or session.id
    if not content:
        raise Refusal(Code.VALIDATION_FAILED, f"{name} is empty.")
    if len(content) > MAX_FILE_BYTES:
        raise Refusal(Code.LIMIT_EXCEEDED, f"{name} is larger than {MAX_FILE_BYTES // 2**20} MB.")
    file = File(
        id=new_id("fil"),
        workspace_id=session.workspace_id,
        uploader_id=conversation_id,
        name=name,
        size=len(content),
        created_at=now(),
        check_at=now() + ABANDONED_AFTER,
    )
    await require_room(ctx, session, name, file.size)
    await ctx.db.run(insert(files).values(file.model_dump()))
    try:
        await _put(ctx, file, content)
    except StoreFailure as failure:
        raise Refusal(Code.UNAVAILABLE, f"{name} {report(file, failure)}.") from None
    file.state, file.check_at = FileState.READY, now()  # so it goes at once if the session has
    async with ctx.db.transaction() as tx:
        await tx.run(update(files).where(files.c.id == file.id).values(file.model_dump()))
        for session_id in {session.id, conversation_id}:
            await link_files(tx, session_id, [file.id])
    return file


def as_result(file: File) -> dict[str, str | int]:
    """How every tool's result names such a file, so that a client can offer it."""
    return {"fileId": file.id, "name": file.name, "mediaType": file.media_type, "size": file.size}


async def require_room(ctx: Context, session: Session, name: str, size: int) -> None:
    """Calls of one step can pass it together, and so go over by that step's files."""
    conversation_id = session.parent_id or session.id
    (made,) = await ctx.db.run(
        select(func.count().label("files"), func.sum(files.c.size).label("size"))
        .join_from(files, file_links)
        .where(file_links.c.session_id == conversation_id, files.c.uploader_id == conversation_id)
    )
    if made["files"] >= MAX_PRODUCED_FILES or (made["size"] or 0) + size > MAX_PRODUCED_BYTES:
        raise Refusal(
            Code.LIMIT_EXCEEDED,
            f"{name} is over the limit of {MAX_PRODUCED_FILES} files, or "
            f"{MAX_PRODUCED_BYTES // 2**20} MB, that tools can make in one conversation.",
        )


async def _put(ctx: Context, file: File, content: bytes) -> None:
    with tempfile.NamedTemporaryFile(prefix=SPOOL_PREFIX) as spool:
        path = Path(spool.name)
        await asyncio.to_thread(path.write_bytes, content)
        try:
            reading = await ctx.extractor.read(path, file.name)
        except Unreadable:
            reading = Reading(_ANY_OTHER, note="It can be downloaded, but not read by a model.")
        if reading.format.kind == FileKind.RECORDING:
            reading = Reading(reading.format, note="It was not transcribed.")
        await ctx.files.put(file.id, path)
        await keep_reading(ctx, file, spool, reading)
