"""Slack, as what every service supplies."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import msgspec

from engine.tools.base import Invocation, Outcome
from infra.database import Queries
from infra.jobs import Handler, Job, enqueue
from infra.text import storable
from integrations.common.access import installations_of, opened
from integrations.common.base import Arrival, Headers, Integration, Proof
from integrations.common.events import INPUT, Event, Place
from integrations.common.troubles import Broken
from integrations.common.watching import Watch
from integrations.slack import events, installing, links, offering
from integrations.slack.client import SlackError, client
from integrations.slack.installing import JoinChannel
from integrations.slack.lookups import Lookups, list_channels, place_of
from integrations.slack.mirroring import sync_link
from integrations.slack.outbox import SendPosts, send_posts
from integrations.slack.tools import run_tool
from models.agents import Definition
from models.integrations import Installation
from models.jobs import SyncLink
from models.triggers import Trigger, TriggerType
from services.access import Caller
from services.context import Context
from services.errors import invalid
from services.firing import Armed
from services.tools.descriptors import Grantable

PRUNE_SECONDS = 3600
_LINK_THREAD = {
    "type": "boolean",
    "default": True,
    "description": "Whether the thread is sent the answers, and its replies come to the session.",
}


class _Claim(msgspec.Struct):
    """All that is read of a request that has not been verified."""

    api_app_id: str = ""
    type: str = ""
    challenge: str = ""


def _claim(body: bytes) -> _Claim:
    try:
        return msgspec.json.decode(body, type=_Claim)
    except (ValueError, RecursionError, msgspec.DecodeError):
        return _Claim()


class Slack(Integration):
    name = offering.KIT
    kinds = (offering.READ, offering.WRITE)
    service = TriggerType.SLACK
    title = "Slack"
    description = f"Fires on what happens in Slack, and answers in the thread. {INPUT}"
    cause = "Something happened in Slack, and started this run."
    events = events.NAMES

    def __init__(self, ctx: Context) -> None:
        super().__init__(ctx)
        self._lookups = Lookups(ctx)

    async def start(self) -> Sequence[Handler]:
        self.ctx.tasks.every(PRUNE_SECONDS, partial(links.prune, self.ctx))
        return [
            Handler(SyncLink, partial(sync_link, self.ctx)),
            Handler(SendPosts, partial(send_posts, self.ctx)),
            Handler(JoinChannel, partial(installing.join_channel, self.ctx)),
        ]

    # A request.

    def route_of(self, headers: Headers, body: bytes) -> str | None:
        """The test of the address names no app."""
        return _claim(body).api_app_id or None

    def verify(self, credentials: Mapping[str, str], headers: Headers, body: bytes) -> bool:
        from slack_sdk.signature import SignatureVerifier

        timestamp = headers.get("x-slack-request-timestamp", "")
        if len(timestamp) > 12:  # the SDK would overflow
            return False
        verifier = SignatureVerifier(credentials["signing_secret"])
        return verifier.is_valid(body, timestamp, headers.get("x-slack-signature"))

    def handshake(self, payload: dict[str, Any]) -> dict[str, Any] | None:
        is_test = payload.get("type") == "url_verification"
        return {"challenge": storable(str(payload.get("challenge")))} if is_test else None

    async def greet(self, body: bytes) -> dict[str, Any] | None:
        """Slack tests the address as it makes the app, before anyone has seen the secret."""
        claim = _claim(body)
        if claim.type == "url_verification" and await installing.is_being_set_up(self.ctx):
            return {"challenge": claim.challenge}
        return None

    def identify(
        self, installation: Installation, headers: Headers, payload: dict[str, Any]
    ) -> Arrival | None:
        if not events.is_for_team(installation.config, payload):
            return None
        raw = events.raw_of(payload.get("event"))
        if raw and raw.type in events.ENDINGS:
            return Arrival(f"{raw.type}:{events.event_id_of(payload)}", raw.type)
        event = events.event_of(installation.config, payload)
        if event is None or event.own:
            return None
        # Copies of a message are one arrival, unless only one of them shows the mention.
        return Arrival(f"{event.key}:{event.names[0]}", event.names[0])

    # A stored event.

    async def read(
        self, installation: Installation, kind: str, payload: dict[str, Any]
    ) -> Event | None:
        if kind in events.ENDINGS:
            if events.ends(installation.config, payload):
                raise Broken("The app was removed from Slack, or its token was revoked.")
            return None
        event = events.event_of(installation.config, payload)
        if event and await links.listening(self.ctx.db, installation, event):
            return replace(event, sender=await self._lookups.named(installation, event.sender))
        return event

    async def trusts(self, installation: Installation, event: Event) -> bool:
        """Only a message says whether a bot sent it."""
        if events.is_message(event) or event.sender is None:
            return True
        try:
            return not (await self._lookups.person(installation, event.sender.id)).bot
        except SlackError:
            return False

    async def enrich(self, installation: Installation, event: Event) -> Event:
        return await self._lookups.enriched(installation, event)

    async def deliver(
        self, tx: Queries, installation: Installation, event: Event, wanting: Sequence[Armed]
    ) -> None:
        if listening := await links.listening(tx, installation, event):
            await links.keep_reply(tx, installation, event, listening)
        elif wanting and (depth := await links.bot_depth(tx, installation, event)) is not None:
            results = await self.fire(tx, installation, event, wanting)
            for armed, fired in zip(wanting, results, strict=True):
                if fired.run and event.thread:
                    await links.link_run(tx, installation, event, armed.trigger, fired.run, depth)

    def is_bulk(self, key: str) -> bool:
        return events.is_bulk(key)

    # An installation, and its members' accounts.

    async def probe(self, installation: Installation) -> None:
        token = (await opened(self.ctx, installation.credentials))["bot_token"]
        await client(self.ctx, installation.api_url, token).auth_test()

    async def places(self, installation: Installation) -> Sequence[Place]:
        return [place_of(each) for each in await list_channels(self.ctx, installation)]

    def grants_of(self, installation_id: str) -> Sequence[str]:
        return [f"{kind}:{installation_id}" for kind in self.kinds]

    async def authorization_url(self, installation: Installation, state: str) -> str:
        return installing.sign_in_url(installation, self.callback_url, state)

    async def prove(self, installation: Installation, code: str) -> Proof:
        return await installing.prove(self.ctx, installation, self.callback_url, code)

    # A trigger.

    @cached_property
    def settings_schema(self) -> dict[str, Any]:
        shared = super().settings_schema
        return shared | {"properties": shared["properties"] | {"linkThread": _LINK_THREAD}}

    async def check(
        self, tx: Queries, caller: Caller, locked: Definition, trigger: Trigger
    ) -> None:
        links_thread = links.links_thread(trigger)
        await super().check(tx, caller, locked, trigger)
        trigger.settings = {**(trigger.settings or {}), "linkThread": links_thread}
        watch = Watch.of(trigger)
        if not all(re.fullmatch("[CDG][A-Z0-9]+", place) for place in watch.places):
            raise invalid("settings.places", "must be channels' ids, from `installationPlaces`")
        joins = [
            Job(JoinChannel(watch.installation_id, place, locked.id, caller.member_id))
            for place in watch.places
        ]
        if joins:
            await enqueue(tx, joins)

    # Tools.

    async def grantables(
        self, db: Queries, workspace_id: str, owner_id: str | None
    ) -> Sequence[Grantable]:
        if owner_id:
            return ()
        return offering.grantables(await installations_of(db, workspace_id, self.service))

    async def run(self, invocation: Invocation) -> Outcome:
        return await run_tool(invocation)
