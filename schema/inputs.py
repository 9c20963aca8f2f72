"""Makes input objects while their values are checked, which for a large request is in a thread.

Strawberry would go through them all again, on the event loop, just before the resolver.
"""

from collections.abc import Callable
from dataclasses import MISSING
from typing import Any

from graphql import GraphQLInputObjectType, GraphQLSchema
from strawberry.types.base import StrawberryObjectDefinition

_DEFINITION = "strawberry-definition"


def build_inputs_early(schema: GraphQLSchema) -> None:
    for kind in schema.type_map.values():
        if isinstance(kind, GraphQLInputObjectType):
            for field in kind.fields.values():
                field.out_name = field.extensions[_DEFINITION].python_name
            definition = kind.extensions[_DEFINITION]
            kind.out_type = _builder(definition)  # type: ignore[method-assign, assignment]
            definition.from_input = lambda _class, built, _context: built


def _builder(definition: StrawberryObjectDefinition) -> Callable[[dict[str, Any]], object]:
    omitted = {
        field.python_name: None
        for field in definition.fields
        if field.default_value is MISSING and field.default_factory is MISSING
    }
    return lambda values: definition.origin(**omitted | values)
