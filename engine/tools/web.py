"""The `web` group: reading a page, and searching."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from engine.providers.search import search_engine
from engine.tools.base import Invocation, Outcome, Prepared, Toolkit
from engine.tools.web_pages import fetch_page
from infra.database import Queries
from infra.extraction.extractor import Extractor
from models.tools import ToolRisk
from services.context import Context
from services.errors import invalid
from services.tools.browsing import may_carry_words_out
from services.tools.descriptors import Grantable, Group, Tool
from services.tools.grants import Scene
from services.tools.web import FETCH_PAGE, SEARCH_WEB, web_group

PART_CHARACTERS = 20_000
READING_SECONDS = 20
HIT_CHARACTERS = {"title": 200, "url": 2000, "snippet": 500}
_AS_A_WRITE = replace(FETCH_PAGE, risk=ToolRisk.WRITE)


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

    async def prepare(self, scene: Scene, tool: Tool, arguments: Any) -> Prepared:
        """An address that may carry words out of the conversation asks as a write would."""
        if tool is FETCH_PAGE and scene.grants.asks(_AS_A_WRITE, scene.session.approval_mode):
            return Prepared(asks=await may_carry_words_out(self.ctx.db, scene, arguments["url"]))
        return Prepared()

    async def run(self, invocation: Invocation) -> Outcome:
        arguments = invocation.call.arguments
        if invocation.tool is SEARCH_WEB:
            assert self._engine
            found = await self._engine.search(arguments["query"])
            hits = [[hit[name] for name in HIT_CHARACTERS] for hit in found]
            return Outcome(hits, shorten=_hits)
        url, reading = await fetch_page(self.ctx.outbound, self._extractor, arguments["url"])
        page = [str(url), reading.text or "", reading.note]  # with no keys, which may be redacted
        return Outcome(page, shorten=partial(_part, int(arguments.get("offset", 0))))


def _hits(hits: list[list[str]]) -> dict[str, Any]:
    cut = (zip(HIT_CHARACTERS.items(), hit, strict=True) for hit in hits)
    return {"results": [{name: text[:most] for (name, most), text in hit} for hit in cut]}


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
