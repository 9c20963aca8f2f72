"""Object types, their records, and the records' comments and history."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import BigInteger, Double, Index, Integer, Sequence, Text, text
from sqlalchemy.dialects.postgresql import JSONB
from sqlmodel import SQLModel

from models.agents import Visibility
from models.base import DOCUMENT, ID, INSTANT, Row, column, now, table_of

BLOCK_BITS = 13
"""Records are indexed in blocks of 8,192 numbers. `record_terms`, in SQL, has the same figure."""


class AttributeType(StrEnum):
    TEXT = "TEXT"
    NUMBER = "NUMBER"
    BOOLEAN = "BOOLEAN"
    DATE = "DATE"
    DATE_TIME = "DATE_TIME"
    CHOICE = "CHOICE"
    MULTIPLE_CHOICE = "MULTIPLE_CHOICE"
    EMAIL = "EMAIL"
    URL = "URL"
    RECORD = "RECORD"
    MEMBER = "MEMBER"


class ChangeKind(StrEnum):
    CREATED = "CREATED"
    UPDATED = "UPDATED"
    DELETED = "DELETED"


@dataclass(frozen=True, slots=True)
class Attribute:
    key: str
    name: str
    type: AttributeType
    required: bool = False
    choices: tuple[str, ...] = ()
    target: str | None = None  # the key of the type that a RECORD must have


@dataclass(frozen=True, slots=True)
class Difference:
    attribute: str  # a key, or `$ownerId`, `$visibility` or `$externalId`
    old: Any
    new: Any


class ObjectType(Row):
    """A write of records holds its row shared, and a change of the type holds it alone."""

    id: str = column(ID, primary_key=True)
    workspace_id: str = column(ID, foreign_key="workspaces.id", ondelete="CASCADE")
    key: str = column(ID)
    name: str = column(Text)
    description: str = column(Text, "")
    attributes: list[Attribute] = column(DOCUMENT)
    title_attribute: str = column(Text)
    version: int = 1
    created_at: datetime = column(INSTANT, now)
    updated_at: datetime = column(INSTANT, now)

    def attribute(self, key: str) -> Attribute | None:
        return next((each for each in self.attributes if each.key == key), None)


class Record(Row):
    id: str = column(ID, primary_key=True)
    workspace_id: str = column(ID)
    type_id: str = column(ID, foreign_key="object_types.id", ondelete="CASCADE")
    number: int = column(BigInteger, 0)  # the order of creation
    external_id: str | None = column(ID, None)
    owner_id: str | None = column(ID, None)
    visibility: Visibility = column(Text, Visibility.WORKSPACE)
    title: str = column(Text, "")  # the start of the title attribute's value
    values: dict[str, Any] = column(JSONB, dict)  # what is not set has no key
    terms: str = column(Text, "")  # for the index; reads leave it out
    version: int = 1
    created_at: datetime = column(INSTANT, now)
    updated_at: datetime = column(INSTANT, now)


class Measure(Row):
    """A record's number, date or time, where a range can find it."""

    record_id: str = column(ID, primary_key=True, foreign_key="records.id", ondelete="CASCADE")
    attribute: str = column(ID, primary_key=True)
    workspace_id: str = column(ID)
    type_id: str = column(ID)
    block: int = column(Integer)
    amount: float = column(Double)
    number: int = column(BigInteger)


class RecordComment(Row):
    id: str = column(ID, primary_key=True)
    workspace_id: str = column(ID)
    record_id: str = column(ID, foreign_key="records.id", ondelete="CASCADE")
    author_id: str | None = column(ID, None)  # None for a workspace key, or a run for no person
    definition_id: str | None = column(ID, None)
    text: str = column(Text)
    created_at: datetime = column(INSTANT, now)


class RecordChange(Row):
    """It outlives its record, so it has a copy of who may see that, which is kept current."""

    id: str = column(ID, primary_key=True)
    workspace_id: str = column(ID)
    type_id: str = column(ID, foreign_key="object_types.id", ondelete="CASCADE")
    record_id: str = column(ID)
    owner_id: str | None = column(ID, None)
    visibility: Visibility = column(Text)
    title: str = column(Text)
    kind: ChangeKind = column(Text)
    differences: list[Difference] = column(DOCUMENT)
    member_id: str | None = column(ID, None)
    definition_id: str | None = column(ID, None)
    run_id: str | None = column(ID, None)
    session_id: str | None = column(ID, None)
    call_id: str | None = column(ID, None)
    created_at: datetime = column(INSTANT, now)


RECORD_NUMBERS = Sequence("record_numbers", metadata=SQLModel.metadata)

object_types = table_of(
    ObjectType, "object_types", Index("object_types_by_key", "workspace_id", "key", unique=True)
)
records = table_of(
    Record,
    "records",
    Index("records_in_order", "workspace_id", "number"),
    # A private record's external id is its owner's own, so that a clash reveals nothing.
    Index(
        "records_by_external_id",
        "type_id",
        "external_id",
        text("record_keeper(visibility, owner_id)"),
        unique=True,
    ),
    Index(
        "records_by_term_and_part",
        text("record_terms(workspace_id, number, terms || record_parts(values))"),
        postgresql_using="gin",
        postgresql_with={"fastupdate": "off"},  # a list of pending rows is read for every block
    ),
)
measures = table_of(
    Measure,
    "record_measures",
    Index("record_measures_in_order", "type_id", "attribute", "block", "amount", "number"),
)
record_comments = table_of(
    RecordComment, "record_comments", Index("record_comments_by_record", "record_id", "id")
)
record_changes = table_of(
    RecordChange,
    "record_changes",
    Index("record_changes_by_record", "record_id", "id"),
    Index("record_changes_by_member", "member_id", "id"),
    Index("record_changes_by_type", "type_id"),
)
