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
    """A platform may set `OTEL_*` for all its programs, so none is a reason to refuse to start."""
    try:
        tracer = _wanted_tracer()
    except ValueError as error:  # the SDK's own quote only numbers that it cannot use
        log.warning("traces are off; check the OTEL_ variables", reason=str(error))
        tracer = None
    try:
        yield tracer
    finally:
        if tracer:
            await tracer.close()


def _wanted_tracer() -> "Tracer | None":
    def otlp(name: str) -> str | None:
        return _variable(f"EXPORTER_OTLP_TRACES_{name}") or _variable(f"EXPORTER_OTLP_{name}")

    endpoint = otlp("ENDPOINT")
    exporter = _variable("TRACES_EXPORTER") or ("otlp" if endpoint else "none")
    if exporter == "none" or _variable("SDK_DISABLED") == "true":
        return None
    if exporter != "otlp" or otlp("PROTOCOL") not in (None, "http/protobuf"):
        raise ValueError("the exporter must be otlp, and its protocol http/protobuf")
    if endpoint and not endpoint.startswith(("http://", "https://")):
        raise ValueError("the endpoint must begin with http:// or https://")
    from infra.otlp import Tracer

    return Tracer()


def _variable(name: str) -> str | None:
    return os.environ.get(f"OTEL_{name}", "").strip().lower() or None
