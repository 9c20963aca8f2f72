"""What the wire formats share: the route to a model, and reading server-sent events."""

import json
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

import msgspec

from engine.providers.base import Finish, Prompt, ProviderError, Reply, ToolSpec
from engine.providers.profiles import Profile
from infra.text import storable

Json = dict[str, Any]
T = TypeVar("T")

MAX_EVENT_BYTES = 8 * 2**20  # the last event of OpenAI Responses repeats the whole reply
MAX_STREAM_BYTES = 128 * 2**20
MAX_STREAM_LINES = 5_000_000  # each is work, however short; real ones reach the bytes first


@dataclass(frozen=True, slots=True)
class Target:
    model: str  # `provider:name`
    name: str
    profile: Profile


class Wire(ABC):
    """One wire format. The class writes requests; an instance reads one answer into a `Reply`."""

    path: ClassVar[str]

    def __init__(self, reply: Reply) -> None:
        reply.accepted = True
        self.reply = reply
        self.ended = False  # the format's last event has come
        self._line = bytearray()
        self._data = bytearray()
        self._received = self._lines = 0

    @staticmethod
    def headers(key: str, profile: Profile) -> dict[str, str]:
        return {"Authorization": f"Bearer {key}"} if key else {}

    @staticmethod
    @abstractmethod
    def request(target: Target, prompt: Prompt) -> Json:
        """The body of a streaming request."""

    @abstractmethod
    def on_event(self, data: bytearray) -> None:
        """Take the data of one event."""

    def end(self, finish: Finish) -> None:
        self.reply.finish = finish
        self.ended = True

    def feed(self, chunk: bytes) -> None:
        """Take one network read, which can end anywhere, and pass on its text in one piece."""
        self._received += len(chunk)
        self._lines += (ended_lines := chunk.count(b"\n"))
        self._line += chunk
        if (
            len(self._line) + len(self._data) > MAX_EVENT_BYTES
            or self._received > MAX_STREAM_BYTES
            or self._lines > MAX_STREAM_LINES
        ):
            raise ProviderError("REPLY_TOO_LARGE", "The provider sent more data than a reply has.")
        if not ended_lines:
            return
        lines = self._line.split(b"\n")
        self._line = lines.pop()
        for line in lines:
            if line[:5] == b"data:":
                self._data += line[5:]
            elif self._data and (not line or line == b"\r"):
                data, self._data = self._data, bytearray()
                if not data.isspace():
                    self.on_event(data)
                if self.ended:
                    break
        self.reply.flush()


def decode(decoder: "msgspec.json.Decoder[T]", data: bytearray) -> T:
    try:
        return decoder.decode(data)
    except (ValueError, RecursionError):
        pass
    # msgspec refuses lone surrogates and broken UTF-8, which should cost a character, not a reply.
    try:
        event: T = msgspec.convert(json.loads(data.decode(errors="replace")), decoder.type)
    except (ValueError, RecursionError):
        raise ProviderError(
            "PROVIDER_BAD_RESPONSE", "The provider sent an event that cannot be read.", True
        ) from None
    return event


def declaration(tool: ToolSpec, schema_field: str = "parameters") -> Json:
    description = storable(tool.description)
    return {"name": tool.name, "description": description, schema_field: tool.parameters}


def instructions_of(prompt: Prompt) -> str:
    """Empty if they are blank, which some providers refuse."""
    return "" if prompt.instructions.isspace() else storable(prompt.instructions)
