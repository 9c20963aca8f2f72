"""OpenAI Chat Completions, and the many servers that speak it."""

import json
from typing import Any

from msgspec import Struct
from msgspec.json import Decoder

from engine.providers.base import Block, CallBlock, Finish, Prompt, Reply
from engine.providers.failures import failure
from engine.providers.history import Message, alternating, conversation
from engine.providers.openai_usage import Counts
from engine.providers.past_calls import PastCall
from engine.providers.wire import Json, Target, Wire, declaration, decode, instructions_of

_FINISHES: dict[str, Finish] = {"length": "length", "content_filter": "refused"}
_UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}


class _Function(Struct, gc=False):
    name: str | None = None
    arguments: Any = None


class _CallFragment(Struct, gc=False):
    index: int | None = None
    id: Any = None
    function: _Function | None = None
    extra_content: Json | None = None  # Gemini's thought signature


class _Delta(Struct, gc=False):
    content: str | list[Json] | None = None
    refusal: str | None = None
    reasoning_content: str | None = None  # DeepSeek, llama.cpp
    reasoning: str | None = None  # Ollama, vLLM, OpenRouter
    reasoning_details: list[Json] | None = None  # OpenRouter
    tool_calls: list[_CallFragment] | None = None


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
        self._pieces: dict[tuple[int, str], list[str]] = {}  # of their texts, by place and name
        self._calls: list[tuple[Any, CallBlock]] = []  # each with the provider's id
        self._latest: dict[int | None, tuple[Any, CallBlock]] = {}  # by index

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
        if prompt.tools:
            body["tools"] = [
                {"type": "function", "function": declaration(tool)} for tool in prompt.tools
            ]
        messages = conversation(prompt, target)
        if profile.alternates:
            messages = alternating(messages)
        instructions = instructions_of(prompt)
        body["messages"] = [{"role": "system", "content": instructions}] if instructions else []
        for message in messages:
            if message.role == "user":
                body["messages"].append({"role": "user", "content": _content(message)})
            elif message.role == "tool":
                body["messages"] += map(_result, message.calls())
            else:
                body["messages"].append(answer := _answer(message))
                if profile.signed_calls and "tool_calls" in answer:
                    answer["tool_calls"][0].setdefault("extra_content", _UNSIGNED)
                if profile.reasoned_steps and prompt.tools and "reasoning" not in answer:
                    answer.setdefault("reasoning_content", " ")  # an empty one can be refused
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
        for fragment in delta.tool_calls or ():
            self._add_to_call(fragment)

    def _add_to_call(self, fragment: _CallFragment) -> None:
        """Servers leave out or reuse indexes and ids, and some repeat the name in each fragment."""
        function = fragment.function or _Function()
        name, arguments = function.name or "", function.arguments
        known_id, call = self._latest.get(fragment.index, (None, None))
        if call is None or (name and _begins_another(fragment, name, known_id, call)):
            call = self.reply.begin_call()
            self._calls.append((fragment.id, call))
            self._latest[fragment.index] = self._latest[None] = self._calls[-1]
        if not isinstance(arguments, str):
            arguments = "" if arguments is None else json.dumps(arguments, ensure_ascii=False)
        self.reply.write_call(call, arguments, "" if name == call.name else name)
        if fragment.extra_content:
            self.reply.count_opaque(fragment.extra_content)
            call.opaque = {"extra_content": fragment.extra_content}

    def _add_details(self, fragments: list[Json]) -> None:
        """Put details together again: the upstream provider signed them whole."""
        for fragment in fragments:
            last = self._details[-1] if self._details else {}
            same = all(last.get(name) == fragment.get(name) for name in ("type", "index"))
            if not last or not same or "data" in fragment or last.get("signature"):
                self.reply.count_opaque(fragment)
                self._details.append(fragment)
                continue
            for name, value in fragment.items():
                if value and name in ("text", "summary"):
                    self.reply.count_opaque(value)
                    start = [str(last.get(name) or "")]
                    self._pieces.setdefault((len(self._details) - 1, name), start).append(
                        str(value)
                    )
                elif value and value != last.get(name):
                    self.reply.count_opaque([name, value])
                    last[name] = value

    def _finish(self, reason: str) -> None:
        # Usage follows, so the stream goes on; but the reply is whole even if that is lost.
        self.reply.finish = "refused" if self._refused else _FINISHES.get(reason, "stop")
        if self._details:
            self._keep_details()

    def _keep_details(self) -> None:
        while self._pieces:
            (place, name), pieces = self._pieces.popitem()
            self._details[place][name] = "".join(pieces)
        for theirs, call in self._calls:
            # A detail can name the call that it signs, which will go back under our id.
            if theirs and any(detail.get("id") == theirs for detail in self._details):
                call.opaque = {**(call.opaque or {}), "signed_as": theirs}
        if self._calls:
            first = self._calls[0][1]
            first.opaque = {**(first.opaque or {}), "details": self._details}
            if self._thought:
                self._thought.opaque = None
        else:
            (self._thought or self.reply.write("text", "")).opaque = {"details": self._details}


def _begins_another(fragment: _CallFragment, name: str, known_id: Any, call: CallBlock) -> bool:
    if fragment.index is None or (fragment.id and known_id and fragment.id != known_id):
        return True
    return bool(call.name and call.pieces) and name != call.name


def _content(message: Message) -> str | list[Json]:
    """A plain string where it can be, since some servers take nothing else."""
    text = "\n\n".join(message.texts())
    images = [{"type": "image_url", "image_url": {"url": each.url}} for each in message.pictures]
    return [*images, {"type": "text", "text": text}] if images else text


def _answer(message: Message) -> Json:
    answer: Json = {"role": "assistant", "content": "".join(message.texts()) or None}
    calls = message.calls()
    whole = all(part.opaque for part in message.parts if part.type == "reasoning")
    for part in message.parts:
        opaque = part.opaque or {}
        if "details" in opaque:
            answer["reasoning_details"] = [_detail(each, calls) for each in opaque["details"]]
        elif whole and part.type == "reasoning" and (field := opaque.get("field")):
            answer[field] = answer.get(field, "") + part.text
    if calls:
        answer["tool_calls"] = list(map(_call, calls))
    return answer


def _detail(detail: Json, calls: list[PastCall]) -> Json:
    for call in calls:
        if detail.get("id") and detail["id"] == (call.opaque or {}).get("signed_as"):
            return detail | {"id": call.id}
    return detail


def _call(call: PastCall) -> Json:
    function = {"name": call.name, "arguments": call.arguments}
    written = {"id": call.id, "type": "function", "function": function}
    extra = (call.opaque or {}).get("extra_content")
    return {**written, "extra_content": extra} if extra else written


def _result(call: PastCall) -> Json:
    return {"role": "tool", "tool_call_id": call.id, "content": call.result.text}
