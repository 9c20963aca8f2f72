"""Recaps of a session."""

from datetime import datetime

import strawberry

from models import recaps as rows
from schema.common import Connection, Node
from schema.context import Info
from schema.fields import DEFAULT_PAGE_SIZE, After, First, described
from schema.records import Record, RecordComment
from schema.subjects import touched_page
from services.records.comments import comments_by_id
from services.subjects.touched import RECAPS_RECORDS

strawberry.enum(
    rows.RecapScope,
    description="SINCE_READ covers what follows the caller's read mark, and is reused while that "
    "is unchanged. EVERYTHING is always written anew.",
)


@strawberry.type(
    description="What was decided, changed and is open. Only its reader sees it, and their next "
    "one of the same scope replaces it."
)
class Recap(Node):
    comment_id: strawberry.Private[str | None]
    session_id: strawberry.ID = described("The session that it is about.")
    scope: rows.RecapScope = described("What was asked for.")
    text: str = described("Markdown, as the model wrote it.")
    model: str = described("The model that wrote it.")
    first_position: int = described("The `position` of the first message that the model read.")
    last_position: int = described("The `position` of the last message that the model read.")
    messages_left_out: int = described("How many earlier messages of its scope did not fit.")
    messages_shortened: int = described("Of how many messages the model read only the start.")
    created_at: datetime = described("When it was written.")

    @strawberry.field(
        description="Those of `overview.records` that come from the messages which the model read."
    )
    async def records(
        self, info: Info, first: First = DEFAULT_PAGE_SIZE, after: After = strawberry.UNSET
    ) -> Connection[Record]:
        return await touched_page(info, RECAPS_RECORDS, self.id, Record.of, first, after)

    @strawberry.field(description="The comment that `attachRecap` made of it, if any.")
    async def comment(self, info: Info) -> RecordComment | None:
        row = await info.context.one(comments_by_id, self.comment_id)
        return RecordComment.of(row) if row else None

    @staticmethod
    def of(row: rows.Recap) -> "Recap":
        return Recap(
            id=strawberry.ID(row.id),
            session_id=strawberry.ID(row.session_id),
            comment_id=row.comment_id,
            scope=row.scope,
            text=row.text,
            model=row.model,
            first_position=row.first_position,
            last_position=row.last_position,
            messages_left_out=row.left_out,
            messages_shortened=row.shortened,
            created_at=row.created_at,
        )


@strawberry.input(description="Asks for a recap.")
class RecapInput:
    session_id: strawberry.ID = described("A session in which the caller takes part.")
    scope: rows.RecapScope = described("What to cover.", default=rows.RecapScope.SINCE_READ)


@strawberry.type(description="A recap, new or reused.")
class RecapPayload:
    recap: Recap | None = described("Null if its scope holds no message.")
