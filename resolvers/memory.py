"""Fields about memory pages."""

from typing import Annotated, Any

import strawberry

from schema.common import Connection
from schema.context import Info, acting
from schema.fields import DEFAULT_PAGE_SIZE, After, First, Input, about, or_none, page_size
from schema.memory import SUBJECT, MemoryPage, MemoryPagePayload, UpdateMemoryPageInput
from services.memory import access, editing

NODES: dict[str, Any] = {}

Search = Annotated[str | None, about("Words that a page must all hold. Up to 200 characters.")]


@strawberry.type
class MemoryQueries:
    @strawberry.field(
        description="A subject's page, empty if it was never written. Null if the caller cannot "
        "read it: a member's is theirs alone, a private definition's is for its editors, and "
        "guests read only their own."
    )
    async def memory_page(
        self, info: Info, subject_id: Annotated[strawberry.ID, about(SUBJECT)]
    ) -> MemoryPage | None:
        ctx, caller = acting(info)

        async def fetch(ids: list[str]) -> dict[str, access.SeenPage]:
            return {page.subject_id: page for page in await access.pages_of(ctx.db, caller, ids)}

        page = await info.context.load("memory", fetch, subject_id)
        return MemoryPage.of(page) if page else None

    @strawberry.field(description="The pages that the caller can read and that are not empty.")
    async def memory_pages(
        self,
        info: Info,
        search: Search = strawberry.UNSET,
        first: First = DEFAULT_PAGE_SIZE,
        after: After = strawberry.UNSET,
    ) -> Connection[MemoryPage]:
        ctx, caller = acting(info)
        page = await access.search_pages(
            ctx.db, caller, or_none(search), page_size(first), or_none(after)
        )
        return Connection(page=page, present=MemoryPage.of)


@strawberry.type
class MemoryMutations:
    @strawberry.mutation(
        description="Replaces a page's text, and signs its new lines. Changing an agent's or a "
        "routine's page takes over its triggers."
    )
    async def update_memory_page(
        self, info: Info, input: Input[UpdateMemoryPageInput]
    ) -> MemoryPagePayload:
        page = await editing.update_page(
            *acting(info), input.subject_id, input.text, input.expected_version
        )
        return MemoryPagePayload(page=MemoryPage.of(page))
