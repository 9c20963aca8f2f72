"""A session's draft of object types and sample records."""

from datetime import datetime

import strawberry
from strawberry.scalars import JSON

from schema.fields import described, optional
from schema.object_types import Attribute, ObjectType
from schema.records import Record
from services.architect.drafting import Compared, DraftChange
from services.architect.drafts import DraftView

strawberry.enum(DraftChange, description="What publishing a draft would do to a type or attribute.")


@strawberry.type(description="An attribute, and what a draft does to it.")
class DraftAttribute:
    change: DraftChange = described("What publishing would do.")
    attribute: Attribute = described("As it would be, or as it is if it would be removed.")
    discards_values: bool = described("Whether stored values that no longer fit would be cleared.")


@strawberry.type(description="An object type as it would be, or as it is if it would be removed.")
class DraftType:
    change: DraftChange = described("What publishing would do.")
    key: str = described("Unique in the workspace.")
    name: str = described("The name to show.")
    description: str = described("What it is for.")
    title_attribute: str = described("The key of the attribute that is a record's title.")
    attributes: list[DraftAttribute] = described("Up to 100 in order, then those it would lose.")
    live: ObjectType | None = described("The type as it is now. Null for a new one.")

    @staticmethod
    def of(compared: Compared) -> "DraftType":
        kind = compared.shown
        return DraftType(
            change=compared.change,
            key=kind.key,
            name=kind.name,
            description=kind.description,
            title_attribute=kind.title_attribute,
            attributes=[
                DraftAttribute(
                    change=change,
                    attribute=Attribute.of(each),
                    discards_values=each.key in compared.discard,
                )
                for each, change in compared.attributes()
            ],
            live=ObjectType.of(compared.live) if compared.live else None,
        )


@strawberry.type(description="A record that publishing a draft would create.")
class DraftSample:
    key: str = described("Its name within the draft.")
    type_key: str = described("The key of its type.")
    values: JSON = described("By attribute key. A RECORD may hold an earlier sample's `key`.")


@strawberry.type(description="Changes to object types, and sample records, that are not real yet.")
class SchemaDraft:
    session_id: strawberry.ID = described("The session whose agent drafted it.")
    revision: int = described("The `seq` of the last `SchemaDraftChanged` that it reflects.")
    types: list[DraftType] = described(
        "The workspace's types and the draft's, by key. 200 at most."
    )
    samples: list[DraftSample] = described("Up to 50, in the order in which they would be made.")
    problem: str | None = described("Why it no longer fits the live types, if it does not.")
    updated_at: datetime = described("When it last changed.")

    @staticmethod
    def of(view: DraftView) -> "SchemaDraft":
        return SchemaDraft(
            session_id=strawberry.ID(view.draft.session_id),
            revision=view.draft.revision,
            types=[DraftType.of(each) for each in view.types],
            samples=[
                DraftSample(key=key, type_key=sample.type, values=JSON(sample.values))
                for key, sample in view.draft.samples.items()
            ],
            problem=view.problem,
            updated_at=view.draft.updated_at,
        )


@strawberry.input(description="Names a session's draft.")
class SchemaDraftInput:
    session_id: strawberry.ID = described("The session.")
    expected_revision: int | None = optional(
        "The `revision` that the person saw. Refuses with CONFLICT if the draft has another."
    )


@strawberry.type(description="What a draft has become.")
class PublishSchemaDraftPayload:
    object_types: list[ObjectType] = described("The types that were added or changed, up to 100.")
    records: list[Record] = described("The samples as records of the caller's, up to 50.")
