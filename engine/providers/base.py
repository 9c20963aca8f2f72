"""What goes into one call of a model and what comes out, the same for every provider."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from time import monotonic
from typing import Any, Literal

from infra.text import check_json, storable, storable_json
from models.base import new_id
from models.parts import Channel, Opaque, Part, ReasoningPart, TextPart, ToolCallPart, text_of
from models.tokens import Usage

Effort = Literal["none", "low", "medium", "high"]
Finish = Literal["stop", "length", "refused"]

MAX_REPLY_CHARACTERS = 1_000_000
MAX_PARTS = 10_000
MAX_OPAQUE_BYTES = 8 * 2**20
_TOKENS_AROUND_A_MESSAGE = 4
_SIZE_OF_AN_EMPTY_CALL = 100  # so that the size limit also bounds the number of calls


@dataclass(frozen=True)
class ToolSpec:
    """Sent as it is: the name must be valid and unique, and the schema that of an object."""

    name: str
    description: str
    parameters: dict[str, Any]

    @cached_property
    def tokens(self) -> int:
        text = f"{self.name}{self.description}{self.parameters}"
        return estimate_tokens(text) + _TOKENS_AROUND_A_MESSAGE


@dataclass(frozen=True, slots=True)
class ToolResult:
    text: str
    is_error: bool = False  # only Anthropic has such a flag, so the text must say it too


@dataclass(frozen=True, slots=True)
class Picture:
    name: str
    media_type: str
    base64: str = field(repr=False)
    tokens: int

    @property
    def url(self) -> str:
        return f"data:{self.media_type};base64,{self.base64}"


@dataclass(frozen=True, slots=True)
class Entry:
    role: Literal["user", "assistant", "system"]
    parts: Sequence[Part]
    model: str | None = None  # the `provider:name` that wrote an assistant entry
    results: Mapping[str, ToolResult] = field(default_factory=dict)  # of its calls, by `call_id`
    pictures: Sequence[Picture] = ()  # a user's, in the order in which its text names them


@dataclass(frozen=True, slots=True)
class Prompt:
    instructions: str
    entries: Sequence[Entry]
    cache_key: str  # the same for calls that share a prefix, so that they reach the same cache
    reasoning_effort: Effort | None = None
    max_output_tokens: int | None = None
    tools: Sequence[ToolSpec] = ()


class ProviderError(Exception):
    """A failed attempt. `message` is fit to store and show; docs/models.md lists the codes."""

    def __init__(
        self, code: str, message: str, retryable: bool = False, retry_after: float | None = None
    ) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.retryable = retryable
        self.retry_after = retry_after


@dataclass(slots=True)
class Block:
    """A part while it is being written."""

    channel: Channel
    opaque: Opaque | None = None
    pieces: list[str] = field(default_factory=list)
    altered: bool = False

    def part(self) -> TextPart | ReasoningPart:
        # A signature covers the exact text, so a provider would refuse what we had to repair.
        intact = not self.altered and _is_storable(self.opaque)
        kind = TextPart if self.channel == "text" else ReasoningPart
        return kind("".join(self.pieces), self.opaque if intact else None)


@dataclass(slots=True)
class CallBlock:
    """A tool call while it is being written."""

    call_id: str
    name: str = ""
    opaque: Opaque | None = None
    pieces: list[str] = field(default_factory=list)

    def part(self) -> ToolCallPart:
        arguments = storable(_join_pairs("".join(self.pieces)))
        opaque = self.opaque if _is_storable(self.opaque) else None
        return ToolCallPart(self.call_id, storable(self.name), arguments, opaque)


class Reply:
    """Accumulates one attempt. Callers read `parts`, `usage` and `finish`; adapters write."""

    def __init__(self, on_text: Callable[[Channel, str], None]) -> None:
        self.finish: Finish | None = None
        self.accepted = False  # the provider began to answer, so the call is billed
        self.reported: Usage | None = None
        self.size = 0
        self.first_output_at: float | None = None
        self._on_text = on_text
        self._blocks: list[Block | CallBlock] = []
        self._open: Block | None = None
        self._unsent: list[str] = []
        self._half_pair = ""
        self._opaque_bytes = 0

    def parts(self) -> list[Part]:
        """Exactly the text that has gone to `on_text`, and the calls of a finished reply.

        Reasoning can be opaque data alone.
        """
        parts = [block.part() for block in self._blocks if self.finish or isinstance(block, Block)]
        return [
            part
            for part in parts
            if part.type == "tool_call" or part.text or (part.opaque and part.type == "reasoning")
        ]

    def usage(self, prompt: Prompt) -> Usage:
        """The provider's counts, with estimates for those that it did not get to report."""
        if not self.accepted:
            return Usage()
        known = self.reported if self.reported and self.reported.is_credible() else Usage()
        if self.finish and known.input_tokens and (known.output_tokens or not self.size):
            return known
        written = {"text": 0, "reasoning": 0}
        for block in self._blocks:
            if isinstance(block, Block):
                written[block.channel] += estimate_tokens("".join(block.pieces))
            else:
                written["text"] += estimate_tokens("".join([block.name, *block.pieces]))
        return replace(
            known,
            input_tokens=known.input_tokens or estimate_input(prompt),
            output_tokens=max(known.output_tokens, sum(written.values())),
            reasoning_tokens=max(known.reasoning_tokens, written["reasoning"]),
            estimated=True,
        )

    def begin(self, channel: Channel) -> Block:
        """Start a new part."""
        self.end_part()
        if len(self._blocks) >= MAX_PARTS:
            raise ProviderError("REPLY_TOO_LARGE", f"The model wrote over {MAX_PARTS:,} parts.")
        self._open = block = Block(channel)
        self._blocks.append(block)
        return block

    def write(self, channel: Channel, text: str) -> Block:
        """Add to the open part, or to a new one if the channel differs. `flush` passes it on."""
        block = self._open
        if block is None or block.channel != channel:
            block = self.begin(channel)
        self._grow(len(text))
        self._unsent.append(text)
        return block

    def begin_call(self) -> CallBlock:
        self.end_part()
        self._grow(_SIZE_OF_AN_EMPTY_CALL)
        self._blocks.append(call := CallBlock(new_id("call")))
        return call

    def write_call(self, call: CallBlock, arguments: str, name: str = "") -> None:
        """Add to any call of this reply: the fragments of several can come mixed."""
        self._grow(len(name) + len(arguments))
        call.name += name
        if arguments:
            call.pieces.append(arguments)

    def count_opaque(self, value: object) -> None:
        """For what is stored only to be sent back, such as a signature."""
        self._opaque_bytes += len(ascii(value))
        if self._opaque_bytes > MAX_OPAQUE_BYTES:
            raise ProviderError("REPLY_TOO_LARGE", "The provider sent over 8 MB of hidden data.")

    def flush(self) -> None:
        """Hand all that was written since the last flush to `on_text`, as one piece."""
        if not self._unsent:
            return
        text = self._half_pair + "".join(self._unsent)
        self._unsent.clear()
        self._half_pair = ""
        clean = storable(text)
        if clean != text:
            # Servers that count in UTF-16 can split a character between two deltas.
            if "\ud800" <= text[-1] <= "\udbff":
                text, self._half_pair = text[:-1], text[-1]
            text = _join_pairs(text)
            clean = storable(text)
        self._send(clean, altered=clean != text)

    def end_part(self) -> None:
        self.flush()
        if self._half_pair:
            self._half_pair = ""
            self._send("\ufffd", altered=True)
        self._open = None

    def _grow(self, characters: int) -> None:
        if not self.size and characters:
            self.first_output_at = monotonic()
        self.size += characters
        if self.size > MAX_REPLY_CHARACTERS:
            raise ProviderError(
                "REPLY_TOO_LARGE", f"The model wrote over {MAX_REPLY_CHARACTERS:,} characters."
            )

    def _send(self, text: str, altered: bool) -> None:
        if text and (block := self._open):
            block.altered |= altered
            block.pieces.append(text)
            self._on_text(block.channel, text)


def estimate_tokens(text: str) -> int:
    """Four bytes a token, which unlike four characters is also near for non-Latin scripts."""
    size = len(text) if text.isascii() else len(text.encode(errors="replace"))
    return (size + 3) // 4


def estimate_input(prompt: Prompt) -> int:
    texts = [prompt.instructions]
    for entry in prompt.entries:
        texts.append(text_of(entry.parts))
        texts += [part.name + part.arguments for part in entry.parts if part.type == "tool_call"]
        texts += [result.text for result in entry.results.values()]
    pictures = sum([picture.tokens for entry in prompt.entries for picture in entry.pictures])
    written = sum([estimate_tokens(text) + _TOKENS_AROUND_A_MESSAGE for text in texts])
    return pictures + written + sum([tool.tokens for tool in prompt.tools])


def _is_storable(opaque: Opaque | None) -> bool:
    try:
        check_json(opaque)
    except ValueError:
        return False
    return bool(storable_json(opaque) == opaque)


def _join_pairs(text: str) -> str:
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")
