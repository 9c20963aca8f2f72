"""Ties files to the sessions that hold them.

A file is locked while it is linked, so the sweep either sees the link or has taken the file first.
"""

from collections.abc import Sequence

from sqlalchemy import Text, bindparam, exists, func, select, true, union
from sqlalchemy.dialects.postgresql import insert

from infra.database import Queries, Statement, as_record, as_row
from models.base import ID
from models.files import File, FileState, file_links, files
from models.messages import messages
from models.sessions import Session, sessions
from models.tools import tool_calls
from services.access import ANY_ID, ONE_ID, Caller
from services.errors import Code, Refusal, invalid, too_large
from services.files.reading import visible_files

MAX_FILES_A_MESSAGE = 10
MAX_LISTED = 100

IS_HELD = exists().where(file_links.c.file_id == files.c.id)
IS_PRODUCED = files.c.uploader_id.startswith("ses_", autoescape=True)  # by a tool

_TO_ATTACH = Statement(
    visible_files().where(files.c.id == ANY_ID).with_for_update(read=True, of=files), as_row(File)
)
_its_workspace = select(sessions.c.workspace_id).where(sessions.c.id == ONE_ID).scalar_subquery()
_linkable = (
    select(ONE_ID.concat(files.c.id), files.c.workspace_id, files.c.id, ONE_ID)
    .where(files.c.state == FileState.READY, files.c.workspace_id == _its_workspace)
    .with_for_update(read=True, of=files)
)
_parts = func.json_array_elements(messages.c.parts).table_valued("value").lateral()
_file_id = _parts.c.value.op("->>", return_type=Text)("file_id")
_in_messages = select(_file_id).join_from(messages, _parts, true())
_named = _in_messages.where(messages.c.session_id == ONE_ID, messages.c.author_id.is_not(None))
_last_call = select(func.max(tool_calls.c.ended_at)).where(tool_calls.c.session_id == ONE_ID)
_produced = (
    select(files.c.id)
    .join(file_links)
    .where(file_links.c.session_id == bindparam("origin", type_=ID), IS_PRODUCED)
    .where(files.c.created_at <= _last_call.scalar_subquery())
    .correlate(None)
)
_LINK, _LINK_COPIED = (
    Statement(
        insert(file_links)
        .from_select(["id", "workspace_id", "file_id", "session_id"], _linkable.where(which))
        .on_conflict_do_nothing(),
        as_record,
    )
    for which in (files.c.id == ANY_ID, files.c.id.in_(union(_named, _produced)))
)
_HELD_BY = Statement(
    select(files)
    .join(file_links)
    .where(files.c.id == ONE_ID, file_links.c.session_id == ANY_ID)
    .limit(1),
    as_row(File),
)
_newest = (
    select(files)
    .where(files.c.id.in_(select(file_links.c.file_id).where(file_links.c.session_id == ANY_ID)))
    .order_by(files.c.created_at.desc(), files.c.id)
    .limit(MAX_LISTED)
)
_in_transcript = _in_messages.where(
    messages.c.session_id == ANY_ID,
    messages.c.position.is_not(None),
    messages.c.removed_at.is_(None),
)
_NEWEST_HELD = Statement(_newest, as_row(File))
_NEWEST_GIVEN = Statement(_newest.where(IS_PRODUCED | files.c.id.in_(_in_transcript)), as_row(File))


def check_file_ids(ids: Sequence[str]) -> None:
    if len(ids) > MAX_FILES_A_MESSAGE:
        raise too_large("fileIds", f"{MAX_FILES_A_MESSAGE} files")
    if len(set(ids)) < len(ids):
        raise invalid("fileIds", "must not repeat a file")


async def lock_files(tx: Queries, caller: Caller, ids: Sequence[str], field: str) -> list[File]:
    """In the order of `ids`."""
    found = {file.id: file for file in await tx.all(_TO_ATTACH, ids=ids, **caller.scope)}
    if len(found) < len(ids):
        message = f"There is no such file. Check `{field}`: an upload is kept unsent for a day."
        raise Refusal(Code.NOT_FOUND, message, field=field)
    return [found[file_id] for file_id in ids]


async def link_files(tx: Queries, session_id: str, ids: Sequence[str]) -> None:
    await tx.all(_LINK, wanted=session_id, ids=ids)


async def link_copied_files(tx: Queries, session_id: str, origin_id: str) -> None:
    """For a new session that is copied from another: keep its messages' and calls' files for it.

    It trusts the ids in those messages, so it is not for messages that a client wrote.
    """
    await tx.all(_LINK_COPIED, wanted=session_id, origin=origin_id)


async def file_held_by(db: Queries, session: Session, file_id: str) -> File | None:
    return await db.first(_HELD_BY, wanted=file_id, ids=_read_by(session))


async def files_given_to(db: Queries, session: Session) -> list[File]:
    """The newest first, and none whose message is queued, withdrawn or edited away."""
    return await db.all(_NEWEST_GIVEN, ids=_read_by(session))


def _read_by(session: Session) -> list[str | None]:
    """A forked sub-agent has its parent's conversation, and so its files."""
    return [session.id] if session.inherits_until is None else [session.id, session.parent_id]


async def newest_files(db: Queries, session: Session) -> list[File]:
    """Those of the session, and of a sub-agent's parent, the newest first."""
    return await db.all(_NEWEST_HELD, ids=[session.id, session.parent_id or session.id])
