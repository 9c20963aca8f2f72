"""OpenAI Responses. Nothing is stored at OpenAI, so reasoning travels with us, encrypted."""

from typing import Any

from msgspec import Struct
from msgspec.json import Decoder

from engine.providers.base import Prompt, Reply
from engine.providers.failures import failure
from engine.providers.history import Message, conversation
from engine.providers.openai_usage import Counts
from engine.providers.wire import Json, Target, Wire, decode, instructions_of
from models.parts import Channel, Part, text_of

_LEAST_OUTPUT_TOKENS = 16
_CHANNELS: dict[str, Channel] = {
    "response.output_text.delta": "text",
    "response.refusal.delta": "text",
    "response.reasoning_summary_text.delta": "reasoning",
    "response.reasoning_text.delta": "reasoning",
}


class _Item(Struct, gc=False):
    type: str = ""
    id: str | None = None
    phase: str | None = None
    summary: Any = None
    encrypted_content: str | None = None


class _Response(Struct, gc=False):
    usage: Counts | None = None
    incomplete_details: Json | None = None
    error: Any = None


class _Event(Struct, gc=False):
    type: str = ""
    delta: Any = None
    summary_index: int | None = None
    item: _Item | None = None
    response: _Response | None = None
    error: Any = None
    code: Any = None
    message: Any = None


_EVENTS = Decoder(_Event)


class Responses(Wire):
    path = "responses"

    def __init__(self, reply: Reply) -> None:
        super().__init__(reply)
        self._refused = False

    @staticmethod
    def request(target: Target, prompt: Prompt) -> Json:
        profile = target.profile
        body: Json = {"model": target.name, "stream": True, "store": False}
        if prompt.max_output_tokens:
            body["max_output_tokens"] = max(prompt.max_output_tokens, _LEAST_OUTPUT_TOKENS)
        if profile.reasons:
            body["include"] = ["reasoning.encrypted_content"]
        if effort := profile.effort(prompt.reasoning_effort):
            body["reasoning"] = {"effort": effort}
            # Only on request: OpenAI can refuse summaries to an unverified organisation.
            if prompt.reasoning_effort != "none":
                body["reasoning"]["summary"] = "auto"
        if profile.cache_key:
            body["prompt_cache_key"] = prompt.cache_key[:64]
        if instructions := instructions_of(prompt):
            body["instructions"] = instructions
        messages = conversation(prompt.entries, target.model)
        body["input"] = [item for message in messages for item in _items(message)]
        return body

    def on_event(self, data: bytearray) -> None:
        event = decode(_EVENTS, data)
        kind = event.type
        if (channel := _CHANNELS.get(kind)) and isinstance(event.delta, str):
            self._refused |= kind == "response.refusal.delta"
            self.reply.write(channel, event.delta)
        elif kind == "response.reasoning_summary_part.added" and event.summary_index:
            self.reply.write("reasoning", "\n\n")
        elif kind == "response.output_item.done" and event.item:
            self._on_item(event.item)
        elif kind in ("response.completed", "response.incomplete", "response.failed"):
            self._on_end(kind, event.response or _Response())
        elif kind == "error" or event.error:
            raise failure(event.error or {"code": event.code, "message": event.message})

    def _on_item(self, item: _Item) -> None:
        if item.type == "reasoning":
            block = self.reply.write("reasoning", "")
            if item.id and item.encrypted_content:
                block.opaque = {
                    "id": item.id,
                    "summary": item.summary or [],
                    "encrypted_content": item.encrypted_content,
                }
        elif item.type == "message" and item.id:
            phase = {"phase": item.phase} if item.phase else {}
            self.reply.write("text", "").opaque = {"id": item.id, **phase}
        self.reply.end_part()

    def _on_end(self, kind: str, response: _Response) -> None:
        if response.usage:
            self.reply.reported = response.usage.usage()
        if kind == "response.failed":
            raise failure(response.error)
        if self._refused or (response.incomplete_details or {}).get("reason") == "content_filter":
            self.end("refused")
        else:
            self.end("stop" if kind == "response.completed" else "length")


def _items(message: Message) -> list[Json]:
    # A reasoning item and the message after it are refused without each other, so an answer
    # that lacks any of its items goes back as plain text.
    if all(part.opaque and "id" in part.opaque for part in message.parts):
        return [_item(part) for part in message.parts]
    return [{"type": "message", "role": message.role, "content": text_of(message.parts)}]


def _item(part: Part) -> Json:
    item: Json = {"type": "reasoning"}
    if part.type == "text":
        content = [{"type": "output_text", "text": part.text, "annotations": []}]
        item = {"type": "message", "role": "assistant", "status": "completed", "content": content}
    return item | (part.opaque or {})
