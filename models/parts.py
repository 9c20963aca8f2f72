"""The provider-neutral parts that a message is made of."""

from collections.abc import Iterable, Sequence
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
    SUBJECT = "SUBJECT"


@dataclass(frozen=True, slots=True)
class ChangePart:
    """A change to the session, as a row of its transcript. No model is sent one."""

    kind: ChangeKind
    member_ids: tuple[str, ...] = ()
    value: str | None = None  # the role, the mode, the agent's name, or the subject's id
    type: Literal["change"] = "change"


@dataclass(frozen=True, slots=True)
class FilePart:
    """A person's attachment, after their text. `Attachments` replaces it before a model's call."""

    file_id: str
    name: str
    media_type: str
    size: int
    type: Literal["file"] = "file"


Part = Annotated[
    TextPart | ReasoningPart | ToolCallPart | ChangePart | FilePart, Field(discriminator="type")
]
Channel = Literal["text", "reasoning"]


def text_of(parts: Iterable[Part]) -> str:
    return "".join([part.text for part in parts if part.type == "text"])


def files_of(parts: Iterable[Part]) -> list[FilePart]:
    return [part for part in parts if part.type == "file"]


def gist_of(parts: Sequence[Part]) -> str:
    """For a title or a preview: the text, or if that is blank, the names of the files."""
    text = text_of(parts)
    return text if text and not text.isspace() else ", ".join([f.name for f in files_of(parts)])
