"""One log format for our own lines, those of libraries, and what Python itself would print."""

import logging
import sys
import threading
import warnings
from typing import Any

import structlog
from structlog.typing import EventDict, Processor

from infra.log_safety import kind_of, traceback_of, wording_of
from infra.settings import Settings
from infra.tags import TRACE_HEADERS, tags

log = structlog.get_logger()


def configure_logs(settings: Settings) -> None:
    level = logging.getLevelNamesMapping()[settings.log_level.upper()]
    # Below a warning, libraries log every request and frame.
    logging.basicConfig(level=max(level, logging.WARNING), handlers=[_Libraries()], force=True)
    logging.getLogger("asyncpg.pool").setLevel(logging.ERROR)  # the lease logs an outage, once
    on_terminal = sys.stderr.isatty()
    rendering: list[Processor]
    if settings.log_format == "text" or (on_terminal and not settings.log_format):
        rendering = [
            structlog.processors.TimeStamper("%Y-%m-%d %H:%M:%S", utc=False),
            structlog.dev.ConsoleRenderer(colors=on_terminal),
        ]
    else:
        rendering = [structlog.processors.TimeStamper("iso"), structlog.processors.JSONRenderer()]
    structlog.configure(
        processors=[structlog.processors.add_log_level, _with_ids, _without_messages, *rendering],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
    )


def take_over_other_output() -> None:
    """Python would print these itself, with their messages."""

    def uncaught(error: BaseException | None) -> None:
        log.error("an exception was not caught", exc_info=error)

    def warned(_: object, kind: type[Warning], filename: str, lineno: int, *__: Any) -> None:
        log.warning("a warning from Python", kind=kind.__name__, place=f"{filename}:{lineno}")

    sys.excepthook = lambda _, error, __: uncaught(error)
    sys.unraisablehook = lambda about: uncaught(about.exc_value)
    threading.excepthook = lambda about: uncaught(about.exc_value)
    warnings.showwarning = warned  # type: ignore[assignment]


class _Libraries(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        level = min(record.levelno // 10 * 10, logging.CRITICAL)  # structlog knows no others
        error = record.exc_info[1] if record.exc_info else None
        log.log(level, wording_of(record), logger=record.name, exc_info=error)


def _with_ids(_: object, __: str, line: EventDict) -> EventDict:
    for name, value in tags.get().items():
        if name == "traceparent":
            line["trace_id"] = value.split("-")[1]
        elif name not in TRACE_HEADERS:
            line.setdefault(name, value)
    return line


def _without_messages(_: object, __: str, line: EventDict) -> EventDict:
    if (error := line.pop("exc_info", None)) is True:
        error = sys.exception()
    if isinstance(error, BaseException):
        line["exception"] = traceback_of(error)
    return {
        name: kind_of(value) if isinstance(value, BaseException) else value
        for name, value in line.items()
    }
