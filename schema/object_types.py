"""Object types."""

from datetime import datetime
from typing import Any

import strawberry

from models import records as rows
from schema.common import Node
from schema.context import Info
from schema.fields import described, given, optional, or_none
from services.errors import not_found
from services.records.access import types_by_id

TYPE_NAME = "The object type's key or id."
_KEY = "A letter, then up to 63 letters, digits or `_`."

strawberry.enum(
    rows.AttributeType,
    description="What an attribute holds. RECORD and MEMBER hold an id; MULTIPLE_CHOICE, a list.",
)


@strawberry.type(description="One typed field of an object type's records.")
class Attribute:
    key: str = described("Its name in `values` and in filters.")
    name: str = described("The name to show.")
    type: rows.AttributeType = described("What it holds.")
    required: bool = described("Whether every record has a value.")
    choices: list[str] = described("What a CHOICE or MULTIPLE_CHOICE may be. Otherwise empty.")
    target: str | None = described("The key of the type that a RECORD points to. Null for any.")

    @staticmethod
    def of(row: rows.Attribute) -> "Attribute":
        return Attribute(
            key=row.key,
            name=row.name,
            type=row.type,
            required=row.required,
            choices=list(row.choices),
            target=row.target,
        )


@strawberry.type(description="A kind of record, such as a company. Everyone can read it.")
class ObjectType(Node):
    key: str = described("Unique in the workspace. It never changes.")
    name: str = described("The name to show.")
    description: str = described("What it is for. Agents read this.")
    attributes: list[Attribute] = described("Its 1 to 100 attributes, in order.")
    title_attribute: str = described("The key of the attribute that is a record's title.")
    version: int = described("Raised by each change.")
    created_at: datetime = described("When it was made.")
    updated_at: datetime = described("When it last changed.")

    @staticmethod
    def of(row: rows.ObjectType) -> "ObjectType":
        return ObjectType(
            id=strawberry.ID(row.id),
            key=row.key,
            name=row.name,
            description=row.description,
            attributes=[Attribute.of(each) for each in row.attributes],
            title_attribute=row.title_attribute,
            version=row.version,
            created_at=row.created_at,
            updated_at=row.updated_at,
        )

    @staticmethod
    async def load(info: Info, type_id: str) -> "ObjectType":
        if row := await info.context.one(types_by_id, type_id):
            return ObjectType.of(row)
        raise not_found("object type")


@strawberry.input(description="One typed field.")
class AttributeInput:
    key: str = described(f"{_KEY} Stored values belong to it.")
    type: rows.AttributeType = described("What it holds.")
    name: str | None = optional("Up to 100 characters. By default, the key.")
    required: bool | None = optional("Whether every record must have a value. By default, not.")
    choices: list[str] | None = optional(
        "For CHOICE and MULTIPLE_CHOICE: 1 to 200 texts of up to 100 characters."
    )
    target: str | None = optional("For RECORD: the key of the type that it must point to.")

    def attribute(self) -> rows.Attribute:
        choices, target = tuple(self.choices or ()), or_none(self.target)
        name = self.name or self.key
        return rows.Attribute(self.key, name, self.type, bool(self.required), choices, target)


@strawberry.input(description="A new object type. A workspace can have 100.")
class CreateObjectTypeInput:
    key: str = described(f"{_KEY} It never changes.")
    name: str = described("1 to 100 characters.")
    attributes: list[AttributeInput] = described("1 to 100 attributes.")
    title_attribute: str | None = optional("An attribute's key. By default, the first with text.")
    description: str | None = optional("Up to 1,000 characters.")


@strawberry.input(description="Changes to an object type. What is omitted or null stays.")
class UpdateObjectTypeInput:
    type: str = described(TYPE_NAME)
    name: str | None = optional("1 to 100 characters.")
    attributes: list[AttributeInput] | None = optional("All of them. They are matched by key.")
    title_attribute: str | None = optional("An attribute's key.")
    description: str | None = optional("Up to 1,000 characters.")
    discard_values: list[str] | None = optional(
        "Keys of attributes to clear in each record whose value no longer fits. "
        "Without its key here, such a change is refused."
    )
    expected_version: int | None = optional("Refuses with CONFLICT if the type has another.")


def shape_fields(input: CreateObjectTypeInput | UpdateObjectTypeInput) -> dict[str, Any]:
    fields = given(input, without=("type", "discard_values", "expected_version"))
    if isinstance(input.attributes, list):
        fields["attributes"] = [each.attribute() for each in input.attributes]
    return {name: value for name, value in fields.items() if value is not None}


@strawberry.input(description="An object type to delete.")
class DeleteObjectTypeInput:
    type: str = described(TYPE_NAME)
    delete_records: bool | None = optional(
        "Also deletes its records, private ones too, for good. Without it, it must have none."
    )


@strawberry.type(description="What a change to an object type returns.")
class ObjectTypePayload:
    object_type: ObjectType = described("The type as it is now.")
