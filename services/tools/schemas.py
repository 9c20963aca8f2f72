"""Checks a tool's declaration, and arguments against its JSON Schema.

Guests declare browser tools, so a schema can make us neither fetch anything nor work without end.
"""

import asyncio
import re
import sys
from contextlib import suppress
from typing import Any

import msgspec

from services.errors import check_length, invalid, too_large
from services.tools.built_in import RESERVED_NAMES
from services.tools.descriptors import ROUTINE_TOOL_PREFIX

MAX_SCHEMA_BYTES = 32_768
_QUICK_CPU_SECONDS = 0.005  # on the event loop, before the check starts again in a thread
_MOST_CPU_SECONDS = 0.5
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")


async def check_declaration(name: str, description: str, schema: Any) -> dict[str, Any]:
    """Returns the schema as providers take it."""
    if not _NAME.fullmatch(name):
        raise invalid(
            "name", "must be 1 to 64 letters, digits, `_` or `-`, not starting with a digit or `-`"
        )
    if name in RESERVED_NAMES or name.startswith(ROUTINE_TOOL_PREFIX):
        raise invalid("name", f"must not be `{name}`, which is a built-in tool's")
    check_length("description", description, 4000)
    plain = await check_schema("inputSchema", schema)
    plain.setdefault("properties", {})
    return plain


async def check_schema(field: str, schema: Any) -> dict[str, Any]:
    """Returns a copy that `argument_problem` can apply within its bounds."""
    if not isinstance(schema, dict) or schema.get("type") != "object":
        raise invalid(field, 'must be a JSON Schema with `"type": "object"`')
    if len(text := msgspec.json.encode(schema)) > MAX_SCHEMA_BYTES:
        raise too_large(field, "32 KB")
    if problem := await asyncio.to_thread(_schema_problem, text):
        raise invalid(field, problem)
    plain: dict[str, Any] = _without_dialect(schema)
    return plain


async def argument_problem(schema: dict[str, Any], arguments: Any) -> str | None:
    if "services.tools.validating" in sys.modules:  # or its import would hold up the event loop
        with suppress(TimeoutError):
            return _problem(schema, arguments, _QUICK_CPU_SECONDS)
    try:
        return await asyncio.to_thread(_problem, schema, arguments, _MOST_CPU_SECONDS)
    except TimeoutError:
        return "they take too long to check against the schema"


def _problem(schema: dict[str, Any], arguments: Any, cpu_seconds: float) -> str | None:
    from services.tools import validating

    return validating.argument_problem(schema, arguments, cpu_seconds)


def _schema_problem(text: bytes) -> str | None:
    from services.tools import validating

    return validating.schema_problem(text)


def _without_dialect(value: Any) -> Any:
    """`$schema` would switch jsonschema to a validator without our bounds."""
    if isinstance(value, dict):
        return {key: _without_dialect(item) for key, item in value.items() if key != "$schema"}
    return [_without_dialect(item) for item in value] if isinstance(value, list) else value
