"""OpenAI Chat Completions, and the many servers that speak it."""

from typing import Any

from msgspec import Struct
from msgspec.json import Decoder

from engine.providers.base import Block, Finish, Prompt, Reply
from engine.providers.failures import failure
from engine.providers.history import Message, alternating, conversation
from engine.providers.openai_usage import Counts
from engine.providers.wire import Json, Target, Wire, decode, instructions_of

_FINISHES: dict[str, Finish] = {"length": "length", "content_filter": "refused"}


class _Delta(Struct, gc=False):
    content: str | list[Json] | None = None
    refusal: str | None = None
    reasoning_content: str | None = None  # DeepSeek, llama.cpp
    reasoning: str | None = None  # Ollama, vLLM, OpenRouter
    reasoning_details: list[Json] | None = None  # OpenRouter


class _Choice(Struct, gc=False):
    delta: _Delta | None = None
    finish_reason: str | None = None
    error: Any = None


class _Chunk(Struct, gc=False):
    choices: list[_Choice] | None = None
    usage: Counts | None = None
    error: Any = None


_CHUNKS = Decoder(_Chunk)


class Chat(Wire):
    path = "chat/completions"

    def __init__(self, reply: Reply) -> None:
        super().__init__(reply)
        self._refused = False
        self._thought: Block | None = None
        self._details: list[Json] = []

    @staticmethod
    def request(target: Target, prompt: Prompt) -> Json:
        profile = target.profile
        body: Json = {
            "model": target.name,
            "stream": True,
            "stream_options": {"include_usage": True},
        }
        if prompt.max_output_tokens:
            body[profile.max_tokens_field] = prompt.max_output_tokens
        if effort := profile.effort(prompt.reasoning_effort):
            if profile.nested_effort:
                body["reasoning"] = {"effort": effort}
            else:
                body["reasoning_effort"] = effort
        if profile.cache_key:
            body["prompt_cache_key"] = prompt.cache_key[:64]
        if profile.cache_control:
            body["cache_control"] = {"type": "ephemeral"}
        messages = conversation(prompt.entries, target.model)
        if profile.alternates:
            messages = alternating(messages)
        instructions = instructions_of(prompt)
        body["messages"] = [{"role": "system", "content": instructions}] if instructions else []
        body["messages"] += map(_message, messages)
        return body

    def on_event(self, data: bytearray) -> None:
        if len(data) < 12 and data.strip() == b"[DONE]":
            if not self.reply.finish:
                self._finish("stop")
            self.ended = True
            return
        chunk = decode(_CHUNKS, data)
        if chunk.usage:  # a running total on some servers, so it replaces the last
            self.reply.reported = chunk.usage.usage()
        if chunk.error:
            self.reply.finish = None
            raise failure(chunk.error)
        if chunk.choices:
            choice = chunk.choices[0]
            if choice.delta:
                self._on_delta(choice.delta)
            if choice.finish_reason in ("error", "abort", "insufficient_system_resource"):
                raise failure(choice.error or f"The reply ended with {choice.finish_reason!r}.")
            if choice.finish_reason:
                self._finish(choice.finish_reason)

    def _on_delta(self, delta: _Delta) -> None:
        if delta.reasoning_details:
            self._add_details(delta.reasoning_details)
        if thought := delta.reasoning_content or delta.reasoning:
            self._thought = self.reply.write("reasoning", thought)
            field = "reasoning_content" if delta.reasoning_content else "reasoning"
            self._thought.opaque = None if self._details else {"field": field}
        if content := delta.content:
            if not isinstance(content, str):  # Mistral sends typed pieces
                content = "".join([str(piece.get("text") or "") for piece in content])
            self.reply.write("text", content)
        if delta.refusal:
            self._refused = True
            self.reply.write("text", delta.refusal)

    def _add_details(self, fragments: list[Json]) -> None:
        """Put details together again: the upstream provider signed them whole."""
        for fragment in fragments:
            last = self._details[-1] if self._details else {}
            same = all(last.get(name) == fragment.get(name) for name in ("type", "index"))
            if not last or not same or "data" in fragment or last.get("signature"):
                self._details.append(fragment)
                continue
            for name, value in fragment.items():
                if value and name in ("text", "summary"):
                    last[name] = f"{last.get(name) or ''}{value}"
                elif value:
                    last[name] = value

    def _finish(self, reason: str) -> None:
        # Usage follows, so the stream goes on; but the reply is whole even if that is lost.
        self.reply.finish = "refused" if self._refused else _FINISHES.get(reason, "stop")
        if self._details:
            block = self._thought or self.reply.write("text", "")
            block.opaque = {"details": self._details}


def _message(message: Message) -> Json:
    if message.role == "user":
        return {"role": "user", "content": "\n\n".join([part.text for part in message.parts])}
    result: Json = {"role": "assistant", "content": ""}
    for part in message.parts:
        if part.type == "text":
            result["content"] += part.text
        if opaque := part.opaque:
            if "details" in opaque:
                result["reasoning_details"] = opaque["details"]
            elif field := opaque.get("field"):
                result[field] = result.get(field, "") + part.text
    return result
