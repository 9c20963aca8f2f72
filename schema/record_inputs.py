"""What the fields of records take, and what their mutations return."""

import strawberry
from strawberry.scalars import JSON

from models.agents import Visibility
from models.records import ChangeKind
from models.triggers import Filter, FilterMatch, FilterOperator, Rule
from schema.fields import described, given, optional, or_none
from schema.object_types import TYPE_NAME
from schema.records import Record, RecordComment
from services.records.changes import Action, Change, Write

_EXTERNAL_ID = "Its id in the host application: 1 to 255 characters, unique within its type."
_EXPECTED = "Refuses with CONFLICT if the record is at another version."


@strawberry.input(description="One test of an attribute.")
class RecordRuleInput:
    attribute: str = described("An attribute's key.")
    operator: FilterOperator = described(
        "GREATER_THAN and LESS_THAN are for numbers, dates and times. CONTAINS ignores letter case."
    )
    value: JSON | None = optional("What to compare with. IS_SET and IS_NOT_SET need none.")


@strawberry.input(description="Narrows a list of records of one type.")
class RecordFilterInput:
    match: FilterMatch = described("How the rules combine.", default=FilterMatch.AND)
    rules: list[RecordRuleInput] = described("1 to 50 tests, with 100 values in all their lists.")

    def filter(self) -> Filter:
        rules = [Rule(each.attribute, each.operator, or_none(each.value)) for each in self.rules]
        return Filter(self.match, rules)


@strawberry.input
class _Content:
    values: JSON | None = optional(
        "An object by attribute key, up to 64 KB. Null unsets a value, and others stay. "
        "A text can have 10,000 characters."
    )
    owner_id: strawberry.ID | None = optional("A member, or null. A new record is the caller's.")
    visibility: Visibility | None = optional(
        "A new record is WORKSPACE. PRIVATE is only for the caller's own."
    )

    def write(self, action: Action, target: str, place: str = "") -> Write:
        fields = given(self, without=("type", "record_id"))
        values, version = fields.pop("values", None), fields.pop("expected_version", None)
        if self.visibility is None:
            del fields["visibility"]
        return Write(action, target, {} if values is None else values, fields, version, place)


@strawberry.input(description="A new record.")
class CreateRecordInput(_Content):
    type: str = described(TYPE_NAME)
    external_id: str | None = optional(_EXTERNAL_ID)


@strawberry.input(description="Changes to a record. What is omitted stays.")
class UpdateRecordInput(_Content):
    record_id: strawberry.ID = described("The record.")
    external_id: str | None = optional(_EXTERNAL_ID)
    expected_version: int | None = optional(_EXPECTED)


@strawberry.input(description="A record to change, or to make if none has its external id.")
class UpsertRecordInput(_Content):
    type: str = described(TYPE_NAME)
    external_id: str = described(_EXTERNAL_ID)


@strawberry.input(description="Records to upsert together.")
class UpsertRecordsInput:
    records: list[UpsertRecordInput] = described("1 to 100 different records.")


@strawberry.input(description="A record to delete.")
class DeleteRecordInput:
    record_id: strawberry.ID = described("The record.")
    expected_version: int | None = optional(_EXPECTED)


@strawberry.type(description="What a write of a record returns.")
class RecordPayload:
    record: Record = described("The record as it is now.")
    change: ChangeKind | None = described("What was done. Null if it was already so.")

    @staticmethod
    def of(change: Change) -> "RecordPayload":
        return RecordPayload(record=Record.of(change.record), change=change.kind)


@strawberry.type(description="What a batch of upserts returns.")
class UpsertRecordsPayload:
    results: list[RecordPayload] = described("One for each record, in the order given.")


@strawberry.input(description="A new comment.")
class CreateRecordCommentInput:
    record_id: strawberry.ID = described("The record.")
    text: str = described("Markdown, 1 to 10,000 characters.")


@strawberry.input(description="A comment to delete.")
class DeleteRecordCommentInput:
    comment_id: strawberry.ID = described("The comment.")


@strawberry.type(description="What a new comment returns.")
class RecordCommentPayload:
    comment: RecordComment = described("The comment.")
