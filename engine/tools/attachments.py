"""Reads on in a file that was too long to be given whole."""

from engine.attachments import excerpt, window_of
from engine.tools.base import Invocation, Outcome
from infra.file_store import StoreFailure
from models.tools import ToolCallState
from services.files.links import file_held_by
from services.files.reading import report

MAX_PAGE_TOKENS = 20_000


async def read_attachment(invocation: Invocation) -> Outcome:
    ctx, given = invocation.ctx, invocation.call.arguments
    file = await file_held_by(ctx.db, invocation.session, given["fileId"])
    if file is None or file.picture_type:
        return Outcome("This conversation has no such file with text.", ToolCallState.FAILED)
    room = min(await window_of(ctx.catalog, invocation.model) // 8, MAX_PAGE_TOKENS)
    try:
        text, end, _ = await excerpt(ctx.files, file, int(given["offset"]), room)
    except StoreFailure as failure:
        return Outcome(f"The file {report(file, failure)}.", ToolCallState.FAILED)
    return Outcome({"text": text, "nextOffset": end if end < file.reading_size else None})
