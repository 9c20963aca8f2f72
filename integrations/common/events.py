"""An event in the same terms for every service, and the run's input that it becomes."""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from datetime import datetime
from typing import Any

import msgspec

from models.runs import Cause

MAX_TEXT_BYTES = 40_000
MAX_FILES = 20
MAX_HISTORY = 30
MAX_SAID_BYTES = 2000
MAX_OUTLINE_BYTES = 16_000
_OUTLINE_TEXT_BYTES = 500
_OUTLINE_ITEMS = 20
_OUTLINE_DEPTH = 6
_SECRET_ENDINGS = ("token", "secret", "password", "private_key", "authorization")

INPUT = (
    "The run's input has `service`, `installationId`, `event`, `action`, `text`, `sender` (`id`, "
    "`name`, `bot`), `place` (`id`, `name`), `thread`, `url`, `files`, `history`, and an outline "
    "of the original as `payload`."
)


@dataclass(frozen=True, slots=True)
class Sender:
    id: str
    name: str | None = None
    bot: bool = False


@dataclass(frozen=True, slots=True)
class Place:
    """A channel or a repository."""

    id: str
    name: str | None = None
    private: bool | None = None


@dataclass(frozen=True, slots=True)
class Said:
    sender: Sender | None
    text: str
    at: str | None = None


@dataclass(frozen=True, slots=True)
class Event:
    key: str  # the same under whichever ids it comes; a trigger fires once for each
    names: Sequence[str]  # all that a trigger's `events` may call it; the input has the first
    text: str
    sender: Sender | None
    place: Place | None
    action: str | None = None
    thread: str | None = None  # unique in the installation; its events share a conversation
    url: str | None = None
    files: Sequence[Mapping[str, Any]] = ()  # each has a `name`, and little else
    history: Sequence[Said] | None = None  # the oldest first; None if it could not be had
    payload: Mapping[str, Any] = field(default_factory=dict)  # the original, whole
    own: bool = False  # this app did it, so it fires nothing
    received_at: datetime | None = None
    cause: Cause | None = None


def run_input(
    service: str, installation_id: str, event: Event, is_bulk: Callable[[str], bool]
) -> dict[str, Any]:
    history = [
        asdict(said) | {"text": cut(said.text, MAX_SAID_BYTES)}
        for said in (event.history or ())[-MAX_HISTORY:]
    ]
    return {
        "service": service,
        "installationId": installation_id,
        "event": event.names[0],
        "action": event.action,
        "text": cut(event.text, MAX_TEXT_BYTES),
        "sender": event.sender and asdict(event.sender),
        "place": event.place and asdict(event.place),
        "thread": event.thread,
        "url": event.url,
        "files": [outline(each, is_bulk, 1000) for each in event.files[:MAX_FILES]],
        "history": None if event.history is None else history,
        "payload": outline(event.payload, is_bulk),
    }


def cut(text: str, most_bytes: int) -> str:
    """By its size as JSON, in which a control character takes six bytes."""
    kept = text[:most_bytes]
    while (size := len(msgspec.json.encode(kept)) - 2) > most_bytes:
        kept = kept[: len(kept) * most_bytes // size]
    return text if kept == text else f"{kept}…"


def outline(
    payload: Mapping[str, Any], is_bulk: Callable[[str], bool], room: int = MAX_OUTLINE_BYTES
) -> dict[str, Any]:
    """Level by level, so that what there is no room for is the deepest."""
    top: dict[str, Any] = {}
    pending = deque[tuple[Any, Any, int]]([(payload, top, 1)])
    while pending:
        source, copy, depth = pending.popleft()
        is_list = isinstance(source, list)
        for key, value in [("", v) for v in source[:_OUTLINE_ITEMS]] if is_list else source.items():
            if value is None or key.lower().endswith(_SECRET_ENDINGS) or (key and is_bulk(key)):
                continue
            kept = cut(value, _OUTLINE_TEXT_BYTES) if isinstance(value, str) else value
            if isinstance(value, dict | list):
                if depth == _OUTLINE_DEPTH:
                    continue
                kept = type(value)()
                pending.append((value, kept, depth + 1))
            if (room := room - len(msgspec.json.encode((key, kept)))) < 0:
                return top
            if is_list:
                copy.append(kept)
            else:
                copy[key] = kept
    return top
