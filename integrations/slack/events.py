"""Reads Slack's events into the terms that every service shares. Pure."""

import re
from collections.abc import Mapping
from typing import Any

import msgspec

from integrations.common.events import Event, Place, Said, Sender
from integrations.slack.markup import unescaped
from integrations.slack.shapes import Emoji, EventId, Id, Ts, fitted
from services.filters import value_at

MENTION, MESSAGE, DIRECT_MESSAGE = "mention", "message", "direct_message"
_OTHERS = {
    "reaction_added": "reaction_added",
    "reaction_removed": "reaction_removed",
    "member_joined_channel": "member_joined",
    "member_left_channel": "member_left",
}
NAMES = (MENTION, MESSAGE, DIRECT_MESSAGE, *_OTHERS.values())
ENDINGS = ("app_uninstalled", "tokens_revoked")
SUBSCRIBED = (
    *("app_mention", "message.channels", "message.groups", "message.im", "message.mpim"),
    *_OTHERS,
    *ENDINGS,
)
# The other subtypes report edits, deletions and changes to a channel.
_SPOKEN = (None, "bot_message", "file_share", "me_message", "thread_broadcast")
_PRIVATE = {"channel": False, "group": True, "im": True, "mpim": True}
_NAME_CHARACTERS = 80  # Slack's own limit
_BULK = re.compile(
    r"blocks|authorizations|authed_\w+|event_context|icons|bot_profile|user_profile|root|"
    r"thumb_\w+|image_\w+|url_private\w*|permalink_public|preview\w*|\w+_url"
)


class _File(msgspec.Struct):
    id: Id
    name: str | None = None
    mimetype: str | None = None
    size: int | None = None


class _Attachment(msgspec.Struct):
    fallback: str | None = None
    text: str | None = None


class _Item(msgspec.Struct):
    channel: Id
    ts: Ts


class Raw(msgspec.Struct):
    """What is read of an event, or of a message in a history."""

    type: str = "message"
    subtype: str | None = None
    user: Id | None = None
    username: str | None = None
    bot_id: Id | None = None
    channel: Id | None = None
    channel_type: str | None = None
    ts: Ts | None = None
    thread_ts: Ts | None = None
    event_ts: Ts | None = None
    text: str | None = None
    reply_count: int | None = None
    files: list[_File] = []
    attachments: list[_Attachment] = []
    reaction: Emoji | None = None
    item: _Item | None = None

    @property
    def sender(self) -> Sender | None:
        is_bot = bool(self.bot_id) or self.subtype == "bot_message" or self.user == "USLACKBOT"
        who, name = self.user or self.bot_id, self.username and self.username[:_NAME_CHARACTERS]
        return Sender(who, name, is_bot) if who else None

    @property
    def words(self) -> str:
        """Many bots say all that they have to say in attachments."""
        attached = (each.text or each.fallback or "" for each in self.attachments)
        return unescaped(self.text or "\n".join(attached))

    @property
    def listed_files(self) -> list[dict[str, Any]]:
        return [
            {"id": each.id, "name": each.name, "mediaType": each.mimetype, "size": each.size}
            for each in self.files
        ]

    def as_said(self) -> Said:
        return Said(self.sender, self.words, self.ts)


def raw_of(value: Any) -> Raw | None:
    """None if an id in it is not such as Slack makes. An empty one counts as left out."""
    if isinstance(value, dict):
        value = {key: each for key, each in value.items() if each != ""}
    raw: Raw | None = fitted(value, Raw)
    return raw


def event_id_of(payload: Mapping[str, Any]) -> str:
    return fitted(payload.get("event_id"), EventId) or ""


def is_bulk(key: str) -> bool:
    return bool(_BULK.fullmatch(key))


def thread_of(channel: str, ts: str) -> str:
    return f"{channel}:{ts}"


def event_of(config: Mapping[str, Any], payload: Mapping[str, Any]) -> Event | None:
    """`config` is the installation's. None for what no trigger can pick."""
    if (raw := raw_of(payload.get("event"))) is None or (sender := raw.sender) is None:
        return None
    own = raw.user == config["botUserId"] or raw.bot_id == config["botId"]
    shared: dict[str, Any] = {"sender": sender, "payload": payload, "own": own}
    if raw.type in ("message", "app_mention"):
        if not (raw.channel and raw.ts and raw.subtype in _SPOKEN):
            return None
        is_direct = raw.channel_type == "im" or raw.channel.startswith("D")
        named = re.search(f"<@{re.escape(config['botUserId'])}[|>]", raw.text or "")
        mentions = raw.type == "app_mention" or named is not None
        root = raw.thread_ts or raw.ts
        return Event(
            key=thread_of(raw.channel, raw.ts),
            names=[*[MENTION] * mentions, DIRECT_MESSAGE if is_direct else MESSAGE],
            text=raw.words,
            place=Place(raw.channel, None, _PRIVATE.get(raw.channel_type or "")),
            action="posted" if root == raw.ts else "replied",
            thread=thread_of(raw.channel, root),
            url=_address(config, raw.channel, raw.ts),
            files=raw.listed_files,
            **shared,
        )
    channel = raw.item.channel if raw.item else raw.channel
    if (name := _OTHERS.get(raw.type)) is None or channel is None:
        return None
    what = f"{raw.item.ts}:{raw.reaction}" if raw.item else ""
    return Event(
        key=f"{name}:{channel}:{sender.id}:{raw.event_ts or event_id_of(payload)}:{what}",
        names=[name],
        text=f":{raw.reaction}:" if raw.reaction else "",
        place=Place(channel),
        action=name.partition("_")[2],
        # Until the history shows that the message is itself a reply.
        thread=thread_of(channel, raw.item.ts) if raw.item else None,
        url=_address(config, channel, raw.item.ts) if raw.item else None,
        **shared,
    )


def is_for_team(config: Mapping[str, Any], payload: Mapping[str, Any]) -> bool:
    """An app's teams share its secret. In a channel of two teams, `team_id` can be the other's."""
    teams = (value_at(payload, path) for path in ("team_id", "authorizations.0.team_id"))
    return config["teamId"] in teams


def is_message(event: Event) -> bool:
    return event.names[-1] in (MESSAGE, DIRECT_MESSAGE)


def _address(config: Mapping[str, Any], channel: str, ts: str) -> str:
    return f"{config['teamUrl']}/archives/{channel}/p{ts.replace('.', '')}"


def ends(config: Mapping[str, Any], payload: Mapping[str, Any]) -> bool:
    """Whether one of ENDINGS concerns the bot's token, and not one that it had before."""
    event, at = payload["event"], payload.get("event_time")
    if isinstance(at, int) and at < config["installedAt"]:
        return False
    tokens = event.get("tokens")
    return event["type"] == "app_uninstalled" or (
        isinstance(tokens, dict) and bool(tokens.get("bot"))
    )
