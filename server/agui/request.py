"""A run's input, and what it becomes in our terms."""

import re
from collections.abc import Mapping
from typing import Any, Literal, TypeVar

import msgspec

from infra.text import NestedTooDeeply, check_json, storable_json
from models.tools import BrowserTool
from server.requests import bad_request, decode, nested_too_deeply
from services.errors import Code, Refusal, check_length, invalid, too_large
from services.sessions import MAX_CONTEXT_CHARACTERS, Pairs, checked_context

T = TypeVar("T")

CLIENT_ID = "ag-ui"  # the protocol does not tell one tab from another
MAX_ID_CHARACTERS = 200
MAX_NEW_MESSAGES = 20
MAX_RESUMED = 200

Json = dict[str, Any]


class _Call(msgspec.Struct):
    id: str


class Said(msgspec.Struct, rename="camel"):
    id: str
    role: Literal["user", "assistant", "tool", "reasoning", "system", "developer", "activity"]
    content: Any = None
    tool_calls: list[_Call] | None = None
    tool_call_id: str | None = None
    error: str | None = None

    def text(self) -> str:
        if isinstance(self.content, str):
            return self.content
        try:
            return "\n".join(part.text for part in msgspec.convert(self.content, list[_TextPart]))
        except msgspec.ValidationError:
            raise invalid("content", "must be text, or a list of text parts") from None


class _TextPart(msgspec.Struct):
    type: Literal["text"]
    text: str


class _Tool(msgspec.Struct):
    name: str
    description: str = ""
    parameters: Any = None


class _Context(msgspec.Struct):
    description: str
    value: str


class Resumed(msgspec.Struct, rename="camel"):
    interrupt_id: str
    status: Literal["resolved", "cancelled"]
    payload: Any = None


class Options(msgspec.Struct, rename="camel"):
    agent_id: str | None = None
    timezone: str | None = None
    cancel_on_disconnect: bool = True


class RunInput(msgspec.Struct, rename="camel"):
    thread_id: str
    run_id: str
    messages: list[Said]
    tools: list[_Tool] | None = None
    context: list[_Context] | None = None
    resume: list[Resumed] | None = None

    def unanswered(self) -> list[Said]:
        """The person's messages since the last answer. Only these can be new."""
        found: list[Said] = []
        for said in self.messages:
            if said.role == "assistant":
                found.clear()
            elif said.role == "user":
                found.append(said)
        return found

    def browser_tools(self) -> list[BrowserTool]:
        """Front ends leave out a description or parameters that they have no use for."""
        return [
            BrowserTool(
                tool.name,
                tool.description or tool.name,
                tool.parameters or {"type": "object"},
                CLIENT_ID,
            )
            for tool in self.tools or ()
        ]

    def pairs(self) -> Pairs:
        """A description becomes a key, and a long value is spread over several pairs."""
        pairs: dict[str, str] = {}
        for entry in self.context or ():
            name = "_".join(re.findall(r"[A-Za-z0-9-]+", entry.description[:200]))[:60] or "context"
            for start in range(0, len(entry.value) or 1, MAX_CONTEXT_CHARACTERS):
                key = f"{name}.{len(pairs) + 1}" if name in pairs else name
                pairs[key] = entry.value[start : start + MAX_CONTEXT_CHARACTERS]
                checked_context(list(pairs.items()))
        return list(pairs.items())


def read_run(body: bytes, query: Mapping[str, str]) -> tuple[RunInput, Options, list[Json]]:
    """Also returns the client's messages as it wrote them, which a snapshot hands back."""
    payload = decode(body)
    try:
        check_json(payload)
    except NestedTooDeeply:
        raise nested_too_deeply() from None
    except ValueError as error:
        raise bad_request(str(error)) from None
    payload = storable_json(payload)
    given = converted(payload, RunInput, "The body is not an AG-UI run's input", Code.BAD_REQUEST)
    if not given.thread_id:
        raise invalid("threadId", "must not be empty")
    if len(unanswered := given.unanswered()) > MAX_NEW_MESSAGES:
        raise too_large("messages", f"{MAX_NEW_MESSAGES} user messages after the last answer")
    for said in unanswered:
        check_length("messages.id", said.id, MAX_ID_CHARACTERS)
    if len(given.resume or ()) > MAX_RESUMED:
        raise too_large("resume", f"{MAX_RESUMED} entries")
    return given, _options(payload.get("forwardedProps"), query), payload["messages"]


def _options(forwarded: object, query: Mapping[str, str]) -> Options:
    """Front ends forward props of their own, so only the address is held to our names."""
    names = Options.__struct_encode_fields__
    if unknown := query.keys() - set(names):
        raise invalid(min(unknown)[:64], f"is not a parameter; there are {', '.join(names)}")
    given = (forwarded if isinstance(forwarded, dict) else {}) | storable_json(dict(query))
    return converted(given, Options, "An option is not valid", strict=False)


def converted(
    value: object,
    kind: type[T],
    what: str,
    code: Code = Code.VALIDATION_FAILED,
    strict: bool = True,
) -> T:
    try:
        return msgspec.convert(value, kind, strict=strict)
    except msgspec.ValidationError as error:
        raise Refusal(code, f"{what}: {str(error)[:300]}.") from None
