"""What is shown of sessions without their transcripts. Each function is one query."""

from typing import Annotated, Any

import msgspec
from sqlalchemy import GenerativeSelect, Text, bindparam, func, literal_column, select, true

from infra.database import Record, Statement, as_record, as_row
from models.base import ID
from models.files import File, file_links, files
from models.messages import MessageRole, messages, start_of_text
from models.sessions import sessions
from services.access import ANY_ID, Caller, visible_sessions
from services.context import Context
from services.files.links import IS_PRODUCED
from services.paging import LIMIT, Page, forward_pages, read_cursor, rows_to_fetch
from services.turns.edit import PREVIEW_CHARACTERS, first_words

_FileCursor: Any = Annotated[str, msgspec.Meta(pattern=r"^fil_\w+$")]
_AFTER_ALL = "fil_~"
_read_file = as_row(File)


def _of_each_session(rows: GenerativeSelect) -> Statement[Record]:
    lateral = rows.lateral()
    each = visible_sessions().join(lateral, true()).where(sessions.c.id == ANY_ID)
    return Statement(each.with_only_columns(sessions.c.id.label("of"), lateral), as_record)


_part = func.json_array_elements(messages.c.parts).column_valued("part")
_file_names = select(func.string_agg(_part.op("->>")("name"), ", ")).where(
    _part.op("->>", return_type=Text)("type") == "file"
)
_OPENINGS = _of_each_session(
    select(
        start_of_text(literal_column(str(10 * PREVIEW_CHARACTERS))),  # blanks are then squeezed
        _file_names.correlate(messages).scalar_subquery().label("file_names"),
    )
    .where(messages.c.session_id == sessions.c.id, messages.c.position.is_not(None))
    .where(messages.c.removed_at.is_(None), messages.c.role != MessageRole.SYSTEM)
    .order_by(messages.c.position)
    .limit(1)
)
_files = (
    select(files)
    .join_from(files, file_links)
    .where(file_links.c.session_id == sessions.c.id, files.c.id < bindparam("below", type_=ID))
    .order_by(file_links.c.file_id.desc())
    .limit(LIMIT)
)
_FILES = _of_each_session(_files)
_PRODUCED = _of_each_session(_files.where(IS_PRODUCED))


async def openings(ctx: Context, caller: Caller, session_ids: list[str]) -> dict[str, str]:
    return {
        row["of"]: first_words(row["text"].strip() or row["file_names"] or "", PREVIEW_CHARACTERS)
        for row in await ctx.db.all(_OPENINGS, ids=session_ids, **caller.scope)
    }


async def file_pages(
    ctx: Context,
    caller: Caller,
    session_ids: list[str],
    first: int,
    after: str | None,
    *,
    produced: bool,
) -> dict[str, Page[File]]:
    """With `produced`, only those that tools made."""
    below = _AFTER_ALL if after is None else read_cursor("after", after, _FileCursor)
    given = {"below": below, "page_limit": rows_to_fetch("first", first), **caller.scope}
    records = await ctx.db.all(_PRODUCED if produced else _FILES, ids=session_ids, **given)
    records.sort(key=lambda record: record["id"], reverse=True)
    found = ((record["of"], _read_file(record)) for record in records)
    return forward_pages(session_ids, found, first, after, lambda row: row.id)
