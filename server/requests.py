"""The parameters of a GraphQL request, from any transport."""

import json
from dataclasses import dataclass
from typing import Any

from infra.text import storable
from services.errors import Code, Refusal

MAX_BODY_BYTES = 32 * 2**20
MAX_JSON_VALUES = 250_000


@dataclass(frozen=True, slots=True)
class GraphQLRequest:
    query: str | None
    operation_name: str | None
    variables: dict[str, Any]
    persisted_hash: str | None
    size: int


def bad_request(message: str) -> Refusal:
    return Refusal(Code.BAD_REQUEST, message)


def decode(text: str | bytes) -> Any:
    """By `json`, since quicker parsers refuse the lone surrogates that browsers can send."""
    if len(text) > MAX_JSON_VALUES and _has_too_many_values(text):
        message = f"A request can hold at most {MAX_JSON_VALUES:,} JSON values."
        raise Refusal(Code.LIMIT_EXCEEDED, message)
    try:
        return json.loads(text)
    except ValueError:
        raise bad_request("The request is not valid JSON in UTF-8.") from None
    except RecursionError:
        raise nested_too_deeply() from None


def _has_too_many_values(text: str | bytes) -> bool:
    """Without parsing, which holds up the loop for seconds if the values are tiny."""
    data = text.encode(errors="surrogatepass") if isinstance(text, str) else text
    if _separators(data) < MAX_JSON_VALUES:
        return False
    unescaped = data.replace(b"\\\\", b"").replace(b'\\"', b"")
    if unescaped.count(b'"') > 4 * MAX_JSON_VALUES:  # two for a value, and two for its name
        return True
    return _separators(b"".join(unescaped.split(b'"')[::2])) >= MAX_JSON_VALUES


def _separators(data: bytes) -> int:
    """One comes before each value but the outermost."""
    return data.count(b",") + data.count(b"[") + data.count(b"{")


def nested_too_deeply() -> Refusal:
    return Refusal(Code.LIMIT_EXCEEDED, "The request is nested too deeply.")


def read_request(payload: object, size: int) -> GraphQLRequest:
    if not isinstance(payload, dict):
        raise bad_request("Send one JSON object with a `query`. Batches are not supported.")
    query = _member(payload, "query", str)
    persisted = _member(_member(payload, "extensions", dict) or {}, "persistedQuery", dict)
    persisted_hash = persisted and _member(persisted, "sha256Hash", str)
    if persisted is not None and (persisted.get("version") != 1 or not persisted_hash):
        raise bad_request("`persistedQuery` needs `version: 1` and a `sha256Hash`.")
    if query is None and not persisted_hash:
        raise bad_request("The request has no `query`.")
    return GraphQLRequest(
        query,
        storable(_member(payload, "operationName", str) or "") or None,
        _member(payload, "variables", dict) or {},
        persisted_hash,
        size,
    )


def _member(payload: dict[str, Any], name: str, kind: type) -> Any:
    value = payload.get(name)
    if value is not None and not isinstance(value, kind):
        raise bad_request(f"`{name}` must be {'a string' if kind is str else 'an object'}.")
    return value
