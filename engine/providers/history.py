"""Turns any history into a conversation that every provider accepts.

Each entry's messages depend only on the entries before it, so a longer history keeps the prefix
that a provider has cached.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from engine.providers.base import Entry
from infra.text import storable
from models.parts import Part, TextPart, text_of

OPENING = "(The conversation begins.)"
CONTINUE = "(Continue.)"


@dataclass(slots=True)
class Message:
    """Ends in text, holds no blank text, and no reasoning or opaque data of another model."""

    role: Literal["user", "assistant"]
    parts: Sequence[Part]


def conversation(entries: Sequence[Entry], model: str) -> list[Message]:
    """Starts and ends with the user, and never has two assistant messages in a row."""
    messages: list[Message] = []
    for entry in entries:
        if entry.role == "assistant":
            if parts := _replayable(entry, model):
                _prompt_assistant(messages)
                messages.append(Message("assistant", parts))
        elif texts := [part.text for part in entry.parts if _says_something(part)]:
            text = storable("\n\n".join(texts))
            if entry.role == "system":
                # Many servers take one system message only, and an imported transcript should
                # not speak with the authority of the agent's instructions.
                text = f"(A system message in this conversation:)\n{text}"
            messages.append(Message("user", [TextPart(text)]))
    _prompt_assistant(messages)
    return messages


def alternating(messages: list[Message]) -> list[Message]:
    """Merge each run of user messages into one."""
    merged: list[Message] = []
    for message in messages:
        if merged and merged[-1].role == message.role:
            merged[-1] = Message(message.role, [*merged[-1].parts, *message.parts])
        else:
            merged.append(message)
    return merged


def _prompt_assistant(messages: list[Message]) -> None:
    if not messages or messages[-1].role == "assistant":
        messages.append(Message("user", [TextPart(CONTINUE if messages else OPENING)]))


def _says_something(part: Part) -> bool:
    return part.type == "text" and part.text != "" and not part.text.isspace()


def _replayable(entry: Entry, model: str) -> list[Part]:
    if entry.model != model:
        plain = TextPart(storable(text_of(entry.parts)))
        return [plain] if _says_something(plain) else []
    parts = [part for part in entry.parts if part.type != "text" or _says_something(part)]
    while parts and parts[-1].type == "reasoning":  # it led to nothing, which providers refuse
        parts.pop()
    return parts
