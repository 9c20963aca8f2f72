"""Makes a call's result of what a server answered."""

from contextlib import suppress
from typing import Any

import msgspec
from mcp import types
from pydantic import TypeAdapter

from infra.text import check_json, storable, storable_json

MAX_RESULT_CHARACTERS = 100_000
_BLOCK = TypeAdapter[types.ContentBlock](types.ContentBlock)


def result_of(content: list[Any], structured: Any) -> Any:
    """Its text, which by the protocol repeats any structured content, or else that content."""
    parts, has_text = [], False
    for each in content:  # one by one, so that few are held and other threads can run
        block = _BLOCK.validate_python(each, by_name=False)
        parts.append(_described(block))
        has_text |= block.type == "text"
    if structured is not None and not has_text:
        parts.insert(0, msgspec.json.encode(structured).decode())
        if not content and len(parts[0]) <= MAX_RESULT_CHARACTERS:
            with suppress(ValueError):
                check_json(structured)
                return storable_json(structured)
    return storable("\n\n".join(parts)) or "The tool gave no content."


def bounded(result: Any) -> Any:
    if isinstance(result, str) and (over := len(result) - MAX_RESULT_CHARACTERS) > 0:
        return f"{result[:-over]}\n[{over:,} more characters were cut. Ask for less.]"
    return result


def _described(block: types.ContentBlock) -> str:
    if isinstance(block, types.TextContent):
        return block.text
    if isinstance(block, types.ResourceLink):
        return f"[A link to {block.name}: {block.uri}] {block.description or ''}".rstrip()
    if not isinstance(block, types.EmbeddedResource):
        return _not_shown(block.type.capitalize(), block.mime_type, block.data)
    resource = block.resource
    if isinstance(resource, types.TextResourceContents):
        return f"[{resource.uri}]\n{resource.text}"
    return _not_shown(f"File {resource.uri}", resource.mime_type, resource.blob)


def _not_shown(what: str, media_type: str | None, base64: str) -> str:
    size = len(base64.rstrip("=")) * 3 // 4
    return f"[{what} ({media_type or 'unknown type'}, {size:,} bytes), which cannot be shown.]"
