"""Reads plain selections directly, and leaves all others to graphql-core.

A field is plain if its value follows from its parent alone: an attribute, or a synchronous resolver
that takes neither `info` nor arguments. It cannot depend on the caller, so an event that is
selected plainly is rendered once for all who use the same document.
"""

from collections.abc import Callable
from contextlib import suppress
from datetime import date
from itertools import repeat
from operator import attrgetter
from typing import Any, cast

from graphql import (
    GraphQLEnumType,
    GraphQLError,
    GraphQLField,
    GraphQLID,
    GraphQLList,
    GraphQLNonNull,
    GraphQLObjectType,
    GraphQLOutputType,
    GraphQLScalarType,
    get_nullable_type,
)
from graphql.execution.collect_fields import CollectedFields, FieldDetailsList
from strawberry.types.field import StrawberryField

from server.execution import BoundedExecutor

Reader = Callable[[Any], Any]
LONG_LIST = 200


class NotPlain(Exception):
    """This value needs graphql-core: for a field that is not plain, or to report an error."""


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
        is_long = path.prev is None and isinstance(items, list) and len(items) >= LONG_LIST
        if is_long and kind is not item_type and isinstance(kind, GraphQLObjectType):
            with suppress(Exception):  # as in `execute_field`
                if self.reader(kind, details):
                    return self._table(kind, details, items)
        return super().complete_iterable_value(*arguments)

    def reader(self, kind: GraphQLOutputType, details: FieldDetailsList) -> Reader | None:
        """Completes a value of this type."""
        required = isinstance(kind, GraphQLNonNull)
        try:
            complete = self._present(
                kind.of_type if isinstance(kind, GraphQLNonNull) else kind, details
            )
        except GraphQLError:  # a null for @skip or @include, which graphql-core will report
            return None
        if complete is None:
            return None

        def read(value: Any) -> Any:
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

    def _table(self, kind: GraphQLObjectType, details: FieldDetailsList, rows: list[Any]) -> Any:
        """Reads plain objects a field at a time, which leaves most of the looping to C."""
        fields = self.collect_subfields(kind, details).grouped_field_set
        columns = [self._column(kind, subfield, rows) for subfield in fields.values()]
        cells = zip(*columns, strict=True) if columns else repeat((), len(rows))
        return list(map(dict, map(zip, repeat(tuple(fields)), cells)))

    def _column(self, kind: GraphQLObjectType, details: FieldDetailsList, rows: list[Any]) -> Any:
        if (field := kind.fields.get(details[0].node.name.value)) is None:
            return [kind.name] * len(rows)  # __typename
        values = list(map(cast(Reader, _getter(field)), rows))
        classes, complete = set(map(type, values)), cast(Reader, self.reader(field.type, details))
        if classes == {str} and get_nullable_type(field.type) is GraphQLID:
            return values
        if classes in ({int}, {date}):  # these repeat, and equal ones are written alike
            complete = {value: complete(value) for value in set(values)}.__getitem__
        return list(map(complete, values))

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
        if field and (get := _getter(field)) and (complete := self.reader(field.type, details)):
            return lambda source: complete(get(source))
        return None


def _getter(field: GraphQLField) -> Reader | None:
    declared: StrawberryField | None = field.extensions.get("strawberry-definition")
    if declared is None or field.args or declared.extensions:
        return None
    if (resolver := declared.base_resolver) is None:
        return attrgetter(declared.python_name)
    if resolver.is_async or resolver.info_parameter:
        return None
    return cast(Reader, resolver.wrapped_func)
