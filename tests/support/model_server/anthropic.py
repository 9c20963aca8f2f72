"""Anthropic Messages."""

import json
import re

from tests.support.model_server.rules import (
    Ledger,
    event,
    id_of,
    only,
    require,
    require_text,
    require_tools,
    sign,
)

_REASONS = {"stop": "end_turn", "length": "max_tokens", "refused": "refusal"}
_ERRORS = {
    400: "invalid_request_error",
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    429: "rate_limit_error",
    529: "overloaded_error",
}
_BINDING_BETA = "thinking-binding-controls-2026-08-01"


class Anthropic:
    """Models named `claude-*-5*` think adaptively and bind thinking to all that precedes it."""

    def __init__(self, body, headers, thoughts):
        self.body, self.headers = body, headers
        self.model = body["model"]
        self.recent = re.match("claude-[a-z]+-5", self.model)
        self.index = -1
        self.open = None
        self.called = False
        self.ledger = Ledger()

    def messages(self):
        messages = [("system", block["text"]) for block in self.body.get("system", ())]
        for message in self.body["messages"]:
            texts = [block["text"] for block in message["content"] if block["type"] == "text"]
            if message["role"] == "assistant" and texts:
                texts = ["".join(texts)]
            messages += [(message["role"], text) for text in texts]
        return messages

    def tools(self):
        return self.body.get("tools", [])

    def check(self):
        body = self.body
        require(self.headers.get("x-api-key"), "x-api-key header is required", 401)
        require(self.headers.get("anthropic-version"), "anthropic-version header is required")
        only(
            body,
            "model messages max_tokens system stream thinking output_config cache_control tools",
        )
        require_tools(self.tools(), "input_schema")
        for tool in self.tools():
            only(tool, "name description input_schema cache_control")
        require(body["max_tokens"] >= 1, "max_tokens must be positive.")
        require(json.dumps(body).count('"cache_control": {') <= 4, "Too many cache breakpoints.")
        self._check_thinking(body.get("thinking", {}))
        for block in body.get("system", ()):
            require_text(block["text"])
        roles = " ".join(message["role"] for message in body["messages"])
        require(not roles.endswith("assistant"), "This model does not support prefill.")
        require(re.fullmatch("user( assistant user)*", roles), f"Roles are out of order: {roles}")
        for position, message in enumerate(body["messages"]):
            only(message, "role content")
            require(message["content"], "A message must not be empty.")
            last = message["content"][-1]["type"]
            require("thinking" not in last, "A message cannot end in thinking.")
            for block in message["content"]:
                if message["role"] == "user" and block["type"] != "tool_result":
                    self.ledger.require_settled()
                self._check_block(block, position)
            if message["role"] == "user":
                self.ledger.require_settled()
        if body.get("thinking", {}).get("type") == "enabled":
            self._check_turn_opens_with_thinking()

    def _check_turn_opens_with_thinking(self):
        firsts = [message["content"][0]["type"] for message in self.body["messages"]]
        asked = max(at for at in range(0, len(firsts), 2) if firsts[at] != "tool_result")
        for first in firsts[asked + 1 : asked + 2]:
            require("thinking" in first, f"Expected `thinking`, but found `{first}`.")

    def _check_thinking(self, thinking):
        only(thinking, "type budget_tokens display block_binding")
        if "block_binding" in thinking:
            beta = _BINDING_BETA in self.headers.get("anthropic-beta", "")
            require(beta, "block_binding: extra inputs are not permitted.")
        if self.recent:
            require(thinking.get("type") in (None, "adaptive"), "Thinking must be adaptive.")
        elif "-4-5" in self.model:
            require(thinking.get("type") != "adaptive", "Adaptive thinking is not supported.")
        if thinking.get("type") == "enabled":
            fits = 1024 <= thinking["budget_tokens"] < self.body["max_tokens"]
            require(fits, "budget_tokens must be at least 1024, and below max_tokens.")

    def _check_block(self, block, position):
        if block["type"] == "text":
            only(block, "type text cache_control")
            require_text(block["text"])
            return
        if block["type"] == "image":
            require(position % 2 == 0, "Only the user can send an image.")
            return
        if block["type"] == "tool_use":
            only(block, "type id name input")
            require(self.tools(), "A request with tool_use blocks must define tools.")
            self.ledger.call(block["id"], block["name"], block["input"])
            return
        if block["type"] == "tool_result":
            only(block, "type tool_use_id content is_error")
            self.ledger.result(block["tool_use_id"], block["content"])
            return
        if block["type"] == "redacted_thinking":
            only(block, "type data")
            text, signature = "", block["data"]
        else:
            only(block, "type thinking signature")
            text, signature = block["thinking"], block["signature"]
        own, _, prefix = signature.partition(".")
        require(own == sign(self.model, text), "Invalid signature in thinking block.")
        binding = self.body.get("thinking", {}).get("block_binding", {})
        if self.recent and binding.get("prefix_mismatch_behavior") != "drop_block":
            require(prefix == self._prefix(position), "The block is bound to another conversation.")

    def _prefix(self, position):
        return sign(self.tools(), self.body.get("system"), self.body["messages"][:position])

    def refusal(self, status, message, code):
        error = {"type": _ERRORS.get(status, "api_error"), "message": message}
        details = {"details": {"error_code": code}} if code else {}
        return {"type": "error", "error": error | details}

    def start(self, tokens):
        message = {"id": "msg_1", "type": "message", "role": "assistant", "content": []}
        usage = tokens and {
            "input_tokens": tokens.input - tokens.cached - tokens.cache_write,
            "cache_read_input_tokens": tokens.cached,
            "cache_creation_input_tokens": tokens.cache_write,
            "output_tokens": 1,
        }
        message |= {"model": self.model, "usage": usage}
        return event("message_start", message=message) + event("ping")

    def text(self, text):
        events = "" if self.open == "text" else self._add(type="text", text="")
        return events + self._delta(type="text_delta", text=text)

    def think(self, step):
        """Thinking with no text is sent as a redacted block."""
        signature = f"{sign(self.model, step.text)}.{self._prefix(len(self.body['messages']))}"
        if step.signed and not step.text:
            return self._add(type="redacted_thinking", data=signature) + self._close()
        events = self._add(type="thinking", thinking="", signature="")
        events += self._delta(type="thinking_delta", thinking=step.text)
        if step.signed:
            events += self._delta(type="signature_delta", signature=signature) + self._close()
        return events

    def call(self, step):
        self.called = True
        events = self._add(type="tool_use", id=id_of(step, "toolu"), name=step.name, input={})
        for text in ["", *step.fragments()]:
            events += self._delta(type="input_json_delta", partial_json=text)
        return events

    def error(self, step):
        error = {"type": step.code or "overloaded_error", "message": step.message}
        return event("error", error=error)

    def end(self, reason, tokens):
        usage = tokens and {
            "output_tokens": tokens.output,
            "output_tokens_details": {"thinking_tokens": tokens.reasoning},
        }
        reason = "tool_use" if self.called and reason == "stop" else _REASONS[reason]
        delta = event("message_delta", delta={"stop_reason": reason}, usage=usage)
        return self._close() + delta + event("message_stop")

    def _add(self, **block):
        events = self._close()
        self.index += 1
        self.open = block["type"]
        return events + event("content_block_start", index=self.index, content_block=block)

    def _delta(self, **delta):
        return event("content_block_delta", index=self.index, delta=delta)

    def _close(self):
        was_open, self.open = self.open, None
        return event("content_block_stop", index=self.index) if was_open else ""
