"""Applies jsonschema within bounds of time. It is slow to import, so it is loaded at first use."""

import re
import time
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from functools import lru_cache
from re import _parser  # type: ignore[attr-defined]
from typing import Any

import msgspec
from jsonschema import Draft202012Validator, FormatChecker, SchemaError, ValidationError, validators
from jsonschema.exceptions import best_match
from pydantic_core import SchemaError as PatternError
from pydantic_core import SchemaValidator, core_schema
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

MAX_PATTERN_CHARACTERS = 2000  # a longer one takes too long to compile, and is left to the tool
MAX_PATTERN_STEPS = 20_000_000  # its size times the text's length; a match cannot be interrupted
_IN_A_PATTERN = re.compile(r"\{(\d*+),?(\d*+)\}|\\.|\[(?:\\.|[^\\\]])*+\]|\S")
_NOT_AT_THE_TOP = ("oneOf", "anyOf", "allOf", "enum", "const", "not")  # providers refuse these
# jsonschema works on these without passing through our bounds.
_UNBOUNDED = ("patternProperties", "unevaluatedProperties", "unevaluatedItems")

_deadline: ContextVar[float] = ContextVar("deadline")


def argument_problem(schema: dict[str, Any], arguments: Any, cpu_seconds: float) -> str | None:
    """Raises TimeoutError once it has used its time."""
    _deadline.set(time.thread_time() + cpu_seconds)
    try:
        error = best_match(_Validator(schema, registry=Registry()).iter_errors(arguments))
    except TimeoutError:
        raise
    except Exception:  # a `$ref` can lead to any JSON, on which jsonschema raises anything
        return "the schema cannot be applied to them; it may have a `$ref` that is broken"
    return error and f"at {error.json_path[:200]}, {error.message[:500]}"


_FORMATS = FormatChecker(())


@_FORMATS.checks("regex", re.error)
def _is_pattern(text: object) -> bool:
    """Compiling it would go through each character of each range, for minutes."""
    if isinstance(text, str):
        _parser.parse(text)
    return True


@lru_cache(maxsize=256)  # a browser sends the same tools with every message
def schema_problem(text: bytes) -> str | None:
    schema = msgspec.json.decode(text)
    try:
        Draft202012Validator.check_schema(schema, format_checker=_FORMATS)
    except SchemaError as error:
        return f"is not valid JSON Schema at {error.json_path}: {error.message[:200]}"
    except (OverflowError, RecursionError):
        return "is nested too deeply, or has a `pattern` that is too large"
    for keyword in _NOT_AT_THE_TOP:
        if keyword in schema:
            return f"cannot have `{keyword}` at its top level, which providers refuse"
    for keyword in _UNBOUNDED:
        if f'"{keyword}":'.encode() in text:
            return f"cannot use `{keyword}`"
    if re.search(rb'"\$(ref|dynamicRef)":"(?!#)', text):
        return "can refer only to its own parts, as in `#/$defs/name`"
    parts = Registry().resolver_with_root(DRAFT202012.create_resource(schema))
    for reference in re.findall(rb'"\$ref":("#(?:/[^"\\]*)?")', text):
        try:
            parts.lookup(msgspec.json.decode(reference))
        except (Unresolvable, TypeError, ValueError):
            return f"has a `$ref` to {reference.decode()[:200]}, which is not in it"
    return None


@lru_cache(maxsize=32)  # few, since one can take 10 MB
def _matcher(pattern: str) -> SchemaValidator | None:
    """In linear time, unlike `re`. A pattern that needs backtracking is left to the tool."""
    if len(pattern) > MAX_PATTERN_CHARACTERS:
        return None
    try:
        return SchemaValidator(core_schema.str_schema(pattern=pattern))
    except PatternError:
        return None


@lru_cache(maxsize=32)
def _size_of(pattern: str) -> int:
    """In characters and classes, with each counted repetition written out."""
    groups, last = [0], 0
    for found in _IN_A_PATTERN.finditer(pattern):
        if found[0] == "(":
            groups.append(0)
        elif count := found[2] or found[1]:
            groups[-1] += last * max(int(count) - 1, 0)
            last *= int(count)
        else:
            last = groups.pop() if found[0] == ")" and len(groups) > 1 else 1
            groups[-1] += last
    return sum(groups)


def _pattern(_: Any, pattern: str, value: Any, __: Any) -> Iterator[ValidationError]:
    if isinstance(value, str) and (matcher := _matcher(pattern)):
        if _size_of(pattern) * len(value) > MAX_PATTERN_STEPS:
            raise TimeoutError
        if not matcher.isinstance_python(value):
            yield ValidationError(f"the text does not match {pattern!r}")


def _unique_items(_: Any, unique: bool, value: Any, __: Any) -> Iterator[ValidationError]:
    """jsonschema compares every pair of objects."""
    items = value if unique and isinstance(value, list) else []
    if len({msgspec.json.encode(item, order="sorted") for item in items}) < len(items):
        yield ValidationError("the list repeats an item")


def _bounded(check: Callable[..., Any]) -> Callable[..., Any]:
    def bounded(*arguments: Any) -> Any:
        if time.thread_time() > _deadline.get():
            raise TimeoutError
        return check(*arguments)

    return bounded


_KEYWORDS = {**Draft202012Validator.VALIDATORS, "pattern": _pattern, "uniqueItems": _unique_items}
_Validator = validators.extend(  # type: ignore[no-untyped-call]
    Draft202012Validator, {name: _bounded(check) for name, check in _KEYWORDS.items()}
)
