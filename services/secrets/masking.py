"""Takes secret values out of JSON, in time that is linear in its size."""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from typing import Any
from urllib.parse import quote, quote_plus

from infra.text import storable
from services.secrets.occurrences import occurrences

MASK = "[REDACTED]"
MIN_CHARACTERS = 4  # masking `1` or `eu` would ruin every result, and so give the value away
MIN_LINE_CHARACTERS = 8
_GAP = "\x00"  # which is in no secret and no result
_PERCENT = re.compile("%[0-9A-F]{2}")
_FOR_HTML = {ord(each): f"\\u{ord(each):04x}" for each in "<>&"}
# As `export -p` and `printf %q` write a value. `set -x` only breaks it at its single quotes.
_FOR_BASH = [
    {ord(each): f"\\{each}" for each in escaped}
    for escaped in ('"$\\`', " !\"$&'()*,;<>?[\\]^`{|}")
]


def spellings(values: Iterable[str]) -> frozenset[str]:
    """Each line counts by itself too, since programs indent lines, and print only some."""
    texts = set[str]()
    for value in map(storable, values):
        if len(value.strip()) >= MIN_CHARACTERS:
            lines = (line.strip() for line in value.splitlines())
            texts |= {value.strip(), *(each for each in lines if len(each) >= MIN_LINE_CHARACTERS)}
    return frozenset(spelling for text in texts for spelling in _escaped(text))


def _escaped(text: str) -> Iterator[str]:
    yield text
    for only_ascii in (True, False):
        in_json = json.dumps(text, ensure_ascii=only_ascii)[1:-1]
        yield from (in_json, in_json.replace("/", "\\/"), in_json.translate(_FOR_HTML))
    yield from (text.replace("'", quoted) for quoted in ("'\\''", "'\"'\"'"))
    yield from map(text.translate, _FOR_BASH)
    for in_url in (quote(text), quote(text, ""), quote(text, "!*'()"), quote_plus(text)):
        yield from (in_url, _PERCENT.sub(lambda found: found[0].lower(), in_url))


def masked(value: Any, sought: Collection[str]) -> Any:
    """Texts, keys and numbers are searched as one text, so that many small ones cost no more."""
    texts = list(dict.fromkeys(_texts(value)))
    whole = _GAP.join(map(storable, texts))
    kept, done = [], 0
    for start, end in occurrences(whole, sought):
        if start >= done:
            kept += [whole[done:start], MASK]
        done = max(done, end)
    if not kept:
        return value
    cleaned = zip(texts, "".join([*kept, whole[done:]]).split(_GAP), strict=True)
    return _replaced(value, {text: clean for text, clean in cleaned if text != clean})


def _texts(value: Any) -> Iterator[str]:
    pending = [value]
    for each in pending:
        if isinstance(each, dict):
            pending += [*each, *each.values()]
        elif isinstance(each, list | tuple):
            pending += each
        elif each is not None and not isinstance(each, bool):
            yield str(each)


def _replaced(value: Any, changes: dict[str, str]) -> Any:
    if isinstance(value, list | tuple):
        return [_replaced(item, changes) for item in value]
    if isinstance(value, dict):
        clean: dict[Any, Any] = {}
        for key, item in value.items():
            name = changes.get(str(key), key)
            clean[f"{name} ({len(clean) + 1})" if name in clean else name] = _replaced(
                item, changes
            )
        return clean
    return value if value is None or isinstance(value, bool) else changes.get(str(value), value)
