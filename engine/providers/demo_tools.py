"""The tool calls of `offline:demo`, and what it says about their results."""

import json
import re
from collections.abc import Collection
from typing import Any

Calls = list[tuple[str, str]]  # names and arguments

_MAX_CALLS = 20
_MAX_QUOTED_CHARACTERS = 500
_BY_NAME = re.compile(r"\bcall\s+([\w-]+)\s*(?=\{)", re.IGNORECASE)
_WRAPPER = re.compile(r"\A<tool_result[^>]*>|</tool_result>\s*\Z")

_PLAN = [
    {"text": "Read the message", "status": "DONE"},
    {"text": "Make a plan", "status": "IN_PROGRESS"},
    {"text": "Report back", "status": "PENDING"},
]
_QUESTION = {
    "id": "colour",
    "text": "Which colour do you prefer?",
    "options": [{"id": label.lower(), "label": label} for label in ("Red", "Green", "Blue")],
    "multiSelect": False,
    "allowFreeText": True,
}
_ARTIFACT = {
    "name": "demo-notes",
    "title": "Notes from the demo",
    "content": "# Notes from the demo\n\nAn artifact is a document beside the conversation.\n",
}
_ROUTINE = {
    "kind": "ROUTINE",
    "name": "Morning digest",
    "description": "Sums up what is new, each weekday morning.",
    "instructions": "Sum up what is new since yesterday in five lines, and notify the user.",
    "toolGroups": ["notifications"],
    "schedule": {"cron": "0 8 * * 1-5", "timezone": "UTC"},
    "triggers": [{"type": "WEBHOOK"}],
}
_DRAFT = {
    "types": [
        {
            "key": "supplier",
            "name": "Supplier",
            "attributes": [
                {"key": "name", "name": "Name", "type": "TEXT", "required": True},
                {"key": "tier", "name": "Tier", "type": "CHOICE", "choices": ["Main", "Backup"]},
            ],
        }
    ],
    "samples": [{"key": "acme", "type": "supplier", "values": {"name": "Acme", "tier": "Main"}}],
}
_KEYS = {
    "reason": "This shows how an agent asks for a secret. Any value will do.",
    "items": [{"key": "DEMO_TOKEN", "scope": "personal"}],
}
_BY_WORD: dict[str, tuple[str, dict[str, Any]]] = {
    "plan": ("update_plan", {"items": _PLAN}),
    "question": ("ask_questions", {"questions": [_QUESTION]}),
    "artifact": ("publish_artifact", _ARTIFACT),
    "credential": ("request_setup", _KEYS),
    "approval": ("demo_delete_note", {"title": "Shopping list"}),
    "delegate": ("spawn_agent", {"mission": "Write a long sample in Markdown."}),
    "architect": ("set_work_mode", {"mode": "ARCHITECT"}),
    "routine": ("upsert_agent", _ROUTINE),
    "draft": ("change_draft", _DRAFT),
}
_WORDS = re.compile(rf"\b({'|'.join(_BY_WORD)})s?\b")


def calls_in(message: str, offered: Collection[str]) -> tuple[str, Calls]:
    """The message less each `call NAME {json}`, whose words must not steer, and the calls."""
    calls: Calls = []
    rest = ""
    while len(calls) < _MAX_CALLS and (found := _BY_NAME.search(message)):
        arguments = _leading_json(message[found.end() :])
        calls.append((found[1], arguments))
        rest += message[: found.start()] + " "
        message = message[found.end() + len(arguments) :]
    rest += message
    for word in dict.fromkeys(_WORDS.findall(rest.lower())):
        name, example = _BY_WORD[word]
        calls.append((name, json.dumps(example)))
    return rest, [call for call in calls if call[0] in offered]


def announcement(calls: Calls) -> str:
    return "I will call {}.\n".format(", ".join([f"`{name}`" for name, _ in calls]))


def report(results: list[str]) -> str:
    quotes = [_WRAPPER.sub("", result).strip()[:_MAX_QUOTED_CHARACTERS] for result in results]
    return "\n\n".join(["The tool answered:\n\n> " + text.replace("\n", "\n> ") for text in quotes])


def _leading_json(text: str) -> str:
    """If it is broken, the rest of the line, so that a bad call can be tried out too."""
    try:
        return text[: json.JSONDecoder().raw_decode(text)[1]]
    except (ValueError, RecursionError):
        return text.partition("\n")[0]
