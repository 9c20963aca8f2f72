"""Parses and validates each document once. The same cache holds persisted queries."""

import asyncio
import hashlib
from collections import OrderedDict
from dataclasses import dataclass, field, replace
from typing import Any
from weakref import WeakValueDictionary

from graphql import (
    DocumentNode,
    GraphQLError,
    GraphQLSchema,
    GraphQLSyntaxError,
    Source,
    SourceLocation,
    StringValueNode,
    Visitor,
    parse,
    validate,
    visit,
)

from infra.text import storable
from server.errors import RequestError
from server.limits import Size
from server.requests import GraphQLRequest, bad_request, nested_too_deeply
from server.selections import Selections
from services.errors import Code, Refusal

MAX_DOCUMENT_CHARACTERS = 2_000_000  # room for the largest message, written inline
MAX_DOCUMENT_TOKENS = 10_000
CACHE_CHARACTERS = 500_000


@dataclass(slots=True)
class Document:
    tree: DocumentNode
    length: int
    # Both by operation name and the variables that matter: page sizes, and @skip or @include.
    within_limits: dict[object, Size] = field(default_factory=dict)
    selections: dict[object, Selections] = field(default_factory=dict)


class Documents:
    def __init__(self, schema: GraphQLSchema) -> None:
        self._schema = schema
        self._cache: OrderedDict[str, Document] = OrderedDict()  # by SHA-256
        self._cached_characters = 0
        self._checking: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def get(self, request: GraphQLRequest) -> Document:
        text, key = request.query, (request.persisted_hash or "").lower()
        if text is not None:
            if len(text) > MAX_DOCUMENT_CHARACTERS:
                raise _too_long()
            digest = hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()
            if key not in ("", digest):
                raise bad_request("`sha256Hash` is not the hash of `query`.")
            key = digest
        if document := self._cache.get(key):
            self._cache.move_to_end(key)
            return document
        if text is None:  # clients know this message, and answer it with the text
            error = GraphQLError("PersistedQueryNotFound")
            raise RequestError([error], Code.PERSISTED_QUERY_NOT_FOUND)
        # Clients that arrive together must get the same Document, to share rendered events.
        async with self._checking.setdefault(key, asyncio.Lock()):
            return self._cache.get(key) or await self._add(key, text)

    async def _add(self, key: str, text: str) -> Document:
        document = Document(await asyncio.to_thread(self._check, text), len(text))
        if len(text) <= CACHE_CHARACTERS // 5:
            self._cache[key] = document
            self._cached_characters += document.length
            while self._cached_characters > CACHE_CHARACTERS:
                self._cached_characters -= self._cache.popitem(last=False)[1].length
        return document

    def _check(self, text: str) -> DocumentNode:
        try:
            tree = parse(_Source(storable(text)), max_tokens=MAX_DOCUMENT_TOKENS)
        except GraphQLSyntaxError as error:
            if f"{MAX_DOCUMENT_TOKENS} tokens" in error.message:
                raise _too_long() from None
            if "too deeply" in error.message:
                raise nested_too_deeply() from None
            raise RequestError([error], Code.GRAPHQL_PARSE_FAILED) from None
        if "\\u" in text:
            tree = visit(tree, _StorableStrings())
        if errors := validate(self._schema, tree, max_errors=20):
            if errors[0].message == "Validation aborted.":  # graphql-core's bound on its own work
                message = "The document repeats too many fields or fragments to be checked."
                raise Refusal(Code.LIMIT_EXCEEDED, message)
            raise RequestError(errors, Code.GRAPHQL_VALIDATION_FAILED)
        return tree


class _Source(Source):
    """graphql-core would step through all the lines again for each error."""

    def __init__(self, body: str) -> None:
        super().__init__(body)
        self._locations: dict[int, SourceLocation] = {}

    def get_location(self, position: int) -> SourceLocation:
        if position not in self._locations:
            before = self.body[:position]
            breaks = before.count("\n") + before.count("\r") - before.count("\r\n")
            column = position - max(before.rfind("\n"), before.rfind("\r"))
            self._locations[position] = SourceLocation(1 + breaks, column)
        return self._locations[position]


class _StorableStrings(Visitor):
    def leave_string_value(self, node: StringValueNode, *_: Any) -> StringValueNode:
        return replace(node, value=storable(node.value))


def _too_long() -> Refusal:
    return Refusal(
        Code.LIMIT_EXCEEDED,
        f"A document can hold {MAX_DOCUMENT_CHARACTERS:,} characters and "
        f"{MAX_DOCUMENT_TOKENS:,} tokens. Send large values as variables.",
    )
