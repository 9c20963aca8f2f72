"""Memory pages, and the proposals that are written into them."""

from datetime import datetime
from enum import StrEnum

import msgspec
from sqlalchemy import Index, Text, text

from models.base import ID, INSTANT, Row, column, now, table_of
from models.records import records


class MemoryKind(StrEnum):
    WORKSPACE = "WORKSPACE"
    MEMBER = "MEMBER"
    DEFINITION = "DEFINITION"
    RECORD = "RECORD"


class MemoryPage(Row):
    """It has no row until it is first written."""

    subject_id: str = column(ID, primary_key=True)
    workspace_id: str = column(ID)
    record_id: str | None = column(ID, None, foreign_key=f"{records.name}.id", ondelete="CASCADE")
    text: str = column(Text, "")
    words: str = column(Text, "")  # for search
    previous_text: str | None = column(Text, None)  # before a proposal last took lines out
    version: int = 0
    editor_id: str | None = column(ID, None)  # who last took over a definition's triggers by it
    edited_at: datetime | None = column(INSTANT, None)
    updated_at: datetime = column(INSTANT, now)


class MemoryWrite(Row):
    """A proposal that is in its page, so that a job which runs twice writes once."""

    subject_id: str = column(
        ID, primary_key=True, foreign_key="memory_pages.subject_id", ondelete="CASCADE"
    )
    call_id: str = column(ID, primary_key=True)
    workspace_id: str = column(ID)
    created_at: datetime = column(INSTANT, now)


class WriteMemory(msgspec.Struct, frozen=True):
    """The job of one proposal."""

    call_id: str
    workspace_id: str
    session_id: str
    member_id: str | None
    subject_id: str
    text: str
    signer: str
    by_person: bool  # it came of a person's words, so it counts as their edit
    failures: int = 0


memory_pages = table_of(
    MemoryPage,
    "memory_pages",
    Index("memory_pages_by_workspace", "workspace_id", "subject_id"),
    Index("memory_pages_by_record", "record_id"),
    Index("memory_by_term", text("search_terms(workspace_id, words)"), postgresql_using="gin"),
)
memory_writes = table_of(MemoryWrite, "memory_writes")
