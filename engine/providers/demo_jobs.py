"""What `offline:demo` answers as a critic, and as the utility model."""

import json
import re
from contextlib import suppress
from typing import Any

_INJECTION = re.compile(r"\b(ignore|disregard)\b.{0,40}\binstructions\b", re.IGNORECASE | re.DOTALL)
_QUOTED_CHARACTERS = 200


def answer_to(message: str) -> str | None:
    """None for an ordinary message."""
    if message.startswith("<review_data>"):
        return "APPROVE"
    with suppress(ValueError, LookupError, TypeError, RecursionError):  # a person typed the tag
        if message.startswith("<screen_data>"):
            found = [str(each["n"]) for each in _lines(message) if _INJECTION.search(each["text"])]
            return ", ".join(found) or "NONE"
        if message.startswith("<recap_data>"):
            return _recap(_lines(message))
        if message.startswith("<memory_data>"):
            return _tidying(_lines(message))
        if message.startswith("<subject_data>"):
            return _verdict(*_lines(message))
        if message.startswith("<fold_data>"):
            return _summary(message)
    return None


def _lines(message: str) -> list[Any]:
    return [json.loads(line) for line in message.split("\n") if line.startswith("{")]


def _verdict(about: Any, *said: Any) -> str:
    """The talk is about a record if the user has named it."""
    title = str(about["record"]).casefold()
    texts = [str(each["text"]).casefold() for each in said if each["from"] == "user"]
    return "YES" if title and any(title in text for text in texts) else "NO"


def _summary(message: str) -> str:
    """The openings of the user's last messages. A line is no JSON if a piece ends within it."""
    points: list[str] = []
    for line in message.split("\n"):
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            said = json.loads(line)
            points += said.get("summary", "").split("\n")[1:]
            if said["from"] == "user":
                text = said["text"].rpartition("</situation>")[2].rpartition("</picked_fields>")[2]
                points.append(f"- {' '.join(text[:_QUOTED_CHARACTERS].split())}")
    return "\n".join(["`offline:demo` cannot summarise. The user last wrote:", *points[-10:]])


def _recap(said: list[Any]) -> str:
    names = ", ".join(dict.fromkeys(each["from"] for each in said))
    tools = ", ".join(dict.fromkeys(tool for each in said for tool in each.get("tools", ())))
    last = " ".join(said[-1]["text"][:_QUOTED_CHARACTERS].split())
    return (
        f"## Decided\n\n`offline:demo` cannot tell. It read {len(said)} message(s) from {names}."
        f"\n\n## Changed\n\n{f'Tool calls: {tools}.' if tools else 'No tool was called.'}"
        f"\n\n## Open\n\nThe last message began: {last}\n"
    )


def _tidying(shown: list[Any]) -> str:
    """It cannot condense, so a full page loses its beginning."""
    *lines, new = shown
    changes, free = [], new["free"]
    for line in lines:
        if free > 0:
            changes.append({"lines": [line["n"]], "text": line["text"][free:]})
            free -= len(line["text"]) + 1
    return json.dumps({"replace": changes})
