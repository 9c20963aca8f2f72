"""Changes to object types, and sample records, that a session has not published yet."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any

from models.base import DOCUMENT, ID, INSTANT, Row, column, now, table_of
from models.records import ObjectType


class DraftAction(StrEnum):
    ADD_TYPE = "ADD_TYPE"
    CHANGE_TYPE = "CHANGE_TYPE"
    REMOVE_TYPE = "REMOVE_TYPE"
    REVERT_TYPE = "REVERT_TYPE"
    PUT_SAMPLE = "PUT_SAMPLE"
    REMOVE_SAMPLE = "REMOVE_SAMPLE"
    PUBLISH = "PUBLISH"
    DISCARD = "DISCARD"


@dataclass(frozen=True, slots=True)
class DraftedType:
    base: tuple[str, int] | None  # the id and version of the live type that it was drafted over
    wanted: ObjectType | None  # None removes it
    discard: tuple[str, ...] = ()  # attributes whose stored values may be cleared


@dataclass(frozen=True, slots=True)
class Sample:
    type: str  # a key
    values: dict[str, Any]  # as they were given: a RECORD may hold an earlier sample's key


class SchemaDraft(Row):
    """Its row is locked after the workspace's, and before types and the session."""

    session_id: str = column(ID, primary_key=True, foreign_key="sessions.id", ondelete="CASCADE")
    workspace_id: str = column(ID)
    revision: int = 0  # the `seq` of its last event
    types: dict[str, DraftedType] = column(DOCUMENT, dict)  # by key
    samples: dict[str, Sample] = column(DOCUMENT, dict)  # by key, in the order of creation
    updated_at: datetime = column(INSTANT, now)


schema_drafts = table_of(SchemaDraft, "schema_drafts")
