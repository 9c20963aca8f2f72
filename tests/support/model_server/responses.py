"""OpenAI Responses, without stored state."""

import itertools
import uuid

from tests.support.model_server.rules import (
    Ledger,
    event,
    id_of,
    only,
    openai_error,
    parsed,
    require,
    require_text,
    require_tools,
    sign,
)

_INCOMPLETE = {"length": "max_output_tokens", "refused": "content_filter"}


class Responses:
    def __init__(self, body, headers, thoughts):
        self.body, self.headers = body, headers
        self.model = body["model"]
        self.numbers = itertools.count()
        self.output = []
        self.open = None
        self.ledger = Ledger()

    def messages(self):
        instructions = self.body.get("instructions")
        return [("system", instructions)] * bool(instructions) + [
            (item["role"], _text(item)) for item in self.body["input"] if "role" in item
        ]

    def tools(self):
        return self.body.get("tools", [])

    def check(self):
        body = self.body
        require(self.headers.get("Authorization"), "No API key was given.", 401)
        only(
            body,
            "model input instructions stream store include reasoning max_output_tokens "
            "prompt_cache_key tools",
        )
        require(body.get("store") is False, "The conversation would be stored.")
        require(body.get("max_output_tokens", 16) >= 16, "max_output_tokens is below 16.")
        require(len(body.get("prompt_cache_key", "")) <= 64, "prompt_cache_key is too long.")
        if self.model.startswith("gpt-4"):
            require(not body.keys() & {"reasoning", "include"}, "This model does not reason.")
        require_tools(self.tools(), "parameters")
        for tool in self.tools():
            only(tool, "type name description parameters strict")
            require(tool.get("strict") is False, "A schema is strict unless it says otherwise.")
        items = body["input"]
        require(items and _is_input(items[-1]), "The input must end with the user or a result.")
        for before, item, after in zip([{}, *items], items, [*items[1:], {}], strict=False):
            self._check_item(before, item, after)
        self.ledger.require_settled()

    def _check_item(self, before, item, after):
        if item["type"] == "function_call_output":
            only(item, "type call_id output")
            self.ledger.result(item["call_id"], item["output"])
            return
        if _is_input(item) or _is_input(before):
            self.ledger.require_settled()
        if "_reasoned" in item.get("id", ""):
            require(before.get("type") == "reasoning", "An item lacks its reasoning.")
        if item["type"] == "reasoning":
            only(item, "type id summary encrypted_content")
            own = sign(self.model, item["id"], item["summary"])
            require(item.get("encrypted_content") == own, "Unverifiable encrypted content.")
            require("id" in after, "A reasoning item lacks its required following item.")
        elif item["type"] == "function_call":
            only(item, "type id call_id name arguments")
            require(item.get("id", "fc").startswith("fc"), "A call's item id must begin with fc.")
            self.ledger.call(item["call_id"], item["name"], parsed(item["arguments"]))
        else:
            only(item, "type id role content status phase")
            require_text(_text(item))

    def refusal(self, status, message, code):
        return openai_error(message, code)

    def start(self, tokens):
        return self._event("response.created", response=self._response("in_progress"))

    def text(self, text):
        events = ""
        if not self.open or self.open["type"] != "message":
            content = [{"type": "output_text", "text": "", "annotations": []}]
            events = self._add(
                "msg",
                {"type": "message", "role": "assistant", "status": "in_progress", "content": []},
            )
            self.open.update(content=content, status="completed", phase="final_answer")
        self.open["content"][0]["text"] += text
        return events + self._delta("output_text", text, content_index=0, logprobs=[])

    def think(self, step):
        events = self._add("rs", {"type": "reasoning", "summary": [], "encrypted_content": "early"})
        summary = [{"type": "summary_text", "text": step.text}] if step.text else []
        self.open.update(summary=summary, encrypted_content=None)
        if step.text:
            events += self._delta("reasoning_summary_text", step.text, summary_index=0)
        if not step.signed:
            return events
        if "reasoning.encrypted_content" in self.body.get("include", ()):
            self.open["encrypted_content"] = sign(self.model, self.open["id"], summary)
        return events + self._close()

    def call(self, step):
        item = {"type": "function_call", "call_id": id_of(step, "call"), "name": step.name}
        events = self._add("fc", item | {"arguments": ""})
        for text in step.fragments():
            self.open["arguments"] += text
            events += self._delta("function_call_arguments", text)
        return events

    def error(self, step):
        error = {"code": step.code or "server_error", "message": step.message}
        return self._event("response.failed", response=self._response("failed", error=error))

    def end(self, reason, tokens):
        usage = tokens and {
            "input_tokens": tokens.input,
            "input_tokens_details": {
                "cached_tokens": tokens.cached,
                "cache_write_tokens": tokens.cache_write,
            },
            "output_tokens": tokens.output,
            "output_tokens_details": {"reasoning_tokens": tokens.reasoning},
            "total_tokens": tokens.input + tokens.output,
        }
        details = {"reason": _INCOMPLETE[reason]} if reason != "stop" else None
        status = "incomplete" if details else "completed"
        response = self._response(status, usage=usage, incomplete_details=details)
        return self._close() + self._event(f"response.{status}", response=response)

    def _add(self, prefix, item):
        events = self._close()
        if prefix != "rs" and self.output and self.output[-1]["type"] == "reasoning":
            prefix += "_reasoned"
        self.open = {"id": f"{prefix}_{uuid.uuid4().hex}", **item}
        self.output.append(self.open)
        return events + self._item_event("response.output_item.added", item=self.open)

    def _close(self):
        item, self.open = self.open, None
        return self._item_event("response.output_item.done", item=item) if item else ""

    def _delta(self, kind, text, **fields):
        item_id = self.open["id"]
        return self._item_event(f"response.{kind}.delta", item_id=item_id, delta=text, **fields)

    def _item_event(self, type, **fields):
        return self._event(type, output_index=len(self.output) - 1, **fields)

    def _event(self, type, **fields):
        return event(type, sequence_number=next(self.numbers), **fields)

    def _response(self, status, **fields):
        response = {"id": "resp_1", "object": "response", "created_at": 0, "model": self.model}
        tools = {"tools": [], "tool_choice": "auto", "parallel_tool_calls": True}
        return {**response, **tools, "status": status, "output": self.output, **fields}


def _is_input(item):
    return item.get("role") == "user" or item.get("type") == "function_call_output"


def _text(item):
    content = item["content"]
    if isinstance(content, str):
        return content
    return "".join(part["text"] for part in content if part["type"] != "input_image")
