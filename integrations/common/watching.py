"""A trigger's settings, and which events they pick. Pure."""

from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import Any

import msgspec

from integrations.common.events import Event, Place, Sender
from models.triggers import Trigger
from services.tools.descriptors import closed_schema, list_schema, text_schema


class Who(StrEnum):
    HUMANS = "HUMANS"
    ANYONE = "ANYONE"
    ME = "ME"
    NAMED = "NAMED"


class Watch(msgspec.Struct, frozen=True, rename="camel"):
    installation_id: str
    events: list[str]
    places: list[str] = []  # none is all of them
    sender: Who = Who.HUMANS
    senders: list[str] = []
    continue_conversation: bool = True

    @staticmethod
    def of(trigger: Trigger) -> "Watch":
        return msgspec.convert(trigger.settings, Watch)

    def covers(self, event: Event, *, by_name: bool) -> bool:
        """All but what takes a look-up: whether the sender is trusted, or is the author."""
        if event.own or set(self.events).isdisjoint(event.names):
            return False
        if self.places and not _is_among(event.place, self.places, by_name):
            return False
        if self.sender == Who.NAMED:
            return _is_among(event.sender, self.senders, by_name)
        return self.sender == Who.ANYONE or bool(event.sender and not event.sender.bot)


def _is_among(one: Place | Sender | None, listed: Sequence[str], by_name: bool) -> bool:
    if one is None:
        return False
    if one.id in listed:
        return True
    # A name that is all digits could pass for another's id.
    name = one.name if by_name and one.name and not one.name.isdecimal() else None
    return name is not None and name.lower() in map(str.lower, listed)


def settings_schema(events: Iterable[str], *, by_name: bool) -> dict[str, Any]:
    def about(schema: dict[str, Any], description: str) -> dict[str, Any]:
        return schema | {"description": description}

    named = "ids or names" if by_name else "ids"
    return closed_schema(
        ["installationId", "events"],
        installationId=about(text_schema(64), "One of `installations`."),
        events=about(list_schema({"type": "string", "enum": [*events]}, 100, 1), "What fires it."),
        places=about(list_schema(text_schema(200), 100), f"Where, as {named}. None is anywhere."),
        sender=about(
            {"type": "string", "enum": [*map(str, Who)], "default": str(Who.HUMANS)},
            "Who can fire it. ME is the author's linked account, and NAMED reads `senders`.",
        ),
        senders=about(list_schema(text_schema(200), 100), f"For NAMED, as {named}."),
        continueConversation=about(
            {"type": "boolean", "default": True}, "Whether one thread's events share a session."
        ),
    )
