"""Markdown pages, alone or on a record."""

from datetime import datetime

from sqlalchemy import Index, Text, text

from models.agents import Visibility
from models.base import ID, INSTANT, Row, column, now, table_of


class Document(Row):
    id: str = column(ID, primary_key=True)
    workspace_id: str = column(ID)
    record_id: str | None = column(ID, None, foreign_key="records.id", ondelete="CASCADE")
    owner_id: str | None = column(ID, None)
    visibility: Visibility | None = column(Text, None)  # None on a record, whose own applies
    title: str = column(Text)
    content: str = column(Text)
    words: str = column(Text, "")  # for search; reads leave it out
    version: int = 1
    created_at: datetime = column(INSTANT, now)
    updated_at: datetime = column(INSTANT, now)


documents = table_of(
    Document,
    "documents",
    Index("documents_in_order", "workspace_id", "id"),
    Index("documents_by_record", "record_id", "id"),
    Index("documents_by_term", text("search_terms(workspace_id, words)"), postgresql_using="gin"),
)
