"""Makes a call's result of what a server answered."""

from contextlib import suppress
from typing import Any

import msgspec
from mcp import types

from infra.text import check_json, storable, storable_json

MAX_RESULT_CHARACTERS = 100_000


def result_of(answer: types.CallToolResult) -> Any:
    """Its text, which by the protocol repeats any structured content, or else that content."""
    parts, structured = [*map(_described, answer.content)], answer.structured_content
    if structured is not None and not any(each.type == "text" for each in answer.content):
        parts.insert(0, msgspec.json.encode(structured).decode())
        if not answer.content and len(parts[0]) <= MAX_RESULT_CHARACTERS:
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
