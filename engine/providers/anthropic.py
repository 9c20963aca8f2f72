"""Anthropic Messages."""

from typing import Any

from msgspec import Raw, Struct
from msgspec.json import Decoder

from engine.providers.base import CallBlock, Finish, Picture, Prompt, Reply
from engine.providers.failures import failure
from engine.providers.history import Message, Said, conversation
from engine.providers.past_calls import PastCall
from engine.providers.profiles import Profile
from engine.providers.wire import Json, Target, Wire, declaration, decode, instructions_of
from models.tokens import Usage

_CACHE = {"type": "ephemeral"}
_BUDGETS = {"low": 2048, "medium": 8192, "high": 16_000}
_LEAST_BUDGET = 1024
_FINISHES: dict[str | None, Finish] = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "refusal": "refused",
}


class _Content(Struct, gc=False):
    """The start of a block, a delta to it, or a delta to the message."""

    type: str = ""
    text: str | None = None
    thinking: str | None = None
    signature: str | None = None
    data: Any = None
    name: str | None = None
    partial_json: str | None = None
    stop_reason: str | None = None


class _Message(Struct, gc=False):
    usage: Json | None = None


class _Event(Struct, gc=False):
    type: str = ""
    delta: _Content | None = None
    content_block: _Content | None = None
    message: _Message | None = None
    usage: Json | None = None
    error: Any = None


_EVENTS = Decoder(_Event)


class Anthropic(Wire):
    path = "v1/messages"

    def __init__(self, reply: Reply) -> None:
        super().__init__(reply)
        self._signature = ""
        self._call: CallBlock | None = None
        self._stop_reason: str | None = None
        self._counts: dict[str, int] = {}

    @staticmethod
    def headers(key: str, profile: Profile) -> dict[str, str]:
        headers = {"x-api-key": key, "anthropic-version": "2023-06-01"}
        if profile.thinking == "bound":
            headers["anthropic-beta"] = "thinking-binding-controls-2026-08-01"
        return headers

    @staticmethod
    def request(target: Target, prompt: Prompt) -> Json:
        max_tokens = prompt.max_output_tokens or target.profile.max_tokens
        messages = _messages(conversation(prompt, target))
        body: Json = {
            "model": target.name,
            "stream": True,
            "max_tokens": max_tokens,
            "cache_control": _CACHE,  # a breakpoint that follows the end of the conversation
            **_thinking(target.profile, prompt, max_tokens, messages),
        }
        if prompt.tools:
            # Tools come first in the cache, so agents that differ in all else can share them.
            body["tools"] = [declaration(tool, "input_schema") for tool in prompt.tools]
            body["tools"][-1]["cache_control"] = _CACHE
        if instructions := instructions_of(prompt):
            # A breakpoint of their own lets all the sessions of an agent share them.
            body["system"] = [{"type": "text", "text": instructions, "cache_control": _CACHE}]
        body["messages"] = messages
        return body

    def on_event(self, data: bytearray) -> None:
        event = decode(_EVENTS, data)
        match event.type:
            case "content_block_delta" | "content_block_start":
                self._on_content(event.delta or event.content_block or _Content())
            case "content_block_stop":
                if self._signature:
                    self.reply.write("reasoning", "").opaque = {"signature": self._signature}
                    self._signature = ""
                self._call = None
                self.reply.end_part()
            case "message_start" if event.message:
                self._count(event.message.usage or {})
            case "message_delta":
                self._count(event.usage or {})
                self._stop_reason = event.delta.stop_reason if event.delta else None
            case "message_stop":
                self.end(_FINISHES.get(self._stop_reason, "stop"))
            case "error":
                raise failure(event.error)

    def _on_content(self, content: _Content) -> None:
        if content.text:
            self.reply.write("text", content.text)
        elif content.thinking:
            self.reply.write("reasoning", content.thinking)
        elif content.partial_json and self._call:
            self.reply.write_call(self._call, content.partial_json)
        elif content.type == "tool_use":
            self._call = self.reply.begin_call()
            self.reply.write_call(self._call, "", content.name or "")
        elif content.type == "redacted_thinking":
            self.reply.count_opaque(content.data)
            self.reply.begin("reasoning").opaque = {"redacted": content.data}
        if content.signature:
            self.reply.count_opaque(content.signature)
            self._signature += content.signature

    def _count(self, usage: Json) -> None:
        """Counts are cumulative, and one that a later event leaves out still stands."""
        details = usage.get("output_tokens_details")
        given = usage | details if isinstance(details, dict) else usage
        self._counts |= {name: count for name, count in given.items() if isinstance(count, int)}
        count = self._counts.get
        cached, written = (
            count("cache_read_input_tokens", 0),
            count("cache_creation_input_tokens", 0),
        )
        self.reply.reported = Usage(
            count("input_tokens", 0) + cached + written,
            count("output_tokens", 0),
            cached,
            written,
            count("thinking_tokens", 0),
        )


def _thinking(profile: Profile, prompt: Prompt, max_tokens: int, messages: list[Json]) -> Json:
    effort = profile.effort(prompt.reasoning_effort)
    if profile.thinking != "bound" and effort in (None, "none"):
        return {}
    if profile.thinking == "budget":
        budget = min(_BUDGETS[str(effort)], max_tokens // 2)  # leave room for the answer
        enabled = {"thinking": {"type": "enabled", "budget_tokens": budget}}
        return enabled if budget >= _LEAST_BUDGET and _may_think(messages) else {}
    thinking: Json = {"type": "adaptive", "display": "summarized"}
    if profile.thinking == "bound":
        # These models refuse old thinking once anything before it has changed, as it does with
        # an edit, a history window or other tools, unless they are told to drop it.
        thinking["block_binding"] = {"prefix_mismatch_behavior": "drop_block"}
    return {"thinking": thinking} | ({"output_config": {"effort": effort}} if effort else {})


def _may_think(messages: list[Json]) -> bool:
    """With a budget, a run of tool steps that began without thinking must also end without."""
    opening = "thinking"
    for message in reversed(messages):
        first = message["content"][0]["type"]
        if message["role"] == "assistant":
            opening = first
        elif first != "tool_result":
            break
    return opening in ("thinking", "redacted_thinking")


def _messages(messages: list[Message]) -> list[Json]:
    """Results open a user message, and all that comes before the next answer joins it."""
    merged: list[Json] = []
    for message in messages:
        role = "assistant" if message.role == "assistant" else "user"
        if not merged or merged[-1]["role"] != role:
            merged.append({"role": role, "content": []})
        if message.role == "tool":
            merged[-1]["content"] += map(_result, message.calls())
        else:
            merged[-1]["content"] += map(_image, message.pictures)
            merged[-1]["content"] += filter(None, map(_block, message.parts))
    return merged


def _image(picture: Picture) -> Json:
    source = {"type": "base64", "media_type": picture.media_type, "data": picture.base64}
    return {"type": "image", "source": source}


def _result(call: PastCall) -> Json:
    block = {"type": "tool_result", "tool_use_id": call.id, "content": call.result.text}
    return {**block, "is_error": True} if call.result.is_error else block


def _block(part: Said) -> Json | None:
    if part.type == "text":
        return {"type": "text", "text": part.text}
    if part.type == "tool_call":
        return {"type": "tool_use", "id": part.id, "name": part.name, "input": Raw(part.arguments)}
    match part.opaque:
        case {"signature": signature}:
            return {"type": "thinking", "thinking": part.text, "signature": signature}
        case {"redacted": data}:
            return {"type": "redacted_thinking", "data": data}
    return None  # interrupted before its signature
