"""OpenAI Chat Completions, as compatible servers speak it."""

import json
import re

from tests.support.model_server.rules import (
    Ledger,
    id_of,
    only,
    openai_error,
    parsed,
    require,
    require_text,
    require_tools,
    sign,
)

_REASONS = {"stop": "stop", "length": "length", "refused": "content_filter"}


class Chat:
    """A model's name picks its rules.

    `gpt-*`, `gemini-*`, `deepseek-*` and `mistral-*` follow their makers'. `*strict*` and `*gemma*`
    have a rigid template, and `*toolless*` takes no tools.
    """

    def __init__(self, body, headers, thoughts):
        self.body, self.headers, self.thoughts = body, headers, thoughts
        self.model = body["model"]
        self.ledger = Ledger("[a-zA-Z0-9]{9}") if self.model.startswith("mistral-") else Ledger()
        self.calls = 0

    def messages(self):
        said = [message for message in self.body["messages"] if message["role"] != "tool"]
        return [(message["role"], _text(message)) for message in said if message["content"]]

    def tools(self):
        return [tool["function"] for tool in self.body.get("tools", ())]

    def check(self):
        body = self.body
        only(
            body,
            "model messages stream stream_options max_tokens max_completion_tokens "
            "reasoning_effort prompt_cache_key tools"
            + (" reasoning cache_control" if "/" in self.model else ""),  # OpenRouter's
        )
        if self.model.startswith("gpt-"):
            require(self.headers.get("Authorization"), "No API key was given.", 401)
        if re.match(r"gpt-[5-9]|o\d", self.model):
            require("max_tokens" not in body, "Use max_completion_tokens with this model.")
        require(body.get("tools") != [], "tools must not be empty.")
        require_tools(self.tools(), "parameters")
        for message in body["messages"]:
            self._check_message(message)
        self.ledger.require_settled()
        roles = "".join(message["role"][0] for message in body["messages"])
        if "toolless" in self.model:
            require(
                "tools" not in body and "t" not in roles, f"{self.model} does not support tools"
            )
        require(re.fullmatch("s?u([uat]*[ut])?", roles), f"Roles are out of order: {roles}")
        if re.search("strict|gemma|mistral", self.model):
            require(re.fullmatch("s?u(a(u|t+))*", roles), "Conversation roles must alternate.")

    def _check_message(self, message):
        if message["role"] == "tool":
            only(message, "role content tool_call_id")
            self.ledger.result(message["tool_call_id"], message["content"])
            return
        self.ledger.require_settled()
        only(message, "role content reasoning_content reasoning reasoning_details tool_calls")
        calls = message.get("tool_calls")
        require(calls != [], "tool_calls must not be empty.")
        if not calls or message["content"] is not None:
            require_text(_text(message))
        if (thought := message.get("reasoning_content", "")).strip():
            own = self.thoughts is None or sign(self.model, thought) in self.thoughts
            require(own, "The reasoning is altered, or another model's.")
        if self.model.startswith("deepseek-") and message["role"] == "assistant" and self.tools():
            require(thought, "The reasoning_content must be passed back.")
        gemini = self.model.startswith("gemini-")
        for call in calls or ():
            only(call, "id type function" + " extra_content" * gemini)
            function = call["function"]
            self.ledger.call(call["id"], function["name"], parsed(function["arguments"]))
        if calls and gemini:
            signature = calls[0].get("extra_content", {}).get("google", {}).get("thought_signature")
            known = signature in (sign(self.model), "skip_thought_signature_validator")
            require(known, "A function call is missing its thought_signature.")

    def refusal(self, status, message, code):
        return openai_error(message, code)

    def start(self, tokens):
        self.thought = ""
        return self._chunk({"role": "assistant", "content": ""})

    def text(self, text):
        return self._chunk({"content": text})

    def think(self, step):
        self.thought += step.text
        self.thoughts.add(sign(self.model, self.thought))
        return self._chunk({"content": None, "reasoning_content": step.text})

    def call(self, step):
        index, self.calls = self.calls, self.calls + 1
        function = {"name": step.name, "arguments": ""}
        first = {"id": id_of(step, "call"), "type": "function", "function": function}
        if self.model.startswith("gemini-") and index == 0:
            first["extra_content"] = {"google": {"thought_signature": sign(self.model)}}
        fragments = [first, *({"function": {"arguments": text}} for text in step.fragments())]
        return "".join(self._chunk({"tool_calls": [{"index": index, **f}]}) for f in fragments)

    def error(self, step):
        return _data(openai_error(step.message, step.code or "server_error"))

    def end(self, reason, tokens):
        called = self.calls and reason == "stop"
        ending = self._chunk({}, "tool_calls" if called else _REASONS[reason])
        if tokens and self.body.get("stream_options", {}).get("include_usage"):
            usage = {
                "prompt_tokens": tokens.input,
                "completion_tokens": tokens.output,
                "total_tokens": tokens.input + tokens.output,
                "prompt_tokens_details": {
                    "cached_tokens": tokens.cached,
                    "cache_write_tokens": tokens.cache_write,
                },
                "completion_tokens_details": {"reasoning_tokens": tokens.reasoning},
            }
            ending += self._chunk({}, choices=[], usage=usage)
        return ending + "data: [DONE]\n\n"

    def _chunk(self, delta, reason=None, **fields):
        chunk = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 0}
        choices = [{"index": 0, "delta": delta, "finish_reason": reason}]
        return _data({**chunk, "model": self.model, "choices": choices, **fields})


def _data(value):
    return f"data: {json.dumps(value)}\n\n"


def _text(message):
    content = message["content"]
    if message["role"] == "user" and isinstance(content, list):
        return "".join(part["text"] for part in content if part["type"] != "image_url")
    return content
