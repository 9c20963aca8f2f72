"""Web search, at the operator's SearXNG or at Brave."""

import html
import re
from collections.abc import Mapping
from typing import TypeVar

import aiohttp
import msgspec
from yarl import URL

from engine.providers.client import proxy_for
from infra.bodies import read_body
from infra.settings import Settings
from infra.text import storable
from services.errors import Code, Refusal, invalid
from services.outgoing import why_unreachable

MAX_RESULTS = 10
MAX_ANSWER_BYTES = 2 * 2**20
_BRAVE_WORDS = 50

T = TypeVar("T")
Results = list[dict[str, str]]


class _Hit(msgspec.Struct):
    url: str | None = None
    title: str | None = None
    content: str | None = None  # SearXNG's
    description: str | None = None  # Brave's


class _Hits(msgspec.Struct):
    results: list[_Hit]
    unresponsive_engines: list[object] = []


class _BraveAnswer(msgspec.Struct):
    type: str
    web: _Hits | None = None  # absent when nothing is found


class Searxng:
    def __init__(self, base_url: str) -> None:
        self._url = URL(base_url) / "search"
        self._proxy = proxy_for(self._url)

    async def search(self, query: str) -> Results:
        url = self._url.with_query(q=query, format="json")
        hints = {403: "The operator must add json to search.formats in its settings.yml."}
        answer = await _get(url, self._proxy, {}, _Hits, hints)
        if not answer.results and answer.unresponsive_engines:
            raise _failed("found nothing, and some of its engines did not answer.")
        return _results(answer.results)


class Brave:
    def __init__(self, base_url: str, key: str) -> None:
        self._url = URL(base_url) / "res/v1/web/search"
        self._proxy = proxy_for(self._url)
        self._headers = {"X-Subscription-Token": key, "Cache-Control": "no-cache"}

    async def search(self, query: str) -> Results:
        if len(query.split()) > _BRAVE_WORDS:
            raise invalid("query", f"can have at most {_BRAVE_WORDS} words")
        url = self._url.with_query(q=query, count=MAX_RESULTS, text_decorations="false")
        hints = dict.fromkeys((401, 403, 422), "The operator should check ANTIPHON_BRAVE_API_KEY.")
        answer = await _get(url, self._proxy, self._headers, _BraveAnswer, hints)
        return _results(answer.web.results if answer.web else [])


def search_engine(settings: Settings) -> Searxng | Brave | None:
    if settings.searxng_url:
        return Searxng(settings.searxng_url)
    if settings.brave_api_key:
        return Brave(settings.brave_url, settings.brave_api_key.get_secret_value().strip())
    return None


async def _get(
    url: URL,
    proxy: URL | None,
    headers: Mapping[str, str],
    shape: type[T],
    hints: Mapping[int, str],
) -> T:
    """The operator chose the address, so it is not guarded, and no redirect is followed."""
    headers = {"User-Agent": "antiphon", "Accept": "application/json", **headers}
    try:
        async with aiohttp.request(
            "GET", url, headers=headers, proxy=proxy, allow_redirects=False
        ) as response:
            if (status := response.status) != 200:
                hint = {429: "It limits how often it is asked.", **hints}.get(status, "")
                raise _failed(f"answered HTTP {status}. {hint}".rstrip())
            if (body := await read_body(response.content.iter_any(), MAX_ANSWER_BYTES)) is None:
                raise _failed(f"gave an answer of over {MAX_ANSWER_BYTES // 2**20} MB.")
        return msgspec.json.decode(body, type=shape)
    except (aiohttp.ClientError, aiohttp.http.HttpProcessingError) as error:
        raise _failed(f"could not be reached ({why_unreachable(error)}).") from None
    except (ValueError, RecursionError):
        raise _failed("gave no list of results. The operator should check its address.") from None


def _results(hits: list[_Hit]) -> Results:
    found = [(hit.url, hit) for hit in hits if hit.url and re.match("https?://", hit.url)]
    return [
        {
            "title": _plain(hit.title),
            "url": storable(url),
            "snippet": _plain(hit.content or hit.description),
        }
        for url, hit in found[:MAX_RESULTS]
    ]


def _plain(text: str | None) -> str:
    return storable(html.unescape(text or ""))


def _failed(cause: str) -> Refusal:
    return Refusal(Code.UNAVAILABLE, f"The search service {cause}")
