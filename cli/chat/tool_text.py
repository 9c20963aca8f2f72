"""Tool calls and plans as text. A model or a tool wrote them, so no character may hide."""

import json
from typing import Any

from cli.chat.api import Json

SHORT_CHARACTERS = 160
_MARKS = {"PENDING": "[ ]", "IN_PROGRESS": "[>]", "DONE": "[x]"}


def visible(text: str) -> str:
    """On one line. Controls, zero-width characters and changes of direction become escapes."""
    return "".join(each if each.isprintable() else json.dumps(each)[1:-1] for each in text)


def whole_json(value: Any, indent: int | None = None) -> str:
    """Still JSON, and of the same value."""
    lines = json.dumps(value, ensure_ascii=False, indent=indent).split("\n")
    return "\n".join(map(visible, lines))


def describe_call(call: Json) -> str:
    line = f"* {_short(call['name'])} {_short(call['arguments'])}: {call['state'].lower()}"
    return line if call["result"] in (None, "") else f"{line}\n  {_short(call['result'])}"


def describe_plan(plan: list[Json]) -> str:
    items = [f"  {_MARKS[item['status']]} {visible(item['text'])}" for item in plan]
    return "\n".join(["Plan:", *items]) if items else "The plan is empty."


def _short(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return visible(text[:SHORT_CHARACTERS]) + "…" * (len(text) > SHORT_CHARACTERS)
