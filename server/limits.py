"""Limits on the depth, aliases and cost of an operation."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from graphql import (
    DocumentNode,
    FieldNode,
    FragmentDefinitionNode,
    FragmentSpreadNode,
    GraphQLField,
    GraphQLNamedType,
    GraphQLSchema,
    InlineFragmentNode,
    OperationDefinitionNode,
    SelectionSetNode,
    get_named_type,
    get_nullable_type,
    is_list_type,
    value_from_ast_untyped,
)

from schema.fields import DEFAULT_PAGE_SIZE
from services.errors import Code, Refusal
from services.paging import MAX_PAGE_SIZE

MAX_DEPTH = 15
MAX_ALIASES = 100
MAX_COST = 100_000
UNPAGED_LIST_SIZE = 3  # parts, a turn's messages: what such lists usually hold
_PAGE_ARGUMENTS = ("first", "last")


class Size(NamedTuple):
    depth: int = 0
    aliases: int = 0
    cost: int = 0  # the number of values in the answer, if every page is full


def check_size(
    schema: GraphQLSchema,
    document: DocumentNode,
    operation: OperationDefinitionNode,
    variables: Mapping[str, Any],
) -> None:
    """For a document that is valid."""
    root = schema.get_root_type(operation.operation)
    assert root is not None
    size = _Measure(schema, document, variables).selections(root, operation.selection_set)
    if size.depth > MAX_DEPTH:
        problem = f"is {size.depth} fields deep, and the limit is {MAX_DEPTH}"
    elif size.aliases > MAX_ALIASES:
        problem = f"has more than {MAX_ALIASES} aliases"
    elif size.cost > MAX_COST:
        problem = f"could return more than {MAX_COST:,} values. Ask for smaller or fewer pages"
    else:
        return
    raise Refusal(Code.LIMIT_EXCEEDED, f"The operation {problem}.")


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
        return Size(
            max((size.depth for size in sizes), default=0),
            sum(size.aliases for size in sizes),
            sum(size.cost for size in sizes),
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
        field = self._schema.get_field(parent, node.name.value)  # type: ignore[arg-type]
        assert field is not None
        inner = self.selections(get_named_type(field.type), node.selection_set)
        aliases = inner.aliases + (node.alias is not None)
        if parent.name.startswith("__"):  # introspection, whose depth graphql-core bounds
            return Size(0, aliases, 1 + inner.cost)
        return Size(1 + inner.depth, aliases, 1 + self._times(parent, field, node) * inner.cost)

    def _times(self, parent: GraphQLNamedType, field: GraphQLField, node: FieldNode) -> int:
        if any(name in field.args for name in _PAGE_ARGUMENTS):
            for argument in node.arguments or ():
                size = value_from_ast_untyped(argument.value, self._variables)
                if argument.name.value in _PAGE_ARGUMENTS and isinstance(size, int):
                    return size if 1 <= size <= MAX_PAGE_SIZE else 1  # its resolver refuses it
            return DEFAULT_PAGE_SIZE
        counted = parent.name.endswith("Connection")  # by the field that took the page size
        return (
            UNPAGED_LIST_SIZE if is_list_type(get_nullable_type(field.type)) and not counted else 1
        )
