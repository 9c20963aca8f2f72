"""Custom scalars."""

from dataclasses import is_dataclass
from datetime import UTC, date, datetime
from types import NoneType
from typing import Any, NewType

import strawberry
from graphql import Undefined
from msgspec import to_builtins
from strawberry.scalars import JSON
from strawberry.types.scalar import ScalarDefinition

from infra.text import MAX_JSON_DEPTH, NestedTooDeeply, check_json
from services.errors import Code, Refusal

Long = NewType("Long", int)
_PLAIN = {str, int, float, bool, NoneType}


def parse_instant(value: object) -> datetime:
    try:
        if isinstance(value, str) and (instant := datetime.fromisoformat(value.upper())).tzinfo:
            return instant.astimezone(UTC)
    except (ValueError, OverflowError):
        pass
    raise Refusal(
        Code.VALIDATION_FAILED, "Write an ISO 8601 time with its offset, like 2027-01-31T09:30:00Z."
    )


def _parse_day(value: object) -> date:
    try:
        return date.fromisoformat(str(value))
    except ValueError:
        raise Refusal(Code.VALIDATION_FAILED, "Write a day, like 2027-01-31.") from None


def _parse_json(value: Any) -> Any:
    try:
        check_json(value)
    except ValueError as error:
        code = Code.LIMIT_EXCEEDED if isinstance(error, NestedTooDeeply) else Code.VALIDATION_FAILED
        raise Refusal(code, str(error)) from None
    return _as_json(value)


def _as_json(value: Any) -> Any:
    """A literal can hold variables: one that was not given, or one of any other type."""
    if type(value) in _PLAIN:
        return value
    if isinstance(value, dict):
        return {k: _as_json(item) for k, item in value.items() if item is not Undefined}
    if isinstance(value, list):
        return [_as_json(item) for item in value]
    if is_dataclass(value):
        message = "A variable inside a JSON value cannot be an input object. Declare it as JSON."
        raise Refusal(Code.VALIDATION_FAILED, message)
    return None if value is Undefined else to_builtins(value)


SCALARS: dict[object, ScalarDefinition] = {
    datetime: strawberry.scalar(
        name="DateTime",
        description="An instant in ISO 8601, with its offset. The server writes UTC.",
        serialize=datetime.isoformat,
        parse_value=parse_instant,
    ),
    date: strawberry.scalar(
        name="Date",
        description="A calendar day, like 2027-01-31.",
        serialize=date.isoformat,
        parse_value=_parse_day,
    ),
    JSON: strawberry.scalar(
        name="JSON",
        description=f"Any JSON value, nested at most {MAX_JSON_DEPTH} deep.",
        serialize=lambda value: value,
        parse_value=_parse_json,
    ),
    Long: strawberry.scalar(
        name="Long",
        description="A whole number that can exceed 2^31, written as a JSON number.",
        serialize=int,
    ),
}
