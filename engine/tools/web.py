"""The `web` group: reading a page, and searching."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from engine.providers.search import search_engine
from engine.tools.base import Invocation, Outcome, Toolkit
from engine.tools.web_pages import fetch_page
from infra.database import Queries
from infra.extraction.extractor import Extractor
from services.context import Context
from services.errors import invalid
from services.tools.descriptors import Grantable, Group
from services.tools.web import SEARCH_WEB, web_group

PART_CHARACTERS = 20_000
READING_SECONDS = 20


class WebTools(Toolkit):
    name = Group.WEB

    def __init__(self, ctx: Context) -> None:
        super().__init__(ctx)
        self._engine = search_engine(ctx.settings)
        self._group = web_group(searches=self._engine is not None)
        # Its own, so that slow pages never keep people's uploads waiting.
        self._extractor = Extractor(seconds=READING_SECONDS)

    async def close(self) -> None:
        await self._extractor.close()

    async def grantables(
        self, db: Queries, workspace_id: str, owner_id: str | None
    ) -> Sequence[Grantable]:
        return () if owner_id else [self._group]

    async def run(self, invocation: Invocation) -> Outcome:
        arguments = invocation.call.arguments
        if invocation.tool is SEARCH_WEB:
            assert self._engine
            return Outcome({"results": await self._engine.search(arguments["query"])})
        url, reading = await fetch_page(self.ctx.outbound, self._extractor, arguments["url"])
        page = [str(url), reading.text or "", reading.note]  # with no keys, which may be redacted
        return Outcome(page, shorten=partial(_part, int(arguments.get("offset", 0))))


def _part(offset: int, page: list[str]) -> dict[str, Any]:
    (url, text, note), end = page, offset + PART_CHARACTERS
    if offset and offset >= len(text):
        raise invalid("offset", f"must be below {len(text)}, the length of the page's text")
    return {
        "url": url,
        "text": text[offset:end],
        "characters": len(text),
        "nextOffset": end if end < len(text) else None,
    } | ({"note": note} if note else {})
