"""What may be logged of an exception, and of a library's line: only what the code itself says.

Messages quote whatever was at hand (a prompt, a row, an address with its token), so none is kept.
"""

import errno
import logging
import re
import sys
import traceback
from collections.abc import Iterator

HIDDEN = "<hidden>"
_MOST_CAUSES = 10
_POSTGRES_FACTS = ("sqlstate", "table_name", "column_name", "constraint_name")
_PLACEHOLDER = re.compile(r"%(\(\w+\))?[-+ #\d.]*[a-z]")


def kind_of(error: BaseException) -> str:
    """Its class, with the codes and names that the system or Postgres gave."""
    kind = type(error)
    facts = [getattr(error, name, None) for name in _POSTGRES_FACTS]
    if isinstance(error, OSError):
        facts.append(errno.errorcode.get(error.errno or 0))
    if isinstance(error, ImportError):
        facts.append(error.name)
    name = f"{kind.__module__}.{kind.__qualname__}".removeprefix("builtins.")
    return f"{name} ({known})" if (known := ", ".join(filter(None, facts))) else name


def traceback_of(error: BaseException) -> str:
    return "\nIt came from:\n".join(
        "Traceback (most recent call last):\n"
        + "".join(traceback.format_tb(each.__traceback__))
        + kind_of(each)
        for each in _with_causes(error)
    )


def _with_causes(error: BaseException) -> Iterator[BaseException]:
    found = [error]
    for each in found:
        yield each
        behind = [each.__cause__ or (None if each.__suppress_context__ else each.__context__)]
        if isinstance(each, BaseExceptionGroup):
            behind += each.exceptions
        found += [cause for cause in behind if cause is not None and cause not in found]
        del found[_MOST_CAUSES:]


def wording_of(record: logging.LogRecord) -> str:
    """A library's message, with no values in it but numbers. Call it while the line is logged."""
    text = str(record.msg)
    if record.name == "asyncio":  # a fixed phrase, followed by the objects concerned
        return re.split(r"[^A-Za-z ]", text, maxsplit=1)[0].strip()
    if not _is_literal(text, record):
        return f"a library's message is hidden; see {record.filename}:{record.lineno}"
    values = iter(record.args if isinstance(record.args, tuple) else ())

    def shown(_: object) -> str:
        value = next(values, None)
        return f"{value:g}" if isinstance(value, int | float) else HIDDEN

    return _PLACEHOLDER.sub(shown, text).strip()


def _is_literal(text: str, record: logging.LogRecord) -> bool:
    """Whether it is written so in the function that logs it, and was not put together there."""
    return any(
        frame.f_code.co_filename == record.pathname and text in frame.f_code.co_consts
        for frame, _ in traceback.walk_stack(sys._getframe())
    )
