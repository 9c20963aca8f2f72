"""Decides whether to trace. OpenTelemetry is imported only if so."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

import structlog

if TYPE_CHECKING:
    from infra.otlp import Tracer

log = structlog.get_logger()


@asynccontextmanager
async def open_tracer() -> AsyncIterator["Tracer | None"]:
    if not _is_wanted():
        yield None
        return
    from infra.otlp import Tracer

    tracer = Tracer()
    try:
        yield tracer
    finally:
        await tracer.close()


def _is_wanted() -> bool:
    def otlp(name: str) -> str | None:
        return _variable(f"EXPORTER_OTLP_TRACES_{name}") or _variable(f"EXPORTER_OTLP_{name}")

    exporter = _variable("TRACES_EXPORTER") or ("otlp" if otlp("ENDPOINT") else "none")
    if exporter == "none" or _variable("SDK_DISABLED") == "true":
        return False
    if exporter != "otlp" or otlp("PROTOCOL") not in (None, "http/protobuf"):
        # A platform may set these for all its programs, so it is no reason to refuse to start.
        log.warning(
            "traces are off: they need OTEL_TRACES_EXPORTER=otlp and "
            "OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf"
        )
        return False
    return True


def _variable(name: str) -> str | None:
    return os.environ.get(f"OTEL_{name}", "").strip().lower() or None
