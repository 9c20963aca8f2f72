"""Short ways to declare described fields and arguments, and to read inputs."""

from collections.abc import Callable
from functools import cache
from typing import Annotated, Any, TypeVar

import strawberry
from strawberry.schema.name_converter import NameConverter
from strawberry.utils.str_converters import to_camel_case

from services.context import Context

T = TypeVar("T")


class Names(NameConverter):
    """Strawberry would spell every field of an input anew, for each request."""

    apply_naming_config = staticmethod(cache(to_camel_case))


def described(description: str, **options: Any) -> Any:
    return strawberry.field(description=description, **options)


class NotPlain(Exception):
    """This value needs graphql-core: for a field that is not plain, or to report an error."""


def mostly_plain(description: str, read: Callable[[Any, Context], Any]) -> Any:
    """A field that is the same for every caller, unless `read` raises NotPlain for its resolver."""
    return strawberry.field(description=description, metadata={"plain": read, "cost": 1})


def optional(description: str) -> Any:
    """An input field that may be left out."""
    return strawberry.field(description=description, default=strawberry.UNSET)


def about(description: str) -> Any:
    return strawberry.argument(description=description)


def given(input: object, *, without: tuple[str, ...] = ()) -> dict[str, Any]:
    """The fields of an input that the client wrote, nulls included."""
    return {
        name: value
        for name, value in vars(input).items()
        if value is not strawberry.UNSET and name not in without
    }


Input = Annotated[T, about("The request.")]
Id = Annotated[strawberry.ID, about("The id to look up.")]
First = Annotated[int | None, about("The page size, 1 to 100.")]
After = Annotated[str | None, about("The `endCursor` of the page before.")]
DEFAULT_PAGE_SIZE = 30


def page_size(size: int | None) -> int:
    return DEFAULT_PAGE_SIZE if size is None else size


def or_none(value: T | None) -> T | None:
    """An omitted input field as None, where omitting it and null mean the same."""
    return None if value is strawberry.UNSET else value
