"""Runs Slack's tools as the bot."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

import aiohttp
from yarl import URL

from engine.tools.base import Invocation, NoAnswer, Outcome
from infra.bodies import read_body
from infra.extraction.formats import MAX_FILE_BYTES
from integrations.common.access import installation_of
from integrations.common.events import cut
from integrations.common.installations import require_connected
from integrations.common.troubles import Outage, refusing
from integrations.slack import offering
from integrations.slack.client import (
    CALL_SECONDS,
    QUIETLY,
    RateLimited,
    SlackError,
    Unsure,
    as_bot,
    next_cursor,
    paged,
)
from integrations.slack.events import raw_of
from integrations.slack.links import add_link, note_answer
from integrations.slack.lookups import list_channels, person_of, place_of
from integrations.slack.markup import to_messages
from models.base import new_id
from models.integrations import Installation
from models.thread_links import ThreadLink
from services.errors import Code, Refusal, invalid, not_found
from services.files.produced import as_result, store_produced

if TYPE_CHECKING:
    from integrations.slack.web import WebClient

T = TypeVar("T")

MESSAGES_A_PAGE = 30
MAX_MESSAGE_BYTES = 4000
MAX_FOUND = 100
WAITS_SECONDS = offering.TOOL_SECONDS - 2 * CALL_SECONDS  # for rate limits, in all


@dataclass(frozen=True)
class _Call:
    invocation: Invocation
    installation: Installation
    slack: "WebClient"
    began: float = field(default_factory=time.monotonic)

    async def patiently(self, method: Callable[..., Awaitable[T]], /, **arguments: Any) -> T:
        """A request that was rate limited did nothing, so even a write can be made again."""
        while True:
            try:
                return await method(**arguments)
            except RateLimited as limited:
                seconds = limited.seconds or 1
                if time.monotonic() + seconds - self.began > WAITS_SECONDS:
                    raise
                await asyncio.sleep(seconds)


async def run_tool(invocation: Invocation) -> Outcome:
    ctx, tool = invocation.ctx, invocation.tool
    if (installation := await installation_of(ctx.db, tool.resource_id or "")) is None:
        raise not_found("installation")
    require_connected(installation)
    with refusing():
        try:
            async with as_bot(ctx, installation) as slack:
                call = _Call(invocation, installation, slack)
                result = await _HANDLERS[tool.binding](call, invocation.call.arguments)
        except Unsure as unsure:
            raise NoAnswer(str(unsure)) from None
    return Outcome(result, secrets=[slack.token or ""])


async def _read_messages(call: _Call, given: dict[str, Any]) -> Any:
    method: Any = call.slack.conversations_history
    if thread := given.get("threadTs"):
        method = partial(call.slack.conversations_replies, ts=thread)
    page = await call.patiently(
        method, channel=given["channel"], cursor=given.get("cursor"), limit=MESSAGES_A_PAGE
    )
    listed = [
        {
            "ts": raw.ts,
            "sender": raw.sender and asdict(raw.sender),
            "text": cut(raw.words, MAX_MESSAGE_BYTES),
            "threadTs": raw.thread_ts,
            "replies": raw.reply_count,
            "files": raw.listed_files,
        }
        for raw in map(raw_of, page["messages"])
        if raw
    ]
    messages = [{name: value for name, value in each.items() if value} for each in listed]
    return {"messages": messages, "nextCursor": next_cursor(page)}


async def _list_channels(call: _Call, given: dict[str, Any]) -> Any:
    query = given.get("query", "").lstrip("#").lower()
    channels = await call.patiently(partial(list_channels, call.invocation.ctx, call.installation))
    found = [
        asdict(place_of(each)) | {"joined": bool(each.get("is_member"))}
        for each in channels
        if query in (each.get("name") or "")
    ]
    return {"channels": found[:MAX_FOUND], "more": len(found) > MAX_FOUND}


async def _find_people(call: _Call, given: dict[str, Any]) -> Any:
    query = given["query"].lstrip("@")
    if re.fullmatch(r"[UW](?=.*\d)[A-Z0-9]+", query):
        users = [(await call.patiently(call.slack.users_info, user=query))["user"]]
    else:
        users = [
            each
            for each in await paged(partial(call.patiently, call.slack.users_list), "members")
            if not each.get("deleted")
            if query.lower() in f"{each.get('real_name')}\n{person_of(each).name}".lower()
        ]
    found = [asdict(person_of(each)) | {"timezone": each.get("tz")} for each in users]
    return {"people": found[:MAX_FOUND], "more": len(found) > MAX_FOUND}


def is_slacks(url: URL, web_url: str) -> bool:
    """Whether it may be sent the token. Anyone can add a file whose address is elsewhere."""
    home = URL(web_url)
    within = f".{url.raw_host}".endswith(f".{home.raw_host}")
    return within and (url.scheme, url.port, url.user) == (home.scheme, home.port, None)


async def _download(call: _Call, given: dict[str, Any]) -> Any:
    ctx = call.invocation.ctx
    file = (await call.patiently(call.slack.files_info, file=given["fileId"]))["file"]
    url = URL()
    with suppress(ValueError):
        url = URL(file.get("url_private_download") or file.get("url_private") or "")
    if not is_slacks(url, call.installation.web_url):
        raise Refusal(Code.INVALID_STATE, "The file is not kept by Slack, so it cannot be fetched.")
    try:
        headers = {"Authorization": f"Bearer {call.slack.token}"}
        async with await ctx.outbound.request("GET", url, None, headers) as answer:
            if answer.status != 200:  # such as a redirect to the page for signing in
                raise Outage(f"Slack did not give the file (HTTP {answer.status}).")
            content = await read_body(answer.content.iter_any(), MAX_FILE_BYTES)
    except (aiohttp.ClientError, OSError):
        raise Outage("The file could not be fetched from Slack.") from None
    if content is None:
        raise Refusal(Code.LIMIT_EXCEEDED, f"The file is over {MAX_FILE_BYTES // 2**20} MB.")
    name = file.get("name") or given["fileId"]
    return as_result(await store_produced(ctx, call.invocation.session, name, content))


async def _send(call: _Call, given: dict[str, Any]) -> Any:
    """The later parts of a long message go to its thread."""
    if not (parts := await asyncio.to_thread(to_messages, given["text"])):
        raise invalid("text", "must not be blank")
    if run := call.invocation.run:
        await note_answer(call.invocation.ctx.db, call.installation.id, run)
    post = partial(call.patiently, call.slack.chat_postMessage, **QUIETLY)
    first = await post(channel=given["channel"], text=parts[0], thread_ts=given.get("threadTs"))
    channel, thread = first["channel"], given.get("threadTs") or first["ts"]
    if not given.get("threadTs"):
        session = call.invocation.session
        link = ThreadLink(
            id=new_id("thl"),
            workspace_id=session.workspace_id,
            installation_id=call.installation.id,
            place=channel,
            thread=thread,
            session_id=session.parent_id or session.id,
            acts_for_id=call.invocation.scene.caller.member_id,
        )
        await add_link(call.invocation.ctx.db, link)
    for sent, part in enumerate(parts[1:], 1):
        try:
            await post(channel=channel, text=part, thread_ts=thread)
        except (Outage, SlackError) as error:
            raise NoAnswer(f"{sent} of its {len(parts)} parts were sent. Then: {error}") from None
    return {"channel": channel, "ts": first["ts"], "threadTs": thread}


async def _react(call: _Call, given: dict[str, Any]) -> Any:
    name, slack = given["emoji"].strip(":"), call.slack
    await call.patiently(
        slack.reactions_add, channel=given["channel"], timestamp=given["ts"], name=name
    )
    return {"ok": True}


async def _set_status(call: _Call, given: dict[str, Any]) -> Any:
    await call.slack.agents_sessions_setStatus(
        channel_id=given["channel"], thread_ts=given["threadTs"], status=given["status"]
    )
    return {"ok": True}


_HANDLERS = {
    offering.READ_MESSAGES: _read_messages,
    offering.LIST_CHANNELS: _list_channels,
    offering.FIND_PEOPLE: _find_people,
    offering.DOWNLOAD: _download,
    offering.SEND: _send,
    offering.REACT: _react,
    offering.SET_STATUS: _set_status,
}
