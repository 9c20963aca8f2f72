"""Tells the monitor of one operation, from its start to its end."""

from time import monotonic

from graphql import FieldNode, OperationDefinitionNode

from infra.tags import tags
from server.errors import code_of
from services.monitoring import spans
from services.monitoring.counts import OK
from services.monitoring.monitor import Monitor


class Watch:
    """A client that leaves is no failure."""

    __slots__ = ("_began", "_kind", "_monitor", "_operation", "_span", "code")

    def __init__(self, monitor: Monitor, operation: OperationDefinitionNode) -> None:
        self.code = OK
        self._monitor = monitor
        self._operation = operation
        self._kind: str = operation.operation.value

    def __enter__(self) -> None:
        self._began, self._span = monotonic(), None
        if self._kind == "subscription":
            self._monitor.counts.subscriptions += 1
        if tracer := self._monitor.tracer:
            first = self._operation.selection_set.selections[0]
            field = first.name.value if isinstance(first, FieldNode) else None
            self._span = spans.operation(tracer, self._kind, field, tags.get().get("request_id"))

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if self._kind == "subscription":
            self._monitor.counts.subscriptions -= 1
        elif self._kind == "query":
            self._monitor.counts.query_seconds.observe(monotonic() - self._began)
        code = code_of(error) if isinstance(error, Exception) else self.code
        self._monitor.operation_ended(self._kind, code, self._span)
