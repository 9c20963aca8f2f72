"""Removes the files that no session holds. Any number of processes may run it at once."""

import asyncio
import tempfile
import time
from contextlib import suppress
from datetime import timedelta
from functools import partial
from pathlib import Path

from sqlalchemy import bindparam, delete, select, union, update

from infra.database import Statement, as_record, as_row
from infra.file_store import StoreFailure
from models.base import INSTANT, now
from models.files import File, FileState, file_links, files
from services.access import ANY_ID, ONE_ID
from services.context import Context
from services.files.links import IS_HELD
from services.files.reading import report
from services.files.uploading import ABANDONED_AFTER, SPOOL_PREFIX

SWEEP_SECONDS = 2
FILES_AT_ONCE = 100
TRY_AGAIN_AFTER = timedelta(minutes=5)

_AT = bindparam("at", type_=INSTANT)
_IS_LOOSE = file_links.c.session_id.is_(None)
_candidates = union(
    select(files.c.id).where(files.c.check_at <= _AT).limit(FILES_AT_ONCE),
    select(file_links.c.file_id).where(_IS_LOOSE).limit(FILES_AT_ONCE),
)
_DUE = Statement(
    select(files.c.id).where(files.c.id.in_(_candidates)).with_for_update(skip_locked=True),
    lambda record: str(record["id"]),
)
_ANY_DUE = Statement(_candidates, as_record)
_UNLINK = Statement(delete(file_links).where(file_links.c.file_id == ANY_ID, _IS_LOOSE), as_record)
_these = update(files).where(files.c.id == ANY_ID)
_KEEP = Statement(_these.where(IS_HELD).values(check_at=None), as_record)
_CONDEMN = Statement(
    _these.where(~IS_HELD).values(state=FileState.LEAVING, check_at=_AT).returning(files),
    as_row(File),
)
_FORGET = Statement(delete(files).where(files.c.id == ONE_ID), as_record)


def start(ctx: Context) -> None:
    ctx.tasks.every(SWEEP_SECONDS, partial(sweep, ctx))
    ctx.tasks.every(ABANDONED_AFTER.total_seconds(), partial(asyncio.to_thread, _clear_spools))


async def sweep(ctx: Context) -> None:
    while await ctx.db.all(_ANY_DUE, at=now()):
        async with ctx.db.transaction() as tx:
            if not (ids := await tx.all(_DUE, at=now())):
                return
            await tx.all(_UNLINK, ids=ids)
            await tx.all(_KEEP, ids=ids)
            leaving = await tx.all(_CONDEMN, ids=ids, at=now() + TRY_AGAIN_AFTER)
        for file in leaving:
            try:
                await ctx.files.delete(file.id)
                await ctx.files.delete(file.reading_key)
            except StoreFailure as failure:
                report(file, failure)
                return
            await ctx.db.all(_FORGET, wanted=file.id)


def _clear_spools() -> None:
    """Those of uploads whose process died."""
    before = time.time() - ABANDONED_AFTER.total_seconds()
    for spool in Path(tempfile.gettempdir()).glob(f"{SPOOL_PREFIX}*"):
        with suppress(OSError):  # another user's, or just gone
            if spool.stat().st_mtime < before:
                spool.unlink()
