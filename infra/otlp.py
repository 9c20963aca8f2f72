"""Spans, sent by OpenTelemetry's SDK, which reads the `OTEL_*` variables itself."""

import asyncio
import threading
import time
from collections.abc import Mapping
from typing import Any, Literal

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import SERVICE_NAME, OTELResourceDetector, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace import Span as SdkSpan
from opentelemetry.trace import SpanKind, StatusCode, set_span_in_context
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from infra.tags import tag, tags

FLUSH_SECONDS = 1

Attributes = Mapping[str, Any]
_W3C = TraceContextTextMapPropagator()


class Span:
    def __init__(self, span: SdkSpan) -> None:
        self._span = span

    def enter(self) -> "Span":
        """Make it the parent of what this task does from now on."""
        headers: dict[str, str] = {}
        _W3C.inject(headers, set_span_in_context(self._span))
        tag(**headers)
        return self

    def note(self, attributes: Attributes, error: str | None = None) -> None:
        """`error` is a code. An exception is never recorded, since its message may be content."""
        self._span.set_attributes(_known(attributes))
        if error:
            self._span.set_attribute("error.type", str(error))
            self._span.set_status(StatusCode.ERROR)

    def end(self) -> None:
        self._span.end()


class Tracer:
    """Not the global one, through which libraries would send spans with what they like in them."""

    def __init__(self) -> None:
        named = Resource.create({SERVICE_NAME: "antiphon"}).merge(OTELResourceDetector().detect())
        self._provider = TracerProvider(resource=named, shutdown_on_exit=False)
        self._provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
        self._tracer = self._provider.get_tracer("antiphon")

    def start(
        self,
        name: str,
        kind: Literal["SERVER", "CLIENT", "INTERNAL"],
        attributes: Attributes,
        seconds_ago: float = 0,
    ) -> Span:
        parent, began = _W3C.extract(tags.get()), time.time_ns() - int(seconds_ago * 1e9)
        return Span(
            self._tracer.start_span(
                name, parent, SpanKind[kind], _known(attributes), start_time=began
            )
        )

    async def close(self) -> None:
        """A collector that does not answer must not hold up the process's end."""
        flushing = threading.Thread(target=self._provider.shutdown, daemon=True)
        flushing.start()
        await asyncio.to_thread(flushing.join, FLUSH_SECONDS)


def _known(attributes: Attributes) -> Attributes:
    return {name: value for name, value in attributes.items() if value is not None}
