"""Bounds the work of an operation while it runs."""

import asyncio
import sys
from copy import copy
from operator import length_hint
from typing import Any

from graphql import GraphQLObjectType
from graphql.execution import Executor
from graphql.execution.collect_fields import FieldDetailsList

from services.errors import Code, Refusal

MAX_STEPS = 60_000  # more than an operation within the cost limit takes, if the guess is right


class BoundedExecutor(Executor[Any]):
    """The cost of an operation guesses the length of lists that have no page size, and nesting
    multiplies a wrong guess. So fields and list items are counted too, as steps.
    """

    _steps_left = MAX_STEPS

    def refusal(self) -> Refusal | None:
        """If there is one, the result has holes and must not be sent."""
        if self._steps_left >= 0:
            return None
        return Refusal(Code.LIMIT_EXCEEDED, "The answer is too large. Nest fewer lists.")

    def execute_field(
        self,
        parent_type: GraphQLObjectType,
        source: Any,
        field_details_list: FieldDetailsList,
        *position: Any,
    ) -> Any:
        self._steps_left -= 1
        if self._steps_left < 0:
            return None
        if field_details_list[0].node.name.value in ("__schema", "__type"):
            return self._introspect(parent_type, source, field_details_list, *position)
        return super().execute_field(parent_type, source, field_details_list, *position)

    def complete_iterable_value(self, *arguments: Any) -> Any:
        *_, items, _ = arguments
        self._steps_left -= length_hint(items)
        return super().complete_iterable_value(*arguments) if self._steps_left >= 0 else []

    async def _introspect(self, *arguments: Any) -> Any:
        """It never waits, so it would hold up the loop. The schema's size bounds its lists."""
        unbounded = copy(self)
        unbounded._steps_left = sys.maxsize
        return await asyncio.to_thread(Executor.execute_field, unbounded, *arguments)
