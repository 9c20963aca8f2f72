"""What an event leaves out: who and where it names, and what was said before."""

import asyncio
import time
from contextlib import suppress
from dataclasses import replace
from typing import Any

from infra.memo import remember
from integrations.common.events import MAX_HISTORY, Event, Place, Said, Sender
from integrations.common.troubles import Broken, Outage
from integrations.slack.client import SlackError, as_bot, paged
from integrations.slack.events import is_message, raw_of, thread_of
from models.integrations import Installation
from services.context import Context

REMEMBER_SECONDS = 600
MAX_REMEMBERED = 5000
PATIENCE_SECONDS = 5  # for what a run can do without, since later events wait meanwhile
MAX_NAMED = 10  # of a history's senders
_MISSING = (Outage, Broken, SlackError, TimeoutError)


def person_of(user: dict[str, Any]) -> Sender:
    name = (user.get("profile") or {}).get("display_name") or user.get("real_name")
    is_bot = bool(user.get("is_bot")) or user["id"] == "USLACKBOT"
    return Sender(user["id"], name or user.get("name"), is_bot)


def place_of(channel: dict[str, Any]) -> Place:
    is_private = bool(channel.get("is_private") or channel.get("is_im"))
    return Place(channel["id"], channel.get("name"), is_private)


async def list_channels(ctx: Context, installation: Installation) -> list[dict[str, Any]]:
    """The public ones, and the private ones that the bot is in."""
    async with as_bot(ctx, installation) as slack:
        kinds = "public_channel,private_channel"
        return await paged(slack.conversations_list, "channels", types=kinds, exclude_archived=True)


class Lookups:
    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._known: dict[tuple[str, str], tuple[float, dict[str, Any]]] = {}

    async def person(self, installation: Installation, user_id: str) -> Sender:
        return person_of(await self._about(installation, "user", user_id))

    async def named(self, installation: Installation, sender: Sender | None) -> Sender | None:
        """As far as Slack will say now. A bot that has no user is named by its message."""
        if sender and sender.id.startswith(("U", "W")):
            with suppress(*_MISSING):
                async with asyncio.timeout(PATIENCE_SECONDS):
                    found = await self.person(installation, sender.id)
                    return replace(found, bot=found.bot or sender.bot)
        return sender

    async def enriched(self, installation: Installation, event: Event) -> Event:
        """Each part that cannot be had is left out by itself."""
        sender, place, event = await asyncio.gather(
            self.named(installation, event.sender),
            self._place(installation, event.place),
            self._with_history(installation, event),
        )
        return replace(event, sender=sender, place=place)

    async def _place(self, installation: Installation, place: Place | None) -> Place | None:
        if place:
            with suppress(*_MISSING):
                async with asyncio.timeout(PATIENCE_SECONDS):
                    return place_of(await self._about(installation, "channel", place.id))
        return place

    async def _with_history(self, installation: Installation, event: Event) -> Event:
        if event.thread is None or event.action == "posted":
            return replace(event, history=[])
        channel, _, ts = event.thread.partition(":")
        with suppress(*_MISSING):
            async with asyncio.timeout(PATIENCE_SECONDS), as_bot(self._ctx, installation) as slack:
                found = await paged(slack.conversations_replies, "messages", channel=channel, ts=ts)
                if found and (root := found[0].get("thread_ts") or ts) != ts:  # that of a reply
                    event = replace(event, thread=thread_of(channel, root))
                    found = await paged(
                        slack.conversations_replies, "messages", channel=channel, ts=root
                    )
            itself = event.key.partition(":")[2] if is_message(event) else None
            said = [raw.as_said() for raw in map(raw_of, found) if raw and raw.ts != itself]
            return replace(event, history=await self._with_names(installation, said[-MAX_HISTORY:]))
        return event

    async def _with_names(self, installation: Installation, said: list[Said]) -> list[Said]:
        senders = list(dict.fromkeys(each.sender for each in said))[-MAX_NAMED:]
        found = await asyncio.gather(*(self.named(installation, each) for each in senders))
        named = dict(zip(senders, found, strict=True))
        return [replace(each, sender=named.get(each.sender, each.sender)) for each in said]

    async def _about(self, installation: Installation, kind: str, id: str) -> dict[str, Any]:
        until, found = self._known.get((installation.id, id), (0, {}))
        if until <= time.monotonic():
            async with as_bot(self._ctx, installation) as slack:
                method: Any = slack.users_info if kind == "user" else slack.conversations_info
                found = (await method(**{kind: id}))[kind]
            until = time.monotonic() + REMEMBER_SECONDS
            remember(self._known, (installation.id, id), (until, found), MAX_REMEMBERED)
        return found
