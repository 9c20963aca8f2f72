"""OpenAI Chat Completions, as compatible servers speak it."""

import json
import re

from tests.support.model_server.rules import only, openai_error, require, require_text, sign

_REASONS = {"stop": "stop", "length": "length", "refused": "content_filter"}


class Chat:
    """Models named `gpt-*` follow OpenAI's rules, and `*strict*` or `*gemma*` a rigid template."""

    def __init__(self, body, headers, thoughts):
        self.body, self.headers, self.thoughts = body, headers, thoughts
        self.model = body["model"]

    def messages(self):
        return [(message["role"], message["content"]) for message in self.body["messages"]]

    def check(self):
        body = self.body
        only(
            body,
            "model messages stream stream_options max_tokens max_completion_tokens "
            "reasoning_effort prompt_cache_key"
            + (" reasoning cache_control" if "/" in self.model else ""),  # OpenRouter's
        )
        if self.model.startswith("gpt-"):
            require(self.headers.get("Authorization"), "No API key was given.", 401)
        if re.match(r"gpt-[5-9]|o\d", self.model):
            require("max_tokens" not in body, "Use max_completion_tokens with this model.")
        for message in body["messages"]:
            only(message, "role content reasoning_content reasoning reasoning_details")
            require_text(message["content"])
            if thought := message.get("reasoning_content"):
                own = sign(self.model, thought) in self.thoughts
                require(own, "The reasoning is altered, or another model's.")
        roles = "".join(message["role"][0] for message in body["messages"])
        require(re.fullmatch("s?u([ua]*u)?", roles), f"Roles are out of order: {roles}")
        if re.search("strict|gemma", self.model):
            require(re.fullmatch("s?u(au)*", roles), "Conversation roles must alternate.")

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

    def error(self, step):
        return _data(openai_error(step.message, step.code or "server_error"))

    def end(self, reason, tokens):
        ending = self._chunk({}, _REASONS[reason])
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
