"""Makes rows of long lists quickly, by validating only the fields that need converting."""

from collections.abc import Callable
from datetime import datetime
from functools import cache
from operator import itemgetter
from types import GenericAlias
from typing import Any, TypeVar

from pydantic import BaseModel, TypeAdapter

M = TypeVar("M", bound=BaseModel)

_AS_POSTGRES_SENDS_THEM = [
    each for kind in (str, int, bool, datetime) for each in (kind, kind | None)
]


def as_leading_row(kind: type[M]) -> Callable[[Any], M]:
    """Equals `as_row`, for records that begin with the stored columns of `kind`, in its order."""
    names, every_name = tuple(kind.model_fields), set(kind.model_fields)
    converted = {
        name: field.annotation
        for name, field in kind.model_fields.items()
        if field.annotation not in _AS_POSTGRES_SENDS_THEM
    }
    pick, blank = itemgetter(*converted), dict.fromkeys(names)

    @cache
    def converter() -> Callable[[Any], Any]:
        shape: Any = GenericAlias(tuple, tuple(converted.values()))
        return TypeAdapter(shape).validator.validate_python

    def read(record: Any) -> M:
        values = blank.copy()  # which has room for them all
        values.update(zip(names, record, strict=False))
        values.update(zip(converted, converter()(pick(values)), strict=True))
        return row_of(kind, values, every_name)

    return read


def row_of(kind: type[M], values: dict[str, Any], given: set[str]) -> M:
    """From values that need no validating. `given` is shared, since nothing reads it of a row."""
    row, put = object.__new__(kind), object.__setattr__
    put(row, "__dict__", values)
    put(row, "__pydantic_fields_set__", given)
    put(row, "__pydantic_extra__", None)
    put(row, "__pydantic_private__", None)
    return row
