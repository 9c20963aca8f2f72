"""Fields that read, publish and discard a session's draft of object types."""

from typing import Annotated, Any

import strawberry

from schema.context import Info, acting
from schema.fields import Input, about, or_none
from schema.object_types import ObjectType
from schema.records import Record
from schema.schema_drafts import PublishSchemaDraftPayload, SchemaDraft, SchemaDraftInput
from schema.sessions import Session, SessionPayload
from services.architect import drafts

NODES: dict[str, Any] = {}


@strawberry.type
class DraftQueries:
    @strawberry.field(description="Null if the session has no draft, or the caller cannot open it.")
    async def schema_draft(
        self, info: Info, session_id: Annotated[strawberry.ID, about("The session.")]
    ) -> SchemaDraft | None:
        view = await drafts.read_draft(*acting(info), session_id)
        return SchemaDraft.of(view) if view else None


@strawberry.type
class DraftMutations:
    @strawberry.mutation(
        description="Makes a draft's types and samples real, all or none. It needs "
        "`records:manage` and the ASK role. CONFLICT if the live types have changed under it."
    )
    async def publish_schema_draft(
        self, info: Info, input: Input[SchemaDraftInput]
    ) -> PublishSchemaDraftPayload:
        done = await drafts.publish_draft(
            *acting(info), input.session_id, or_none(input.expected_revision)
        )
        return PublishSchemaDraftPayload(
            object_types=[ObjectType.of(each) for each in done.types],
            records=[Record.of(each) for each in done.records],
        )

    @strawberry.mutation(
        description="Throws a draft away. For the session's owner, and whoever could publish it."
    )
    async def discard_schema_draft(
        self, info: Info, input: Input[SchemaDraftInput]
    ) -> SessionPayload:
        row = await drafts.discard_draft(
            *acting(info), input.session_id, or_none(input.expected_revision)
        )
        return SessionPayload(session=Session.of(row))
