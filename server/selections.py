"""Reads plain selections directly, and leaves all others to graphql-core.

A field is plain if its value follows from its parent alone: an attribute, or a synchronous resolver
that takes neither `info` nor arguments. It cannot depend on the caller, so an event that is
selected plainly is rendered once for all who use the same document.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, date, datetime
from itertools import repeat
from math import isfinite
from operator import attrgetter
from types import NoneType
from typing import Any, cast

import msgspec
from graphql import (
    GraphQLEnumType,
    GraphQLError,
    GraphQLField,
    GraphQLFloat,
    GraphQLID,
    GraphQLInt,
    GraphQLList,
    GraphQLNonNull,
    GraphQLObjectType,
    GraphQLOutputType,
    GraphQLScalarType,
    GraphQLString,
    get_nullable_type,
)
from graphql.execution.collect_fields import CollectedFields, FieldDetailsList
from strawberry.types.field import StrawberryField

from schema.fields import NotPlain
from server.execution import BoundedExecutor
from services.activity.columns import Columns

Reader = Callable[[Any], Any]
Rows = list[Any] | Columns[Any]
LONG_LIST = 200


class Table:
    """A long list in a result, which has been measured so that nobody need walk it."""

    def __init__(self, cells: int) -> None:
        self.rows: list[msgspec.Struct] = []
        self.cells = cells
        self.characters = 0
        self.unmeasured: list[Any] = []


class Selections:
    """What has been worked out about one operation, for given values of its Boolean variables."""

    def __init__(self) -> None:
        self.collected: dict[object, CollectedFields] = {}
        self.readers: dict[object, Reader | None] = {}


def _key(parent: object, details: FieldDetailsList) -> object:
    """Nodes live as long as their document, and so as long as its `Selections`."""
    if len(details) == 1:
        return parent, id(details[0].node)
    return parent, *(id(each.node) for each in details)


class SelectingExecutor(BoundedExecutor):
    selections: Selections

    def collect_subfields(
        self, return_type: GraphQLObjectType, field_details_list: FieldDetailsList
    ) -> CollectedFields:
        key, collected = _key(return_type, field_details_list), self.selections.collected
        if key not in collected:
            collected[key] = super().collect_subfields(return_type, field_details_list)
        return collected[key]

    def execute_field(
        self,
        parent_type: GraphQLObjectType,
        source: Any,
        field_details_list: FieldDetailsList,
        *position: Any,
    ) -> Any:
        if read := self._field_reader(parent_type, field_details_list):
            try:
                return read(source)
            except Exception:
                pass  # reading has no effects, so graphql-core can meet the same error and place it
        return super().execute_field(parent_type, source, field_details_list, *position)

    def complete_iterable_value(self, *arguments: Any) -> Any:
        """A root field's long list is not nested in any other, so it need not count as steps."""
        item_type, details, _, path, items, _ = arguments
        kind = get_nullable_type(item_type)
        is_long = (
            path.prev is None and isinstance(items, list | Columns) and len(items) >= LONG_LIST
        )
        if is_long and kind is not item_type and isinstance(kind, GraphQLObjectType):
            with suppress(Exception):  # as in `execute_field`
                if self.reader(kind, details):
                    return self._table(kind, details, items)
        return super().complete_iterable_value(*arguments)

    def reader(
        self, kind: GraphQLOutputType, details: FieldDetailsList, get: Reader | None = None
    ) -> Reader | None:
        """Completes a value of this type, which `get` takes from its parent."""
        required = isinstance(kind, GraphQLNonNull)
        is_text = get_nullable_type(kind) in (GraphQLID, GraphQLString)
        try:
            complete = self._present(
                kind.of_type if isinstance(kind, GraphQLNonNull) else kind, details
            )
        except GraphQLError:  # a null for @skip or @include, which graphql-core will report
            return None
        if complete is None:
            return None

        def read(value: Any) -> Any:
            if get:
                value = get(value)
            if is_text and type(value) is str:
                return value
            if value is not None:
                return complete(value)
            if required:
                raise NotPlain
            return None

        return read

    def _present(self, kind: GraphQLOutputType, details: FieldDetailsList) -> Reader | None:
        if isinstance(kind, GraphQLScalarType | GraphQLEnumType):
            return kind.coerce_output_value
        if isinstance(kind, GraphQLList):
            item = self.reader(kind.of_type, details)
            return (lambda values: [item(value) for value in values]) if item else None
        if isinstance(kind, GraphQLObjectType):
            return self._object_reader(kind, details)
        return self._abstract_reader(kind, details)

    def _table(self, kind: GraphQLObjectType, details: FieldDetailsList, rows: Rows) -> Table:
        """Reads plain objects a field at a time, which leaves most of the looping to C."""
        fields = self.collect_subfields(kind, details).grouped_field_set
        table = Table(len(rows) * (1 + len(fields)))
        table.characters += len(rows) * sum(map(len, fields))
        columns = [self._column(kind, subfield, rows, table) for subfield in fields.values()]
        names = {f"f{place}": name for place, name in enumerate(fields)}
        row = msgspec.defstruct("Row", list(names), rename=names, gc=False)
        table.rows = list(map(row, *columns)) if columns else [row()] * len(rows)
        return table

    def _column(
        self, kind: GraphQLObjectType, details: FieldDetailsList, rows: Rows, table: Table
    ) -> Iterable[Any]:
        """Adds its size to the table's."""
        if (field := kind.fields.get(details[0].node.name.value)) is None:  # __typename
            table.characters += len(kind.name) * len(rows)
            return repeat(kind.name, len(rows))
        values = _values(field, rows)
        leaf = get_nullable_type(field.type)
        if leaf in (GraphQLID, GraphQLString):
            with suppress(TypeError):  # one quick pass both checks and measures them
                table.characters += len("".join(values))
                return values
        classes = set(map(type, values))
        complete = cast(Reader, self.reader(field.type, details))
        present = values
        if NoneType in classes:
            complete(None)  # raises if the field is required
            classes.remove(NoneType)
            present = [value for value in values if value is not None]
        if classes == {float} and leaf is GraphQLFloat and isfinite(sum(present)):
            return values
        if classes == {int} and (leaf is GraphQLInt or str(leaf) == "Long"):
            distinct = set(present)
            for extreme in (min(distinct), max(distinct)):
                complete(extreme)  # raises if it is out of range
            return values
        if classes == {date} or (classes == {datetime} and _in_utc(present)):
            written = {value: complete(value) for value in set(values)}  # these repeat
            table.characters += max(len(text or "") for text in written.values()) * len(present)
            return map(written.__getitem__, values)
        values = list(map(complete, values))
        table.unmeasured += values
        table.cells -= len(values)
        return values

    def _object_reader(self, kind: GraphQLObjectType, details: FieldDetailsList) -> Reader | None:
        fields = []
        for name, subfield in self.collect_subfields(kind, details).grouped_field_set.items():
            if (read := self._field_reader(kind, subfield)) is None:
                return None
            fields.append((name, read))
        return lambda source: {name: read(source) for name, read in fields}

    def _abstract_reader(self, kind: Any, details: FieldDetailsList) -> Reader:
        by_class = {
            member.extensions["strawberry-definition"].origin: read
            for member in self.schema.get_possible_types(kind)
            if (read := self._object_reader(member, details))
        }

        def read_any(value: Any) -> Any:
            if (read := by_class.get(type(value))) is None:
                raise NotPlain
            return read(value)

        return read_any

    def _field_reader(self, parent: GraphQLObjectType, details: FieldDetailsList) -> Reader | None:
        key, readers = _key(parent, details), self.selections.readers
        if key not in readers:
            readers[key] = self._new_field_reader(parent, details)
        return readers[key]

    def _new_field_reader(
        self, parent: GraphQLObjectType, details: FieldDetailsList
    ) -> Reader | None:
        name = details[0].node.name.value
        if name == "__typename":
            return lambda _: parent.name
        field = parent.fields.get(name)
        get = field and (_getter(field) or self._attempt(field))
        return self.reader(field.type, details, get) if field and get else None

    def _attempt(self, field: GraphQLField) -> Reader | None:
        """For a `mostly_plain` field. It is given what all callers share, and never the caller."""
        declared = field.extensions.get("strawberry-definition")
        if not (read := declared and declared.metadata.get("plain")):
            return None
        services = self.context_value.services
        return lambda source: read(source, services)


def _values(field: GraphQLField, rows: Rows) -> list[Any]:
    declared: StrawberryField = field.extensions["strawberry-definition"]
    if isinstance(rows, Columns) and declared.base_resolver is None:
        return rows.by_name[declared.python_name]
    return list(map(cast(Reader, _getter(field)), rows))


def _in_utc(instants: list[datetime]) -> bool:
    """Equal instants in different zones may be written differently."""
    return set(map(attrgetter("tzinfo"), instants)) == {UTC}


def _getter(field: GraphQLField) -> Reader | None:
    declared: StrawberryField | None = field.extensions.get("strawberry-definition")
    if declared is None or field.args or declared.extensions:
        return None
    if (resolver := declared.base_resolver) is None:
        return attrgetter(declared.python_name)
    if resolver.is_async or resolver.info_parameter:
        return None
    return cast(Reader, resolver.wrapped_func)
