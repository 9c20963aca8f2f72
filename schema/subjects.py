"""A session's subject, the fields that a message picks, and what a session's tools touched."""

import asyncio
from collections.abc import Callable
from typing import Any, TypeVar

import strawberry
from strawberry.scalars import JSON

from models import sessions as session_rows
from models.subjects import Pick
from schema.common import Connection
from schema.context import Info, acting
from schema.fields import described, optional, or_none, page_size
from schema.records import Record
from services.paging import Page
from services.subjects.pointing import Picking
from services.subjects.touched import Touched

N = TypeVar("N")


@strawberry.type
class HasSubject:
    row: strawberry.Private[session_rows.Session]

    @strawberry.field(description="The record that it is about, if any that the caller can see.")
    async def subject(self, info: Info) -> Record | None:
        return await Record.load(info, self.row.subject_id)


@strawberry.type(
    description="The session's subject changed: by the message's author, or else by itself."
)
class SubjectPart:
    record_id: strawberry.Private[str | None]
    cleared: bool = described("Whether it was left without one.")

    @strawberry.field(description="The new subject, if it exists and the caller can see it.")
    async def record(self, info: Info) -> Record | None:
        return await Record.load(info, self.record_id)


@strawberry.type(description="A field of a record that a message points at.")
class PickedField:
    record: Record = described("The record, as it is now.")
    attribute: str = described("The attribute's key.")
    name: str = described("The attribute's name at the time.")
    value: JSON | None = described("Its value at the time, cut at 10,000 characters.")
    unsaved: bool = described("Whether the sender's client supplied the value.")


async def picked_fields(info: Info, picks: list[Pick]) -> list[PickedField]:
    records = await asyncio.gather(*(Record.load(info, pick.record_id) for pick in picks))
    return [
        PickedField(
            record=record,
            attribute=pick.attribute,
            name=pick.name,
            value=pick.value,
            unsaved=pick.unsaved,
        )
        for pick, record in zip(picks, records, strict=True)
        if record
    ]


async def touched_page(
    info: Info,
    touched: Touched[Any],
    key: str,
    present: Callable[[Any], N],
    first: int | None,
    after: str | None,
) -> Connection[N]:
    async def fetch(ids: list[str]) -> dict[str, Page[Any]]:
        return await touched.pages(*acting(info), ids, page_size(first), or_none(after))

    page = await info.context.load((touched, first, or_none(after)), fetch, key)
    assert page is not None
    return Connection(page=page, present=present)


@strawberry.input(description="A field of a record that the sender can read.")
class PickInput:
    record_id: strawberry.ID = described("The record.")
    attribute: str = described("The key of one of its attributes.")
    value: JSON | None = optional(
        "What the person has entered and not yet saved, in up to 10,000 characters. Null is an "
        "emptied field. Omit it for the stored value."
    )

    def picking(self) -> Picking:
        unsaved = self.value is not strawberry.UNSET
        return Picking(self.record_id, self.attribute, or_none(self.value), unsaved)


@strawberry.input(description="A session's new subject.")
class SetSessionSubjectInput:
    session_id: strawberry.ID = described("A session in which the caller has the ASK role.")
    record_id: strawberry.ID | None = optional("A record that they can see. None clears it.")


@strawberry.input(description="Names a recap.")
class RecapIdInput:
    recap_id: strawberry.ID = described("One of the caller's own.")
