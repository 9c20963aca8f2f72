"""The ids of what a task is working on. A task that it starts inherits them."""

from collections.abc import Mapping
from contextvars import ContextVar
from types import MappingProxyType

TRACE_HEADERS = ("traceparent", "tracestate")

tags: ContextVar[Mapping[str, str]] = ContextVar("tags", default=MappingProxyType({}))


def tag(**more: str) -> None:
    """For the rest of this task."""
    tags.set({**tags.get(), **more})


def origin() -> dict[str, str]:
    """The request that a turn which starts now is due to. One that follows another has none."""
    current = tags.get()
    return {} if "turn_id" in current else dict(current)


def trace_headers() -> dict[str, str]:
    current = tags.get()
    return {name: current[name] for name in TRACE_HEADERS if name in current}
