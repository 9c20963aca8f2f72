"""The provider-neutral parts that a message is made of."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated, Any, Literal

from pydantic import Field

Opaque = dict[str, Any]
"""What a provider wants back unchanged (a signature, an item id). Only its adapter reads it."""


@dataclass(frozen=True, slots=True)
class TextPart:
    text: str
    opaque: Opaque | None = None
    type: Literal["text"] = "text"


@dataclass(frozen=True, slots=True)
class ReasoningPart:
    text: str
    opaque: Opaque | None = None
    type: Literal["reasoning"] = "reasoning"


@dataclass(frozen=True, slots=True)
class ToolCallPart:
    """A call as the model wrote it. What became of it is in the `tool_calls` row."""

    call_id: str  # ours, never the provider's
    name: str
    arguments: str  # not always valid JSON
    opaque: Opaque | None = None
    type: Literal["tool_call"] = "tool_call"


class ChangeKind(StrEnum):
    ADDED = "ADDED"
    REMOVED = "REMOVED"
    ROLE = "ROLE"
    MODE = "MODE"
    AGENT = "AGENT"


@dataclass(frozen=True, slots=True)
class ChangePart:
    """A change to the session, as a row of its transcript. No model is sent one."""

    kind: ChangeKind
    member_ids: tuple[str, ...] = ()
    value: str | None = None  # the role, the mode, or the agent's name
    type: Literal["change"] = "change"


Part = Annotated[TextPart | ReasoningPart | ToolCallPart | ChangePart, Field(discriminator="type")]
Channel = Literal["text", "reasoning"]


def text_of(parts: Iterable[Part]) -> str:
    return "".join([part.text for part in parts if part.type == "text"])
