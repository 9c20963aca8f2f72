"""Making text from outside fit for Postgres, UTF-8 and prompts."""

import codecs
import json
import math
import re
from contextlib import suppress
from typing import Any

import msgspec

MAX_JSON_DEPTH = 64
# Those of host names take quadratic time, and the others rewrite backslashes.
_NO_CHARSETS = ("punycode", "idna", "unicode-escape", "raw-unicode-escape")
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def storable(text: str) -> str:
    """Replace NULs and lone surrogates with U+FFFD, and keep all else exactly."""
    if text.isascii() and "\x00" not in text:
        return text
    return _UNSTORABLE.sub("\ufffd", text)


def storable_json(value: Any) -> Any:
    """Apply `storable` to every string and key of a decoded JSON value."""
    if isinstance(value, str):
        return storable(value)
    if isinstance(value, dict):
        return {storable(key): storable_json(item) for key, item in value.items()}
    if isinstance(value, list):
        return [storable_json(item) for item in value]
    return value


def codec_for(charset: str | None) -> str:
    """UTF-8 for an unknown one, and for a codec that is no character set."""
    with suppress(LookupError, ValueError):
        if (name := codecs.lookup(charset or "utf-8").name) not in _NO_CHARSETS:
            return name
    return "utf-8"


def decoded(data: bytes, charset: str | None) -> str:
    """A body from outside as text. A charset that Python does not know reads as UTF-8."""
    try:
        text = data.decode(codec_for(charset), errors="replace")
    except (LookupError, ValueError):
        text = data.decode(errors="replace")
    return storable(text.removeprefix("\ufeff"))


def as_data(value: object) -> str:
    """For a prompt: JSON on one line, with nothing in it that could close the tag around it."""
    return msgspec.json.encode(value).decode().replace("<", "\\u003c")


class NestedTooDeeply(ValueError):
    def __init__(self) -> None:
        super().__init__(f"JSON can nest at most {MAX_JSON_DEPTH} deep.")


def check_json(value: Any, depth: int = 0) -> None:
    """Raises ValueError for a decoded value that is too deep, or that JSON cannot hold."""
    if isinstance(value, dict | list):
        if depth >= MAX_JSON_DEPTH:
            raise NestedTooDeeply
        for item in value.values() if isinstance(value, dict) else value:
            check_json(item, depth + 1)
    elif isinstance(value, float) and not math.isfinite(value):
        raise ValueError("JSON numbers must be finite.")


def parse_storable_json(text: str) -> Any:
    """For JSON from a model or a tool. Raises ValueError."""
    try:
        value = json.loads(text)
    except RecursionError:
        raise NestedTooDeeply from None
    check_json(value)
    return storable_json(value)
