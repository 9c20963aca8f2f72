"""Fields for object types and records."""

from collections.abc import Callable
from typing import Annotated, Any

import strawberry

from infra.tasks import paced
from schema.common import Connection, DeletePayload, Node
from schema.context import Fetch, Info, acting
from schema.fields import DEFAULT_PAGE_SIZE, After, First, Id, Input, about, or_none, page_size
from schema.object_types import (
    TYPE_NAME,
    CreateObjectTypeInput,
    DeleteObjectTypeInput,
    ObjectType,
    ObjectTypePayload,
    UpdateObjectTypeInput,
    shape_fields,
)
from schema.record_inputs import (
    CreateRecordCommentInput,
    CreateRecordInput,
    DeleteRecordCommentInput,
    DeleteRecordInput,
    RecordCommentPayload,
    RecordFilterInput,
    RecordPayload,
    UpdateRecordInput,
    UpsertRecordInput,
    UpsertRecordsInput,
    UpsertRecordsPayload,
)
from schema.records import Record, RecordChange, RecordComment
from services.records import access, comments, finding, history, object_types
from services.records.changes import Action, Actor, Write
from services.records.shapes import Shape
from services.records.writing import commit_writes

NODES: dict[str, tuple[Fetch[Any], Callable[[Any], Node]]] = {
    "cmt": (comments.comments_by_id, RecordComment.of),
    "obj": (access.types_by_id, ObjectType.of),
    "rec": (access.records_by_id, Record.of),
}


@strawberry.type
class RecordQueries:
    @strawberry.field(description="The workspace's object types, by key. There are at most 100.")
    async def object_types(self, info: Info) -> list[ObjectType]:
        ctx, caller = acting(info)
        rows = await object_types.workspace_types(ctx.db, caller.workspace_id)
        return [ObjectType.of(row) for row in rows]

    @strawberry.field(description="A record, or null if the caller cannot see it.")
    async def record(self, info: Info, id: Id) -> Record | None:
        return await Record.load(info, id)

    @strawberry.field(description="The record that an upsert would change, or null.")
    async def record_by_external_id(
        self,
        info: Info,
        type: Annotated[str, about(TYPE_NAME)],
        external_id: Annotated[str, about("Its id in the host application.")],
    ) -> Record | None:
        row = await finding.record_by_external_id(*acting(info), type, external_id)
        return Record.of(row) if row else None

    @strawberry.field(
        description="The caller's own records, and with `records:read` the workspace's, newest "
        "first. All that is given must hold."
    )
    async def records(
        self,
        info: Info,
        type: Annotated[str | None, about(TYPE_NAME)] = strawberry.UNSET,
        filter: Annotated[RecordFilterInput | None, about("It needs `type`.")] = strawberry.UNSET,
        search: Annotated[
            str | None, about("Words, as for `searchMessages`, in up to 200 characters.")
        ] = strawberry.UNSET,
        owner_id: Annotated[strawberry.ID | None, about("Only this member's.")] = strawberry.UNSET,
        first: First = DEFAULT_PAGE_SIZE,
        after: After = strawberry.UNSET,
    ) -> Connection[Record]:
        rules = filter.filter() if filter else None
        wanted = finding.Wanted(or_none(type), rules, or_none(search), or_none(owner_id))
        page = await finding.list_records(*acting(info), wanted, page_size(first), or_none(after))
        return Connection(page=page, present=Record.of)

    @strawberry.field(
        description="The changes to one record, or by one member, newest first. Those of records "
        "that the caller cannot see are left out. Needs `records:history`."
    )
    async def record_history(
        self,
        info: Info,
        record_id: Annotated[
            strawberry.ID | None, about("A record, even a deleted one.")
        ] = strawberry.UNSET,
        member_id: Annotated[strawberry.ID | None, about("Or else a member.")] = strawberry.UNSET,
        first: First = DEFAULT_PAGE_SIZE,
        after: After = strawberry.UNSET,
    ) -> Connection[RecordChange]:
        page = await history.history_of(
            *acting(info), or_none(record_id), or_none(member_id), page_size(first), or_none(after)
        )
        return Connection(page=page, present=RecordChange.of)


async def _write(info: Info, *writes: Write) -> list[RecordPayload]:
    ctx, caller = acting(info)
    return [RecordPayload.of(each) for each in await commit_writes(ctx, Actor(caller), writes)]


@strawberry.type
class RecordMutations:
    @strawberry.mutation(description="Makes an object type. Needs `records:manage`.")
    async def create_object_type(
        self, info: Info, input: Input[CreateObjectTypeInput]
    ) -> ObjectTypePayload:
        row = await object_types.create_type(*acting(info), Shape(**shape_fields(input)))
        return ObjectTypePayload(object_type=ObjectType.of(row))

    @strawberry.mutation(
        description="Changes an object type, if its records still fit. Needs `records:manage`."
    )
    async def update_object_type(
        self, info: Info, input: Input[UpdateObjectTypeInput]
    ) -> ObjectTypePayload:
        discard, version = input.discard_values or (), or_none(input.expected_version)
        fields = shape_fields(input)
        row = await object_types.update_type(*acting(info), input.type, fields, discard, version)
        return ObjectTypePayload(object_type=ObjectType.of(row))

    @strawberry.mutation(description="Deletes a type and its history. Needs `records:manage`.")
    async def delete_object_type(
        self, info: Info, input: Input[DeleteObjectTypeInput]
    ) -> DeletePayload:
        gone = await object_types.delete_type(*acting(info), input.type, bool(input.delete_records))
        return DeletePayload(deleted_id=strawberry.ID(gone))

    @strawberry.mutation(description="Makes a record. Needs `records:write`.")
    async def create_record(self, info: Info, input: Input[CreateRecordInput]) -> RecordPayload:
        return (await _write(info, input.write(Action.CREATE, input.type)))[0]

    @strawberry.mutation(
        description="Changes a record. Needs `records:write`, and to change the owner or "
        "visibility of another's, `records:manage`."
    )
    async def update_record(self, info: Info, input: Input[UpdateRecordInput]) -> RecordPayload:
        return (await _write(info, input.write(Action.UPDATE, input.record_id)))[0]

    @strawberry.mutation(description="Makes or changes a record. Needs `records:write`.")
    async def upsert_record(self, info: Info, input: Input[UpsertRecordInput]) -> RecordPayload:
        return (await _write(info, input.write(Action.UPSERT, input.type)))[0]

    @strawberry.mutation(description="Upserts all of these, or none. Needs `records:write`.")
    async def upsert_records(
        self, info: Info, input: Input[UpsertRecordsInput]
    ) -> UpsertRecordsPayload:
        writes = [
            each.write(Action.UPSERT, each.type, f"records.{index}.")
            async for index, each in paced(enumerate(input.records))
        ]
        return UpsertRecordsPayload(results=await _write(info, *writes))

    @strawberry.mutation(
        description="Deletes a record and its comments. Its history stays. Needs `records:write`."
    )
    async def delete_record(self, info: Info, input: Input[DeleteRecordInput]) -> DeletePayload:
        version = or_none(input.expected_version)
        await _write(info, Write(Action.DELETE, input.record_id, expected_version=version))
        return DeletePayload(deleted_id=input.record_id)

    @strawberry.mutation(description="Comments on a record. Needs `records:write`.")
    async def create_record_comment(
        self, info: Info, input: Input[CreateRecordCommentInput]
    ) -> RecordCommentPayload:
        ctx, caller = acting(info)
        row = await comments.create_comment(ctx, Actor(caller), input.record_id, input.text)
        return RecordCommentPayload(comment=RecordComment.of(row))

    @strawberry.mutation(
        description="Deletes a comment. Needs `records:write`, and for another's `records:manage`."
    )
    async def delete_record_comment(
        self, info: Info, input: Input[DeleteRecordCommentInput]
    ) -> DeletePayload:
        await comments.delete_comment(*acting(info), input.comment_id)
        return DeletePayload(deleted_id=input.comment_id)
