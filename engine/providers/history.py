"""Turns any history into a conversation that every provider accepts.

Each entry's messages depend only on the entries before it, so a longer history keeps the prefix
that a provider has cached.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from engine.providers.base import Entry, Picture, Prompt
from engine.providers.past_calls import PastCall, PastCalls
from engine.providers.wire import Target
from infra.text import as_data, storable
from models.parts import ReasoningPart, TextPart, text_of

OPENING = "(The conversation begins.)"
CONTINUE = "(Continue.)"
NOTED = "(Noted.)"

Said = TextPart | ReasoningPart | PastCall


@dataclass(slots=True)
class Message:
    """Ends in text or a call. Holds no blank text, nor another model's reasoning or opaque data.

    A "tool" message follows each assistant message that has calls, and its parts are those calls.
    """

    role: Literal["user", "assistant", "tool"]
    parts: Sequence[Said]
    pictures: Sequence[Picture] = ()  # sent before its text

    def texts(self) -> list[str]:
        return [part.text for part in self.parts if part.type == "text"]

    def calls(self) -> list[PastCall]:
        return [part for part in self.parts if part.type == "tool_call"]


def conversation(prompt: Prompt, target: Target) -> list[Message]:
    """Starts with the user. The user or results follow each assistant message."""
    messages: list[Message] = []
    past = PastCalls(target.profile.short_call_ids)
    for entry in prompt.entries:
        if entry.role == "assistant":
            if step := _step(entry, entry.model == target.model, past, bool(prompt.tools)):
                if step[0].role == "assistant":
                    _prompt_assistant(messages)
                messages += step
            continue
        texts = [part.text for part in entry.parts if part.type == "text" and not _blank(part)]
        if texts:
            text = storable("\n\n".join(texts))
            if entry.role == "system":
                # Many servers take one system message only, and an imported transcript should
                # not speak with the authority of the agent's instructions.
                text = f"(A system message in this conversation:)\n{text}"
            messages.append(Message("user", [TextPart(text)], entry.pictures))
    _prompt_assistant(messages)
    return messages


def alternating(messages: list[Message]) -> list[Message]:
    """Merge each run of user messages into one, and let the assistant speak after results."""
    merged: list[Message] = []
    for message in messages:
        before = merged[-1].role if merged and message.role == "user" else None
        if before == "user":
            pictures = [*merged[-1].pictures, *message.pictures]
            merged[-1] = Message("user", [*merged[-1].parts, *message.parts], pictures)
            continue
        if before == "tool":
            merged.append(Message("assistant", [TextPart(NOTED)]))
        merged.append(message)
    return merged


def without_pictures(prompt: Prompt, reason: str) -> Prompt:
    def noted(entry: Entry) -> Entry:
        names = as_data([picture.name for picture in entry.pictures])
        note = TextPart(f"(You were not given the pictures {names}: {reason}. Tell the user.)")
        return replace(entry, parts=[*entry.parts, note], pictures=())

    return replace(prompt, entries=[noted(e) if e.pictures else e for e in prompt.entries])


def _prompt_assistant(messages: list[Message]) -> None:
    if not messages or messages[-1].role == "assistant":
        messages.append(Message("user", [TextPart(CONTINUE if messages else OPENING)]))


def _blank(part: TextPart) -> bool:
    return part.text == "" or part.text.isspace()


def _step(entry: Entry, own: bool, past: PastCalls, has_tools: bool) -> list[Message]:
    said = [
        past.add(part, entry.results.get(part.call_id), own) if part.type == "tool_call" else part
        for part in entry.parts
        if part.type != "change" and part.type != "file"
    ]
    calls = [part for part in said if part.type == "tool_call"]
    results = [Message("tool", calls)] if calls else []
    if calls and not has_tools:
        # Some servers refuse calls in a request without tools, and some models know none at all.
        results = [Message("user", [TextPart("\n\n".join([call.as_text() for call in calls]))])]
        own, calls = False, []
    if not own:
        said = [TextPart(storable(text_of(entry.parts))), *calls]
    said = [part for part in said if part.type != "text" or not _blank(part)]
    while said and said[-1].type == "reasoning":  # it led to nothing, which providers refuse
        said.pop()
    return [Message("assistant", said), *results] if said else results
