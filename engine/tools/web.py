"""The `web` group: reading a page, and searching."""

from collections.abc import Sequence
from typing import Any

from engine.providers.search import search_engine
from engine.tools.base import Invocation, Outcome, Toolkit
from engine.tools.web_pages import fetch_page
from infra.database import Queries
from infra.extraction import Extractor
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
        return Outcome(await self._read(arguments["url"], int(arguments.get("offset", 0))))

    async def _read(self, address: str, offset: int) -> dict[str, Any]:
        url, reading = await fetch_page(self.ctx.outbound, self._extractor, address)
        text, end = reading.text or "", offset + PART_CHARACTERS
        if offset and offset >= len(text):
            raise invalid("offset", f"must be below {len(text)}, the length of the page's text")
        return {
            "url": str(url),
            "text": text[offset:end],
            "characters": len(text),
            "nextOffset": end if end < len(text) else None,
        } | ({"note": reading.note} if reading.note else {})
