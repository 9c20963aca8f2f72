"""Limits on the depth, aliases and cost of an operation."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import msgspec
from graphql import (
    DocumentNode,
    FieldNode,
    FragmentDefinitionNode,
    FragmentSpreadNode,
    GraphQLField,
    GraphQLNamedType,
    GraphQLSchema,
    InlineFragmentNode,
    ListValueNode,
    ObjectValueNode,
    OperationDefinitionNode,
    SelectionSetNode,
    ValueNode,
    VariableNode,
    get_named_type,
    get_nullable_type,
    is_list_type,
    value_from_ast_untyped,
)

from infra.json_values import ValueCount
from schema.fields import DEFAULT_PAGE_SIZE
from server.requests import MAX_BODY_BYTES, MAX_JSON_VALUES
from services.errors import Code, Refusal
from services.paging import MAX_PAGE_SIZE

MAX_DEPTH = 15
MAX_ALIASES = 100
MAX_ALIAS_CHARACTERS = 200  # it is sent back with every row
MAX_COST = 500_000
# Costs follow CPU time, with a plain value as 1.
PAGE_ITEM_COST = 10
FETCH_COST = 20
INTROSPECTION_COST = 200  # a field under `__schema` is answered for every type, or more often
UNPAGED_LIST_SIZE = 3  # parts, a turn's messages: what such lists usually hold
_PAGE_ARGUMENTS = ("first", "last")


class Size(NamedTuple):
    depth: int
    aliases: int
    cost: int  # if every page is full
    uses: Counter[str]  # of each variable


def check_size(
    schema: GraphQLSchema,
    document: DocumentNode,
    operation: OperationDefinitionNode,
    variables: Mapping[str, Any],
) -> Size:
    """For a document that is valid."""
    root = schema.get_root_type(operation.operation)
    assert root is not None
    size = _Measure(schema, document, variables).selections(root, operation.selection_set)
    if size.depth > MAX_DEPTH:
        problem = f"is {size.depth} fields deep, and the limit is {MAX_DEPTH}"
    elif size.aliases > MAX_ALIASES:
        problem = f"has more than {MAX_ALIASES} aliases"
    elif size.cost > MAX_COST:
        problem = f"costs more than {MAX_COST:,}. Ask for smaller or fewer pages"
    else:
        return size
    raise Refusal(Code.LIMIT_EXCEEDED, f"The operation {problem}.")


def check_uses(size: Size, variables: Mapping[str, Any]) -> None:
    """Each use of a variable is work of its own, so it counts as if it had been sent again."""
    length = values = 0
    for name, uses in size.uses.items():
        if uses > 1:
            written = msgspec.json.encode(variables.get(name))
            length += uses * len(written)
            values += uses * ValueCount().add(written)
    if length > MAX_BODY_BYTES or values > MAX_JSON_VALUES:
        message = (
            f"A request can hold 32 MB and {MAX_JSON_VALUES:,} JSON values, "
            "counting each use of a variable."
        )
        raise Refusal(Code.LIMIT_EXCEEDED, message)


def _variables_in(value: ValueNode) -> Iterator[str]:
    if isinstance(value, VariableNode):
        yield value.name.value
    elif isinstance(value, ListValueNode):
        for item in value.values:
            yield from _variables_in(item)
    elif isinstance(value, ObjectValueNode):
        for field in value.fields:
            yield from _variables_in(field.value)


class _Measure:
    def __init__(
        self, schema: GraphQLSchema, document: DocumentNode, variables: Mapping[str, Any]
    ) -> None:
        self._schema = schema
        self._variables = dict(variables)
        self._fragments = {
            node.name.value: node
            for node in document.definitions
            if isinstance(node, FragmentDefinitionNode)
        }
        self._measured: dict[str, Size] = {}  # or fragments of fragments would take for ever

    def selections(self, parent: GraphQLNamedType, selections: SelectionSetNode | None) -> Size:
        sizes = [self._one(parent, node) for node in (selections.selections if selections else ())]
        uses = Counter[str]()
        for size in sizes:
            uses.update(size.uses)
        return Size(
            max((size.depth for size in sizes), default=0),
            sum(size.aliases for size in sizes),
            sum(size.cost for size in sizes),
            uses,
        )

    def _one(self, parent: GraphQLNamedType, node: object) -> Size:
        if isinstance(node, FragmentSpreadNode):
            name = node.name.value
            if name not in self._measured:
                self._measured[name] = self._one(parent, self._fragments[name])
            return self._measured[name]
        if isinstance(node, InlineFragmentNode | FragmentDefinitionNode):
            if node.type_condition:
                parent = self._schema.type_map[node.type_condition.name.value]
            return self.selections(parent, node.selection_set)
        assert isinstance(node, FieldNode)
        if node.alias and len(node.alias.value) > MAX_ALIAS_CHARACTERS:
            message = f"An alias can hold at most {MAX_ALIAS_CHARACTERS} characters."
            raise Refusal(Code.LIMIT_EXCEEDED, message)
        field = self._schema.get_field(parent, node.name.value)  # type: ignore[arg-type]
        assert field is not None
        inner = self.selections(get_named_type(field.type), node.selection_set)
        aliases = inner.aliases + (node.alias is not None)
        if parent.name.startswith("__"):  # introspection, whose depth graphql-core bounds
            return Size(0, aliases, 1 + inner.cost, inner.uses)
        declared = field.extensions.get("strawberry-definition")
        own = declared.metadata.get("cost", FETCH_COST) if declared and declared.is_async else 1
        for argument in node.arguments or ():
            inner.uses.update(_variables_in(argument.value))
        cost = own + self._below(parent, field, node, inner.cost)
        return Size(1 + inner.depth, aliases, cost, inner.uses)

    def _below(
        self, parent: GraphQLNamedType, field: GraphQLField, node: FieldNode, cost: int
    ) -> int:
        """The cost of all that is under a field, given that of its selection."""
        if node.name.value.startswith("__"):
            return INTROSPECTION_COST * cost
        if any(name in field.args for name in _PAGE_ARGUMENTS):
            return self._page_size(node) * (PAGE_ITEM_COST + cost)
        counted = parent.name.endswith("Connection")  # by the field that took the page size
        if is_list_type(get_nullable_type(field.type)) and not counted:
            return UNPAGED_LIST_SIZE * cost
        return cost

    def _page_size(self, node: FieldNode) -> int:
        for argument in node.arguments or ():
            if argument.name.value in _PAGE_ARGUMENTS:
                size = value_from_ast_untyped(argument.value, self._variables)
                if isinstance(size, int):
                    return size if 1 <= size <= MAX_PAGE_SIZE else 1  # its resolver refuses it
        return DEFAULT_PAGE_SIZE
