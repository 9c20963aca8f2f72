"""The field that searches messages."""

from typing import Annotated

import strawberry

from schema.common import Connection
from schema.context import Info, acting
from schema.fields import DEFAULT_PAGE_SIZE, After, First, about, or_none, page_size
from schema.searching import MessageHit, MessageSearchFilter
from services.search.finding import search_messages

_QUERY = about(
    'Up to 500 characters, as typed. Every word must occur, the last perhaps unfinished. "Quotes" '
    "ask for a phrase, and -word excludes. Case and accents are ignored. No word finds nothing."
)


@strawberry.type
class SearchQueries:
    @strawberry.field(
        description="Messages whose text matches, newest first, in the sessions that the caller "
        "can see. New and amended text is found after about a second."
    )
    async def search_messages(
        self,
        info: Info,
        query: Annotated[str, _QUERY],
        filter: Annotated[MessageSearchFilter | None, about("Where.")] = strawberry.UNSET,
        first: First = DEFAULT_PAGE_SIZE,
        after: After = strawberry.UNSET,
    ) -> Connection[MessageHit]:
        where = (filter or MessageSearchFilter()).where()
        page = await search_messages(*acting(info), query, where, page_size(first), or_none(after))
        return Connection(page=page, present=MessageHit.of)
