"""Records, their comments and their history."""

from datetime import datetime

import strawberry
from strawberry.scalars import JSON

from models import records as rows
from models.agents import Visibility
from schema.common import Connection, Node
from schema.context import Info, acting
from schema.definitions import Definition
from schema.fields import DEFAULT_PAGE_SIZE, After, First, described, or_none, page_size
from schema.members import Member
from schema.object_types import ObjectType
from schema.routines import present_definition
from services.definition_lists import definitions_by_id
from services.paging import Page
from services.records.access import records_by_id
from services.records.comments import comment_pages
from services.records.history import history_pages
from services.runs.reading import runs_by_id

_BY_AGENT = "The agent or routine that did it for them, if any that the caller can see."

strawberry.enum(rows.ChangeKind, name="RecordChangeKind", description="What befell a record.")


async def _definition(info: Info, definition_id: str | None) -> Definition | None:
    row = await info.context.one(definitions_by_id, definition_id)
    return present_definition(row) if row else None


@strawberry.type(description="A remark on a record. Whoever sees the record can read it.")
class RecordComment(Node):
    row: strawberry.Private[rows.RecordComment]
    record_id: strawberry.ID = described("What it is about.")
    text: str = described("Markdown.")
    created_at: datetime = described("When it was written.")

    @strawberry.field(description="Who wrote it. Null if no person did, as with a workspace key.")
    async def author(self, info: Info) -> Member | None:
        return await Member.load(info, self.row.author_id)

    @strawberry.field(description=_BY_AGENT)
    async def definition(self, info: Info) -> Definition | None:
        return await _definition(info, self.row.definition_id)

    @staticmethod
    def of(row: rows.RecordComment) -> "RecordComment":
        return RecordComment(
            id=strawberry.ID(row.id),
            row=row,
            record_id=strawberry.ID(row.record_id),
            text=row.text,
            created_at=row.created_at,
        )


@strawberry.type(description="One value before and after a change.")
class RecordDifference:
    attribute: str = described("An attribute's key, or `$ownerId`, `$visibility` or `$externalId`.")
    old: JSON | None = described("Null if it was not set.")
    new: JSON | None = described("Null if it is no longer set.")


@strawberry.type(description="One entry of a record's history. It outlives the record.")
class RecordChange:
    row: strawberry.Private[rows.RecordChange]
    id: strawberry.ID = described("Tells entries apart. `node` does not take it.")
    kind: rows.ChangeKind = described("What happened.")
    record_id: strawberry.ID = described("The record, which may have been deleted.")
    title: str = described("The record's title at the time.")
    by_agent: bool = described("Whether a tool call did it, as in a chat with no `definition`.")
    created_at: datetime = described("When it happened.")

    @strawberry.field(description="What changed.")
    def differences(self) -> list[RecordDifference]:
        return [
            RecordDifference(attribute=each.attribute, old=each.old, new=each.new)
            for each in self.row.differences
        ]

    @strawberry.field(description="The record's type.")
    async def type(self, info: Info) -> ObjectType:
        return await ObjectType.load(info, self.row.type_id)

    @strawberry.field(description="Who did it. Null if no person did, as with a workspace key.")
    async def member(self, info: Info) -> Member | None:
        return await Member.load(info, self.row.member_id)

    @strawberry.field(description=_BY_AGENT)
    async def definition(self, info: Info) -> Definition | None:
        return await _definition(info, self.row.definition_id)

    @strawberry.field(description="The run that did it, if any that the caller can see.")
    async def run_id(self, info: Info) -> strawberry.ID | None:
        row = await info.context.one(runs_by_id, self.row.run_id)
        return strawberry.ID(row.id) if row else None

    @staticmethod
    def of(row: rows.RecordChange) -> "RecordChange":
        return RecordChange(
            row=row,
            id=strawberry.ID(row.id),
            kind=row.kind,
            record_id=strawberry.ID(row.record_id),
            title=row.title,
            by_agent=row.call_id is not None,
            created_at=row.created_at,
        )


@strawberry.type(description="One business object, such as a company or a ticket.")
class Record(Node):
    row: strawberry.Private[rows.Record]
    title: str = described("The first 200 characters of its title attribute. Empty without one.")
    values: JSON = described("An object, by attribute key. What is not set has no key.")
    external_id: str | None = described("Its id in the host application, if any.")
    visibility: Visibility = described("A PRIVATE record is seen by its owner alone.")
    version: int = described("Raised by each change.")
    created_at: datetime = described("When it was made.")
    updated_at: datetime = described("When it last changed.")

    @strawberry.field(description="Its type.")
    async def type(self, info: Info) -> ObjectType:
        return await ObjectType.load(info, self.row.type_id)

    @strawberry.field(description="Its owner, who sees it even as a guest. It may have none.")
    async def owner(self, info: Info) -> Member | None:
        return await Member.load(info, self.row.owner_id)

    @strawberry.field(description="Its comments, newest first.")
    async def comments(
        self, info: Info, first: First = DEFAULT_PAGE_SIZE, after: After = strawberry.UNSET
    ) -> Connection[RecordComment]:
        async def fetch(ids: list[str]) -> dict[str, Page[rows.RecordComment]]:
            return await comment_pages(*acting(info), ids, page_size(first), or_none(after))

        page = await info.context.load((comment_pages, first, or_none(after)), fetch, self.id)
        assert page is not None
        return Connection(page=page, present=RecordComment.of)

    @strawberry.field(description="Its changes, newest first. Needs `records:history`.")
    async def history(
        self, info: Info, first: First = DEFAULT_PAGE_SIZE, after: After = strawberry.UNSET
    ) -> Connection[RecordChange]:
        async def fetch(ids: list[str]) -> dict[str, Page[rows.RecordChange]]:
            return await history_pages(*acting(info), ids, page_size(first), or_none(after))

        page = await info.context.load((history_pages, first, or_none(after)), fetch, self.id)
        assert page is not None
        return Connection(page=page, present=RecordChange.of)

    @staticmethod
    def of(row: rows.Record) -> "Record":
        return Record(
            id=strawberry.ID(row.id),
            row=row,
            title=row.title,
            values=JSON(row.values),
            external_id=row.external_id,
            visibility=row.visibility,
            version=row.version,
            created_at=row.created_at,
            updated_at=row.updated_at,
        )

    @staticmethod
    async def load(info: Info, record_id: str | None) -> "Record | None":
        row = await info.context.one(records_by_id, record_id)
        return Record.of(row) if row else None
