"""Calling Slack as an installation's bot, and the ways in which that fails."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any

from integrations.common.access import opened
from integrations.common.installations import noticing
from integrations.common.troubles import Outage
from models.integrations import Installation
from services.context import Context
from services.errors import Code, Refusal

if TYPE_CHECKING:
    from integrations.slack.web import WebClient

CALL_SECONDS = 10
PAGE_SIZE = 200
MAX_PAGES = 10
# A preview would have Slack fetch an address of the model's choosing.
QUIETLY: dict[str, Any] = {"unfurl_links": False, "unfurl_media": False, "link_names": False}


class SlackError(Refusal):
    """`ok: false`, for a reason that waiting does not mend."""

    def __init__(self, error: str) -> None:
        super().__init__(Code.INVALID_STATE, f"Slack answered `{error}`.")
        self.error = error


class RateLimited(Outage):
    def __init__(self, seconds: int | None) -> None:
        wait = f" Try again in {seconds} seconds." if seconds else ""
        super().__init__(f"Slack answered `ratelimited`.{wait}", seconds)


class Unsure(Outage):
    """The request may have taken effect."""


def client(ctx: Context, api_url: str, token: str | None = None) -> "WebClient":
    from integrations.slack.web import WebClient

    return WebClient(ctx.outbound, api_url, token)


@asynccontextmanager
async def as_bot(ctx: Context, installation: Installation) -> AsyncIterator["WebClient"]:
    """Outside any transaction. A token that is refused breaks the installation."""
    token = (await opened(ctx, installation.credentials))["bot_token"]
    async with noticing(ctx, installation):
        yield client(ctx, installation.api_url, token)


def next_cursor(page: Any) -> str | None:
    return (page.get("response_metadata") or {}).get("next_cursor") or None


async def paged(method: Callable[..., Awaitable[Any]], key: str, **arguments: Any) -> list[Any]:
    """What a method lists under `key`, to at most MAX_PAGES. A page can be short, or empty."""
    found, cursor = list[Any](), None
    for _ in range(MAX_PAGES):
        page = await method(cursor=cursor, limit=PAGE_SIZE, **arguments)
        found += page.get(key) or []
        if (cursor := next_cursor(page)) is None:
            break
    return found
