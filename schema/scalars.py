"""Custom scalars."""

import math
from datetime import UTC, datetime
from typing import Any, NewType

import strawberry
from strawberry.scalars import JSON
from strawberry.types.scalar import ScalarDefinition

from services.errors import Code, Refusal

MAX_JSON_DEPTH = 64

Long = NewType("Long", int)


def _parse_instant(value: object) -> datetime:
    try:
        if isinstance(value, str) and (instant := datetime.fromisoformat(value.upper())).tzinfo:
            return instant.astimezone(UTC)
    except (ValueError, OverflowError):
        pass
    raise Refusal(
        Code.VALIDATION_FAILED, "Write an ISO 8601 time with its offset, like 2027-01-31T09:30:00Z."
    )


def _parse_json(value: Any, depth: int = 0) -> Any:
    if isinstance(value, dict | list):
        if depth >= MAX_JSON_DEPTH:
            raise Refusal(Code.LIMIT_EXCEEDED, f"JSON can nest at most {MAX_JSON_DEPTH} deep.")
        for item in value.values() if isinstance(value, dict) else value:
            _parse_json(item, depth + 1)
    elif isinstance(value, float) and not math.isfinite(value):
        raise Refusal(Code.VALIDATION_FAILED, "JSON numbers must be finite.")
    return value


SCALARS: dict[object, ScalarDefinition] = {
    datetime: strawberry.scalar(
        name="DateTime",
        description="An instant in ISO 8601, with its offset. The server writes UTC.",
        serialize=datetime.isoformat,
        parse_value=_parse_instant,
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
