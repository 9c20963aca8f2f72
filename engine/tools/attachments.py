"""Reads the files that a model does not have: cut, folded away, or saved by a tool."""

from engine.attachments import excerpt, window_of
from engine.tools.base import Invocation, Outcome
from infra.file_store import StoreFailure
from models.tools import ToolCallState
from services.files.links import file_held_by, files_given_to
from services.files.produced import as_result
from services.files.reading import report

MAX_PAGE_TOKENS = 20_000


async def read_attachment(invocation: Invocation) -> Outcome:
    ctx, given = invocation.ctx, invocation.call.arguments
    if "fileId" not in given:
        files = await files_given_to(ctx.db, invocation.session)
        return Outcome({"files": [*map(as_result, files)]})
    file = await file_held_by(ctx.db, invocation.session, given["fileId"])
    if file is None:
        return Outcome("This conversation has no such file.", ToolCallState.FAILED)
    if file.picture_type:  # which `engine/history.py` then shows
        return Outcome({"picture": as_result(file)})
    room = min(await window_of(ctx.catalog, invocation.model) // 8, MAX_PAGE_TOKENS)
    try:
        text, end, _ = await excerpt(ctx.files, file, int(given.get("offset", 0)), room)
    except StoreFailure as failure:
        return Outcome(f"The file {report(file, failure)}.", ToolCallState.FAILED)
    page = {"text": text, "nextOffset": end if end < file.reading_size else None}
    return Outcome(page | {"note": file.note} if file.note else page)
