"""Fetches a page through the address guard, and has a limited subprocess read it."""

import asyncio
import json
import tempfile
from pathlib import Path
from typing import IO

import aiohttp
from yarl import URL

from infra.extraction.extractor import Extractor
from infra.extraction.formats import Reading, Unreadable
from infra.outbound import Outbound
from services.errors import Code, Refusal
from services.files.uploading import SPOOL_PREFIX
from services.outgoing import web_address, why_unreachable

MAX_REDIRECTS = 5
MAX_PAGE_BYTES = 10 * 2**20
DOWNLOAD_SECONDS = 20

_REDIRECTS = (301, 302, 303, 307, 308)
_HEADERS = {"Accept": "text/html, text/*;q=0.9, */*;q=0.8"}


async def fetch_page(outbound: Outbound, extractor: Extractor, address: str) -> tuple[URL, Reading]:
    """With the address at which it was found. Raises a Refusal."""
    with tempfile.NamedTemporaryFile(prefix=SPOOL_PREFIX) as spool:
        try:
            async with asyncio.timeout(DOWNLOAD_SECONDS):
                url = await _download(outbound, web_address(address), spool)
            return url, await extractor.read_page(Path(spool.name))
        except TimeoutError:
            raise _failed(f"did not arrive within {DOWNLOAD_SECONDS} seconds") from None
        except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, UnicodeError) as error:
            raise _failed(f"could not be fetched ({why_unreachable(error)})") from None
        except Unreadable as error:
            raise _failed(str(error).partition(";")[0]) from None  # the rest is about attaching


async def _download(outbound: Outbound, url: URL, spool: IO[bytes]) -> URL:
    """Each hop is a request of its own, so the trust in one host does not pass to the next."""
    for _ in range(MAX_REDIRECTS + 1):
        async with await outbound.request("GET", url, None, _HEADERS) as response:
            if response.status not in _REDIRECTS or "Location" not in response.headers:
                await _keep(response, url, spool)
                return url
            try:
                url = web_address(str(url.join(URL(response.headers["Location"]))))
            except (ValueError, Refusal):
                raise _failed("redirects to an address that cannot be fetched") from None
    raise _failed(f"redirects more than {MAX_REDIRECTS} times")


async def _keep(response: aiohttp.ClientResponse, url: URL, spool: IO[bytes]) -> None:
    if not 200 <= response.status < 300:
        raise _failed(f"answered HTTP {response.status}")
    about = {
        "url": str(url),
        "type": response.content_type,
        "charset": response.charset,
        "encoding": response.headers.get("Content-Encoding", "").lower(),
    }
    await asyncio.to_thread(spool.write, json.dumps(about).encode() + b"\n")
    size = 0
    async for chunk in response.content.iter_any():
        size += len(chunk)
        if size > MAX_PAGE_BYTES:
            raise _failed(f"is larger than {MAX_PAGE_BYTES >> 20} MB")
        await asyncio.to_thread(spool.write, chunk)
    await asyncio.to_thread(spool.flush)


def _failed(cause: str) -> Refusal:
    return Refusal(Code.UNAVAILABLE, f"The page {cause}.")
