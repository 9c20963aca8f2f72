"""Expected failures. Each has a stable code, and a message that says what to change."""

from enum import StrEnum


class Code(StrEnum):
    UNAUTHENTICATED = "UNAUTHENTICATED"
    TOKEN_EXPIRED = "TOKEN_EXPIRED"
    RIGHTS_CHANGED = "RIGHTS_CHANGED"
    FORBIDDEN = "FORBIDDEN"
    PERSON_REQUIRED = "PERSON_REQUIRED"
    NOT_FOUND = "NOT_FOUND"
    BAD_REQUEST = "BAD_REQUEST"
    GRAPHQL_PARSE_FAILED = "GRAPHQL_PARSE_FAILED"
    GRAPHQL_VALIDATION_FAILED = "GRAPHQL_VALIDATION_FAILED"
    PERSISTED_QUERY_NOT_FOUND = "PERSISTED_QUERY_NOT_FOUND"
    VALIDATION_FAILED = "VALIDATION_FAILED"
    UNKNOWN_GRANT = "UNKNOWN_GRANT"
    ROUTINE_ONLY_GRANT = "ROUTINE_ONLY_GRANT"
    GRANT_NOT_CONTAINED = "GRANT_NOT_CONTAINED"
    GRANT_SCOPE_MISSING = "GRANT_SCOPE_MISSING"
    GRANT_NEEDS_PERSON = "GRANT_NEEDS_PERSON"
    IMMUTABLE = "IMMUTABLE"
    CONFLICT = "CONFLICT"
    INVALID_STATE = "INVALID_STATE"
    TURN_IN_PROGRESS = "TURN_IN_PROGRESS"
    LIMIT_EXCEEDED = "LIMIT_EXCEEDED"
    RATE_LIMITED = "RATE_LIMITED"
    BUDGET_EXHAUSTED = "BUDGET_EXHAUSTED"
    CURSOR_EXPIRED = "CURSOR_EXPIRED"
    TOO_SLOW = "TOO_SLOW"
    SHUTTING_DOWN = "SHUTTING_DOWN"
    UNAVAILABLE = "UNAVAILABLE"
    INTERNAL = "INTERNAL"


class Refusal(Exception):
    """`details` reach the client beside the code, so their names are the API's."""

    def __init__(self, code: Code, message: str, **details: object) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.details = details


def invalid(field: str, problem: str) -> Refusal:
    return Refusal(Code.VALIDATION_FAILED, f"`{field}` {problem}.", field=field)


def too_large(field: str, limit: str) -> Refusal:
    return Refusal(Code.LIMIT_EXCEEDED, f"`{field}` can hold at most {limit}.", field=field)


def not_found(what: str) -> Refusal:
    return Refusal(Code.NOT_FOUND, f"There is no such {what}. Check the id.")


def disk_full(**details: object) -> Refusal:
    message = "The server's disk is full. Try again once its operator has made room."
    return Refusal(Code.UNAVAILABLE, message, reason="DISK_FULL", **details)


def check_length(field: str, text: str | None, most: int) -> None:
    if text is not None and not 1 <= len(text) <= most:
        raise invalid(field, f"must have 1 to {most:,} characters")
