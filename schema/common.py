"""Types that every subject shares."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

import strawberry

from models import tokens
from schema.fields import described
from schema.scalars import Long
from services.paging import Page

N = TypeVar("N")


@strawberry.interface(description="Anything that `node` can look up.")
class Node:
    id: strawberry.ID = described("Opaque, unique across types, and prefixed, as in `ses_`.")


@strawberry.type(description="Where a page lies in its list.")
class PageInfo:
    has_next_page: bool = described("Whether items follow this page.")
    has_previous_page: bool = described("Whether items come before this page.")
    start_cursor: str | None = described("The cursor of the first item, if there is one.")
    end_cursor: str | None = described("The cursor of the last item, if there is one.")


@strawberry.type(description="An item and its place in a list.")
class Edge(Generic[N]):
    cursor: str = described("Opaque. It stays valid as the list grows.")
    node: N = described("The item.")


@strawberry.type(description="One page of a list.")
class Connection(Generic[N]):
    page: strawberry.Private[Page[Any]]
    present: strawberry.Private[Callable[[Any], N]]

    @strawberry.field(description="The items of this page.")
    def nodes(self) -> list[N]:
        return [self.present(row) for row in self.page.rows]

    @strawberry.field(description="The items of this page, each with its cursor.")
    def edges(self) -> list[Edge[N]]:
        return [
            Edge(cursor=self.page.cursor(row), node=self.present(row)) for row in self.page.rows
        ]

    @strawberry.field(description="How to get the pages around this one.")
    def page_info(self) -> PageInfo:
        page = self.page
        return PageInfo(
            has_next_page=page.has_next,
            has_previous_page=page.has_previous,
            start_cursor=page.cursor(page.rows[0]) if page.rows else None,
            end_cursor=page.cursor(page.rows[-1]) if page.rows else None,
        )


@strawberry.type(description="What a deletion returns.")
class DeletePayload:
    deleted_id: strawberry.ID = described("The id to drop from a cache.")


@strawberry.type(description="The tokens that model calls used, and their cost.")
class Usage:
    input_tokens: Long = described("Tokens sent to the model, cached ones included.")
    output_tokens: Long = described("Tokens that the model wrote, reasoning included.")
    cached_tokens: Long = described("The part of the input that the provider read from its cache.")
    reasoning_tokens: Long = described("The part of the output that was reasoning.")
    cost_usd: float | None = described("From list prices. Null if any call's price is unknown.")
    estimated: bool = described("Whether a provider left some tokens unreported, as after a stop.")

    @staticmethod
    def of(usage: tokens.Usage) -> "Usage":
        return Usage(
            input_tokens=Long(usage.input_tokens),
            output_tokens=Long(usage.output_tokens),
            cached_tokens=Long(usage.cached_tokens),
            reasoning_tokens=Long(usage.reasoning_tokens),
            cost_usd=usage.cost_usd,
            estimated=usage.estimated,
        )


@strawberry.type(description="One fact about where the user is in the host application.")
class ContextPair:
    key: str = described("The name of the fact.")
    value: str = described("Its value.")

    @staticmethod
    def of(context: dict[str, str]) -> list["ContextPair"]:
        return [ContextPair(key=key, value=value) for key, value in context.items()]


@strawberry.input(description="One fact about where the user is. The model reads it as data.")
class ContextPairInput:
    key: str = described("1 to 64 letters, digits, `_`, `.` or `-`.")
    value: str = described("Up to 2,000 characters.")


def pairs_of(context: list[ContextPairInput] | None) -> list[tuple[str, str]]:
    return [(pair.key, pair.value) for pair in context or ()]
