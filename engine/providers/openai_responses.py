"""OpenAI Responses. Nothing is stored at OpenAI, so reasoning travels with us, encrypted."""

from typing import Any

from msgspec import Struct
from msgspec.json import Decoder

from engine.providers.base import CallBlock, Prompt, Reply
from engine.providers.failures import failure
from engine.providers.history import Message, Said, conversation
from engine.providers.openai_usage import Counts
from engine.providers.wire import Json, Target, Wire, declaration, decode, instructions_of
from models.parts import Channel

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
    name: str | None = None
    arguments: Any = None


class _Response(Struct, gc=False):
    usage: Counts | None = None
    incomplete_details: Json | None = None
    error: Any = None


class _Event(Struct, gc=False):
    type: str = ""
    delta: Any = None
    output_index: int | None = None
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
        self._keep_ids = True  # until reasoning comes that cannot go back with its items
        self._calls: dict[int | None, CallBlock] = {}  # unfinished, by their place in the output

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
        if prompt.tools:
            # Strict, the default here, would make the model fill in every optional argument.
            function = {"type": "function", "strict": False}
            body["tools"] = [function | declaration(tool) for tool in prompt.tools]
        messages = conversation(prompt, target)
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
        elif kind == "response.function_call_arguments.delta" and isinstance(event.delta, str):
            self.reply.write_call(self._call_at(event.output_index), event.delta)
        elif event.item and event.item.type == "function_call":
            self._on_call(event.item, event.output_index, kind == "response.output_item.done")
        elif kind == "response.output_item.done" and event.item:
            self._on_item(event.item)
        elif kind in ("response.completed", "response.incomplete", "response.failed"):
            self._on_end(kind, event.response or _Response())
        elif kind == "error" or event.error:
            raise failure(event.error or {"code": event.code, "message": event.message})

    def _call_at(self, index: int | None) -> CallBlock:
        if index not in self._calls:
            self._calls[index] = self.reply.begin_call()
        return self._calls[index]

    def _on_call(self, item: _Item, index: int | None, done: bool) -> None:
        call = self._call_at(index)
        if item.name and not call.name:
            self.reply.write_call(call, "", item.name)
        if done:
            if not call.pieces and isinstance(item.arguments, str):  # some servers send no deltas
                self.reply.write_call(call, item.arguments)
            call.opaque = {"id": item.id} if item.id and self._keep_ids else None
            del self._calls[index]

    def _on_item(self, item: _Item) -> None:
        if item.type == "reasoning":
            block = self.reply.write("reasoning", "")
            if item.id and item.encrypted_content:
                self.reply.count_opaque([item.summary, item.encrypted_content])
                block.opaque = {
                    "id": item.id,
                    "summary": item.summary or [],
                    "encrypted_content": item.encrypted_content,
                }
            else:
                self._keep_ids = False
        elif item.type == "message" and item.id and self._keep_ids:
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
    if message.role == "tool":
        return [
            {"type": "function_call_output", "call_id": call.id, "output": call.result.text}
            for call in message.calls()
        ]
    if message.pictures:
        content = [{"type": "input_image", "image_url": each.url} for each in message.pictures]
        content.append({"type": "input_text", "text": "".join(message.texts())})
        return [{"type": "message", "role": "user", "content": content}]
    # A reasoning item and the item after it are refused without each other, so an answer that
    # lacks any of its items goes back as plain text and calls.
    if all(part.opaque and "id" in part.opaque for part in message.parts):
        return [_item(part) | (part.opaque or {}) for part in message.parts]
    text = "".join(message.texts())
    said = [{"type": "message", "role": message.role, "content": text}] if text else []
    return [*said, *map(_item, message.calls())]


def _item(part: Said) -> Json:
    if part.type == "tool_call":
        function = {"name": part.name, "arguments": part.arguments}
        return {"type": "function_call", "call_id": part.id, **function}
    if part.type == "text":
        content = [{"type": "output_text", "text": part.text, "annotations": []}]
        return {"type": "message", "role": "assistant", "status": "completed", "content": content}
    return {"type": "reasoning"}
