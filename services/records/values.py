"""Reads values as people type them, into the one form in which they are stored."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from decimal import Decimal
from typing import Any
from urllib.parse import urlsplit

import msgspec

from infra.text import storable
from models.records import Attribute, AttributeType, ObjectType
from services.errors import invalid, too_large

MAX_TEXT_CHARACTERS = 10_000
MAX_RECORD_BYTES = 65_536
MAX_NUMBER = 2**53

_PLAIN_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d{1,3})?")
_EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_WITH_POINT = re.compile(r"[+-]?[1-9]\d{0,2}([, '\xa0\u202f]\d{3})+(\.\d+)?")
_WITH_COMMA = re.compile(r"[+-]?(\d+|[1-9]\d{0,2}([. \xa0\u202f]\d{3})+)(,\d+)?")
_YEAR_LAST = re.compile(r"(\d{1,2})[/.-](\d{1,2})[/.-](\d{4})")
_DAY_FORMATS = ("%Y %m %d", "%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y")
_EMAIL = re.compile(r"[^\s@<>,;]+@[^\s@<>,;.]+(\.[^\s@<>,;.]+)+")
_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


@dataclass(frozen=True, slots=True)
class Typist:
    """Whom `me` means, and where a time without a zone is."""

    member_id: str | None = None
    zone: tzinfo = UTC


class _Wrong(Exception):
    """Says what a value must be."""


def attribute_named(kind: ObjectType, place: str, name: str) -> Attribute:
    for attribute in kind.attributes:
        if attribute.key.lower() == name.lower():
            return attribute
    keys = ", ".join(each.key for each in kind.attributes)
    raise invalid(place, f"is not an attribute of `{kind.key}`, which has: {keys}")


def merged_values(
    kind: ObjectType, stored: Mapping[str, Any], given: Any, typist: Typist, place: str = "values"
) -> dict[str, Any]:
    """All of a record's values after a change, in which null or an empty value unsets one."""
    if not isinstance(given, dict):
        raise invalid(place, "must be an object with a value for each attribute's key")
    changes: dict[str, Any] = {}
    for name, typed in given.items():
        attribute = attribute_named(kind, field := f"{place}.{name[:64]}", name)
        if attribute.key in changes:
            raise invalid(field, "is given twice")
        changes[attribute.key] = read_value(attribute, typed, typist, field)
    values = {key: value for key, value in {**stored, **changes}.items() if value is not None}
    for attribute in kind.attributes:
        if attribute.required and attribute.key not in values:
            raise invalid(f"{place}.{attribute.key}", "is required")
    if len(msgspec.json.encode(values)) > MAX_RECORD_BYTES:
        raise too_large(place, "64 KB of JSON")
    return values


def read_value(attribute: Attribute, typed: Any, typist: Typist, place: str) -> Any:
    """None for no value."""
    if typed is None or typed == [] or (isinstance(typed, str) and not typed.strip()):
        return None
    try:
        if attribute.type == AttributeType.MULTIPLE_CHOICE:
            return _choices(attribute, typed)
        return _single(attribute, _spelled(typed), typist)
    except _Wrong as wrong:
        raise invalid(place, str(wrong)) from None


def _spelled(typed: Any) -> str:
    if isinstance(typed, list | dict):
        raise _Wrong(f"must be one value, not {'a list' if type(typed) is list else 'an object'}")
    text = storable(typed) if isinstance(typed, str) else str(typed).lower().removesuffix(".0")
    if len(text) > MAX_TEXT_CHARACTERS:
        raise _Wrong(f"can have at most {MAX_TEXT_CHARACTERS:,} characters")
    return text


def _single(attribute: Attribute, whole: str, typist: Typist) -> Any:
    text = whole.strip()
    match attribute.type:
        case AttributeType.NUMBER:
            return _number(text)
        case AttributeType.BOOLEAN:
            if text.lower() not in _TRUTHS:
                raise _Wrong("must be true or false")
            return _TRUTHS[text.lower()]
        case AttributeType.DATE:
            return _moment(text, "a day, like 2027-01-31").date().isoformat()
        case AttributeType.DATE_TIME:
            return _instant(text, typist.zone)
        case AttributeType.CHOICE:
            return _chosen(attribute, [text])[0]
        case AttributeType.EMAIL if len(text) > 320 or not _EMAIL.fullmatch(text):
            raise _Wrong("must be one email address, like ada@example.com")
        case AttributeType.URL if not _is_url(text):
            raise _Wrong("must be an address that starts with https:// or http://")
        case AttributeType.RECORD if not re.fullmatch(r"rec_\w{1,60}", text):
            raise _Wrong("must be a record's id, which starts with `rec_`")
        case AttributeType.MEMBER if text.lower() == "me" and typist.member_id:
            return typist.member_id
        case AttributeType.MEMBER if not re.fullmatch(r"mem_\w{1,60}", text):
            raise _Wrong("must be a member's id, which starts with `mem_`")
    return whole if attribute.type == AttributeType.TEXT else text


def _number(text: str) -> int | float:
    if _EITHER_WAY.fullmatch(text):
        whole, decimal = text.replace(",", ""), text.replace(",", ".")
        raise _Wrong(f"could be {whole} or {decimal}; write it without the comma")
    if not _PLAIN_NUMBER.fullmatch(text):
        if _WITH_POINT.fullmatch(text):
            text = re.sub(r"[^\d.-]", "", text)
        elif _WITH_COMMA.fullmatch(text):
            text = re.sub(r"[^\d,-]", "", text).replace(",", ".")
        else:
            raise _Wrong("must be a number with no unit, like 42 or 19.9")
    if abs(Decimal(text)) > MAX_NUMBER:
        raise _Wrong(f"must lie within ±{MAX_NUMBER:,}; keep longer numbers as text")
    return int(number) if (number := float(text)).is_integer() else number


def _moment(text: str, wanted: str) -> datetime:
    if found := _YEAR_LAST.fullmatch(text):
        month, day = sorted(map(int, found.groups()[:2]))
        if 0 < month < day <= 12:
            raise _Wrong(f"could have the day or the month first; write {wanted}")
        text = f"{found[3]} {month} {day}"
    with suppress(ValueError):
        return datetime.fromisoformat(text.upper().replace(" UTC", "Z"))
    for shape in _DAY_FORMATS:
        with suppress(ValueError):
            return datetime.strptime(re.sub(r"[\s,./-]+", " ", text), shape)  # noqa: DTZ007
    raise _Wrong(f"must be {wanted}")


def _instant(text: str, zone: tzinfo) -> str:
    """Always of one length, so that texts sort as their times do."""
    moment = _moment(text, "a time, like 2027-01-31T09:30:00Z")
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=zone)
        if moment.utcoffset() != moment.replace(fold=1).utcoffset():
            raise _Wrong(f"is skipped or repeated when the clocks of {zone} change; add an offset")
    try:
        return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    except OverflowError:
        raise _Wrong("must lie in the years 1 to 9999") from None


def _chosen(attribute: Attribute, texts: Iterable[str]) -> list[str]:
    """Sorted, so that another order is no change."""
    choices = {choice.casefold(): choice for choice in attribute.choices}
    try:
        return sorted({choices[text.strip().casefold()] for text in set(texts)})
    except KeyError:
        raise _Wrong(f"must be one of: {', '.join(attribute.choices)}") from None


def _choices(attribute: Attribute, typed: Any) -> list[str]:
    if isinstance(typed, list):
        return _chosen(attribute, map(_spelled, typed))
    with suppress(_Wrong):
        return _chosen(attribute, [_spelled(typed)])
    return _chosen(attribute, _spelled(typed).split(","))


def _is_url(text: str) -> bool:
    with suppress(ValueError):
        parts = urlsplit(text)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and len(text.split()) == 1
    return False
