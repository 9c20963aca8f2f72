"""The one place where a failure becomes what a client sees, on every transport."""

import re
from typing import Any

import structlog
from graphql import FieldNode, GraphQLError

from infra.database import DatabaseUnavailable
from infra.disk import lacked_room
from infra.tags import tags
from models.base import new_id
from services.errors import Code, Refusal, disk_full

log = structlog.get_logger()

Formatted = dict[str, Any]
MAX_MESSAGE_CHARACTERS = 1000  # graphql-core quotes names, which can be long
_VARIABLE_PATH = re.compile(r"Variable '\$(\w+)' has invalid value(?: at (\S+))?: ")
_NAMED_FIELD = re.compile(r"(?:required|unknown) field '(\w+)'")

# Where it goes on to quote a value, or the whole input around one, which may hold a secret.
_QUOTED_VALUE = re.compile(
    r"(?:[,;] found:|(?<=\?) Found:|(cannot represent[^:]*):"
    r"|((?:Unexpected|found) (?:BlockString|String|Int|Float)) ').*",
    re.DOTALL,
)


class RequestError(Exception):
    """The operation never began, so its answer has no `data`."""

    def __init__(self, errors: list[GraphQLError], code: Code) -> None:
        self.formatted = [_before_execution(error, code) for error in errors[:20]]


def format_errors(error: Exception) -> list[Formatted]:
    return error.formatted if isinstance(error, RequestError) else [format_error(error)]


def format_error(error: Exception) -> Formatted:
    formatted: Formatted = dict(error.formatted) if isinstance(error, GraphQLError) else {}
    cause = _root_cause(error)
    if (told := _as_refusal(cause)) is None:
        request_id = tags.get().get("request_id") or new_id("req")
        log.error("unexpected error", request_id=request_id, exc_info=cause)
        told = Refusal(Code.INTERNAL, "Something went wrong on the server.", requestId=request_id)
    return formatted | {"message": told.message, "extensions": {"code": told.code, **told.details}}


def code_of(error: Exception) -> str:
    """The first code that a client is told. Nothing is logged."""
    if isinstance(error, RequestError):
        return str(error.formatted[0]["extensions"]["code"])
    told = _as_refusal(_root_cause(error))
    return told.code if told else Code.INTERNAL


def _as_refusal(cause: BaseException) -> Refusal | None:
    """None for a fault of ours."""
    if isinstance(cause, GraphQLError) and _blames_an_argument(cause):
        return Refusal(Code.VALIDATION_FAILED, _without_values(cause.message))
    if lacked_room(cause):
        return disk_full()
    if isinstance(cause, DatabaseUnavailable):
        return Refusal(Code.UNAVAILABLE, "The database is not answering. Try again shortly.")
    return cause if isinstance(cause, Refusal) else None


def _without_values(message: str) -> str:
    return _QUOTED_VALUE.sub(r"\1\2.", message[:MAX_MESSAGE_CHARACTERS]).replace("?.", "?")


def _blames_an_argument(error: GraphQLError) -> bool:
    """For a value of ours that it cannot send, graphql-core points at the field, or nowhere."""
    return any(not isinstance(node, FieldNode) for node in error.nodes or ())


def _root_cause(cause: BaseException) -> BaseException:
    while isinstance(cause, GraphQLError) and cause.original_error:
        cause = cause.original_error
    return cause


def _before_execution(error: GraphQLError, code: Code) -> Formatted:
    cause = _root_cause(error)
    extensions: Formatted = {"code": cause.code if isinstance(cause, Refusal) else code}
    message = _without_values(error.message)
    if variable := _VARIABLE_PATH.match(message):
        path = re.findall(r"\w+", variable[2] or "") + _NAMED_FIELD.findall(message)[:1]
        extensions["field"] = ".".join(path) or variable[1]
    return {**error.formatted, "message": message, "extensions": extensions}
